package annotate_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var everyCapture = flag.Bool("every-capture", false, "have tshark judge all of testdata/pcaps, which takes minutes")

// wiresharkCases has a capture for each way in which a filter is made.
func wiresharkCases(t *testing.T) []string {
	if *everyCapture {
		return testenv.Pcaps(t)
	}
	var names []string
	for _, name := range []string{"rnr-exceeded", "cm-no-listener", "ok-ipv6", "wrong-qpn", "iwarp-bad-stag"} {
		names = append(names, testenv.Pcap(name+"/client.pcap"))
	}
	return append(names, testenv.Pcap(infiniBandCase))
}

const infiniBandCase = "synthetic/ib-grh-one-side.pcap"

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var problems strings.Builder
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	cmd.Stderr, cmd.Env = &problems, append(os.Environ(), "WIRESHARK_CONFIG_DIR="+t.TempDir())
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, &problems)
	}
	return string(out)
}

// checkFilter has tshark apply a filter, which must select exactly these frames.
func checkFilter(t *testing.T, name, filter string, want []uint64) {
	t.Helper()
	slices.Sort(want)
	got := strings.Fields(run(t, "tshark", "-n", "-r", name, "-Y", filter, "-T", "fields", "-e", "frame.number"))
	if fmt.Sprint(got) != fmt.Sprint(slices.Compact(want)) || filter == "" {
		t.Errorf("%s\nselects %v\nwant    %v", filter, got, want)
	}
}

func replay(t *testing.T, r *analyzer.Report, ids []int, keep func(*analyzer.Event) bool) (numbers []uint64) {
	t.Helper()
	err := r.Replay(t.Context(), ids, func(e *analyzer.Event, f *capture.Frame) bool {
		if keep(e) {
			numbers = append(numbers, f.Number)
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return numbers
}

func anyEvent(*analyzer.Event) bool { return true }

func evidence(f *analyzer.Finding) (numbers []uint64) {
	for _, e := range f.Evidence {
		numbers = append(numbers, e.Frame)
	}
	return numbers
}

func TestFiltersSelectTheFramesMeant(t *testing.T) {
	// Connections beyond these have filters of the same make.
	const maxConnections = 4
	for _, name := range wiresharkCases(t) {
		t.Run(filepath.Base(filepath.Dir(name))+"/"+filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			r := analyse(t, name)
			out := save(t, r, annotate.Options{})[0].Name
			for _, f := range r.Findings {
				if len(f.Evidence) > 0 {
					checkFilter(t, out, f.WiresharkFilter, evidence(&f))
				}
			}
			for _, c := range r.Connections[:min(len(r.Connections), maxConnections)] {
				checkFilter(t, out, c.Detail().WiresharkFilter, replay(t, r, []int{c.ID}, anyEvent))
			}
		})
	}
}

func TestEachCaptureHasAFilterOfItsOwn(t *testing.T) {
	frames := testenv.Frames(t, testenv.Pcap("rnr-exceeded/client.pcap"))
	parts := []string{filepath.Join(t.TempDir(), "part0.pcap"), filepath.Join(t.TempDir(), "part1.pcap")}
	for i, part := range [][]capture.Frame{frames[:12], frames[12:]} {
		if err := dialogue.SavePcap(parts[i], part); err != nil {
			t.Fatal(err)
		}
	}
	for kind, names := range map[string][]string{
		"two ends":      {testenv.Pcap("loss-writes/client.pcap"), testenv.Pcap("loss-writes/server.pcap")},
		"rotated parts": parts,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := analyse(t, names...)
			for i, name := range names {
				checkFilter(t, name, r.Connections[0].Filter(i), replay(t, r, []int{1}, func(e *analyzer.Event) bool { return e.Capture == i }))
			}
		})
	}
}

func TestWiresharkSeesTheSameFrames(t *testing.T) {
	for _, name := range []string{"rnr-exceeded/client.pcap", infiniBandCase} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			list := func(name string) string {
				return run(t, "tshark", "-n", "-r", name, "-o", "frame.generate_md5_hash:TRUE", "-T", "fields",
					"-e", "frame.number", "-e", "frame.time_epoch", "-e", "frame.len", "-e", "frame.md5_hash")
			}
			out := save(t, analyse(t, testenv.Pcap(name)), annotate.Options{})[0].Name
			if diff := cmp.Diff(list(testenv.Pcap(name)), list(out)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWiresharkFindsTheComments(t *testing.T) {
	t.Parallel()
	r := analyse(t, testenv.Pcap("loss-writes/client.pcap"))
	out, f := save(t, r, annotate.Options{})[0].Name, &r.Findings[0]
	checkFilter(t, out, `frame.comment matches "^`+f.Check+`: "`, evidence(f))
	checkFilter(t, out, `frame.comment contains "connection 1: resent"`,
		replay(t, r, nil, func(e *analyzer.Event) bool { return e.Marks&analyzer.MarkResent != 0 }))
	if summary := run(t, "capinfos", "-k", out); !strings.Contains(summary, "["+f.Check+"]") {
		t.Errorf("the file's comment is %s", summary)
	}
}

func TestWiresharkNumbersAnExtractAsTheOriginal(t *testing.T) {
	for name, id := range map[string]int{"ecmp-dead-path/client.pcap": 2, infiniBandCase: 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := analyse(t, testenv.Pcap(name))
			out := save(t, r, annotate.Options{Connections: []int{id}, KeepNumbers: true})[0].Name
			checkFilter(t, out, "infiniband.bth", replay(t, r, []int{id}, anyEvent))
		})
	}
}

func TestRawInfiniBandBecomesReadable(t *testing.T) {
	t.Parallel()
	const erfHeader = 16
	var raw []capture.Frame
	var all []uint64
	for _, f := range testenv.Frames(t, testenv.Pcap(infiniBandCase)) {
		raw = append(raw, capture.Frame{Time: f.Time, Data: f.Data[erfHeader:f.Length], Length: f.Length - erfHeader, Link: capture.LinkInfiniBand})
		all = append(all, f.Number)
	}
	name := filepath.Join(t.TempDir(), "raw.pcap")
	if err := dialogue.SavePcap(name, raw); err != nil {
		t.Fatal(err)
	}
	checkFilter(t, save(t, analyse(t, name), annotate.Options{})[0].Name, "infiniband.bth", all)
}
