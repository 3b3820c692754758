package analyzer_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

const corpusFolder = "../testdata/pcaps"

func TestKnownAnswers(t *testing.T) {
	for _, folder := range []string{corpusFolder, filepath.Join(corpusFolder, "synthetic")} {
		rows, err := truth.Load(folder)
		if err != nil || len(rows) == 0 {
			t.Fatalf("%s: %d rows, error %v", folder, len(rows), err)
		}
		for _, row := range rows {
			t.Run(row.String(), func(t *testing.T) {
				names, err := row.Files(folder, t.TempDir())
				if err != nil {
					t.Fatal(err)
				}
				report, err := json.Marshal(readNamed(t, analyzer.Options{}, names...))
				if err != nil {
					t.Fatal(err)
				}
				if err := row.Judge(report); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

// kernelCounters returns Soft-RoCE's counters on the client and on the server.
func kernelCounters(t *testing.T, outcome string) (hosts []map[string]uint64) {
	t.Helper()
	text, err := os.ReadFile(outcome)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range regexp.MustCompile(`(?m)^counters:.*`).FindAll(text, -1) {
		counters := map[string]uint64{}
		for _, match := range regexp.MustCompile(`(\w+)=(\d+)`).FindAllStringSubmatch(string(line), -1) {
			if counters[match[1]], err = strconv.ParseUint(match[2], 10, 64); err != nil {
				t.Fatal(err)
			}
		}
		hosts = append(hosts, counters)
	}
	return hosts
}

// naksOfHost sums the NAKs that one address sent, and those that it got.
func naksOfHost(r *analyzer.Report, isHost func(string) bool) (sent, received analyzer.Direction) {
	for _, c := range r.Connections {
		for i, d := range c.Detail().Directions {
			sum := &sent
			if requester := [2]analyzer.Endpoint{c.Client, c.Server}[i]; isHost(requester.Address) {
				sum = &received
			}
			sum.SequenceNAKs += d.SequenceNAKs
			sum.RNRNAKs += d.RNRNAKs
		}
	}
	return sent, received
}

func TestNAKCountsAgreeWithTheKernels(t *testing.T) {
	outcomes, _ := filepath.Glob(filepath.Join(corpusFolder, "*", "outcome.txt")) // the pattern is valid
	var compared uint64
	for _, outcome := range outcomes {
		if _, err := os.Stat(filepath.Join(filepath.Dir(outcome), "mirror.pcap")); err == nil {
			continue // there is no capture for each kernel
		}
		for i, kernel := range kernelCounters(t, outcome) {
			name := filepath.Join(filepath.Dir(outcome), [2]string{"client.pcap", "server.pcap"}[i])
			sent, received := naksOfHost(readNamed(t, analyzer.Options{}, name), regexp.MustCompile(`[.:f]`+strconv.Itoa(i+1)+`$`).MatchString)
			for counter, got := range map[string]uint64{
				"out_of_seq_request": sent.SequenceNAKs, "send_rnr_err": sent.RNRNAKs, "rcvd_rnr_err": received.RNRNAKs,
			} {
				if compared += got; got != kernel[counter] {
					t.Errorf("%s: got %d, and the kernel has %s=%d", name, got, counter, kernel[counter])
				}
			}
			// Soft-RoCE counts a sequence NAK that it receives only if it acts on it.
			if got := received.SequenceNAKs; got < kernel["rcvd_seq_err"] {
				t.Errorf("%s: got %d, and the kernel has rcvd_seq_err=%d", name, got, kernel["rcvd_seq_err"])
			}
		}
	}
	if compared == 0 {
		t.Error("no capture has a NAK")
	}
}
