package grade

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/outcome"
)

// Comparison is the result of setting a report beside outcome.txt.
type Comparison struct {
	// Made is false if one of the two has nothing to compare.
	Made       bool
	Difference error
}

// report is the part of the JSON report that an outcome can confirm.
type report struct {
	Findings []struct {
		Severity string `json:"severity"`
		Symptom  string `json:"symptom"`
	} `json:"findings"`
	Connections []struct {
		Directions []struct {
			SequenceNAKs int `json:"sequence_naks"`
			RNRNAKs      int `json:"rnr_naks"`
		} `json:"directions"`
	} `json:"connections"`
}

func compare(reportJSON []byte, said string, view truth.View) (symptom, counters Comparison) {
	var r report
	if err := json.Unmarshal(reportJSON, &r); err != nil {
		unreadable := Comparison{true, err}
		return unreadable, unreadable
	}
	return compareSymptoms(r, errorsAt(view, said)), compareCounters(r, said)
}

// errorsAt leaves out the far host's errors, which may follow from packets that a single tap never saw.
func errorsAt(view truth.View, said string) []string {
	client, server := outcome.Split(said)
	switch view {
	case truth.Client:
		return outcome.Errors(client)
	case truth.Server:
		return outcome.Errors(server)
	}
	return outcome.Errors(said)
}

// compareSymptoms needs a printed error: until there is one, a symptom is a forecast.
func compareSymptoms(r report, printed []string) (c Comparison) {
	for _, f := range r.Findings {
		if f.Severity != "error" || f.Symptom == "" || len(printed) == 0 {
			continue
		}
		c.Made = true
		if !slices.ContainsFunc(printed, func(name string) bool { return strings.Contains(f.Symptom, name) }) {
			c.Difference = fmt.Errorf("symptom %q; the programs printed %s", f.Symptom, strings.Join(printed, " and "))
		}
	}
	return c
}

// compareCounters uses the counters of NAKs sent, since Soft-RoCE does not count
// a received NAK that it ignores. No scenario's fault loses a NAK, so both taps see them all.
func compareCounters(r report, said string) (c Comparison) {
	if outcome.Counter(said, "sent_pkts") == 0 {
		return c // soft-iWARP has no counters
	}
	sequence, rnr := 0, 0
	for _, connection := range r.Connections {
		for _, direction := range connection.Directions {
			c.Made = true
			sequence += direction.SequenceNAKs
			rnr += direction.RNRNAKs
		}
	}
	wantSequence, wantRNR := outcome.Counter(said, "out_of_seq_request"), outcome.Counter(said, "send_rnr_err")
	if c.Made && (sequence != wantSequence || rnr != wantRNR) {
		c.Difference = fmt.Errorf("%d sequence NAKs and %d RNR NAKs; the kernels sent %d and %d", sequence, rnr, wantSequence, wantRNR)
	}
	return c
}
