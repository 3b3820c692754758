package format

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func text(t *testing.T, r *analyzer.Report, o view.Options) string {
	t.Helper()
	var out strings.Builder
	if err := Text(&out, r, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func pageText(r *analyzer.Report, p page, o view.Options) string {
	var out strings.Builder
	newSheet(&out, o).page(r, &p)
	return out.String()
}

func TestGoldenText(t *testing.T) {
	o := view.Options{Width: 100}
	golden(t, "healthy.txt", text(t, healthy(12), o))
	golden(t, "refused.txt", text(t, refused(), o))
	golden(t, "refused-narrow.txt", text(t, refused(), view.Options{Width: 60, ASCII: true}))
	golden(t, "two-ends.txt", text(t, twoEnds(), o))
	golden(t, "job.txt", text(t, job(1000), o))
	golden(t, "show.txt", pageText(refused(), pageOf(refused()), o))
}

func TestVerdictLine(t *testing.T) {
	with := func(n int, change func(*analyzer.Report)) *analyzer.Report {
		r := healthy(n)
		change(r)
		return r
	}
	unknown := func(r *analyzer.Report) { r.Connections[0].Verdict = analyzer.VerdictUnknown }
	for want, r := range map[string]*analyzer.Report{
		"OK: the only connection is healthy":                                                            healthy(1),
		"OK: both connections are healthy":                                                              with(2, func(r *analyzer.Report) { blame(r, "capture-loss", analyzer.VerdictHealthy) }),
		"OK (partial): all 3 connections are healthy":                                                   with(3, func(r *analyzer.Report) { r.Partial = true }),
		"NO FAULT FOUND: 1 of 2 connections is healthy; the packets show too little to judge the other": with(2, unknown),
		"UNKNOWN: the packets show too little to judge the only connection":                             with(1, unknown),
		"NO CONNECTIONS: no fault was found in 1,248 RDMA packets":                                      healthy(0),
		"NO CONNECTIONS: no RDMA traffic was captured":                                                  with(0, func(r *analyzer.Report) { r.Captures[0].RDMAPackets = 0 }),
		"NO CONNECTIONS: none was recognised in 1,248 RDMA packets":                                     with(0, func(r *analyzer.Report) { r.Captures[0].Warnings = []string{"all skipped"} }),
		"ERROR: mad-error; the only connection is healthy":                                              with(1, func(r *analyzer.Report) { blame(r, "mad-error", analyzer.VerdictFailed) }),
		"STALLED: 1 of 2 connections stalled (no-response)":                                             twoEnds(),
	} {
		if got := view.Summarize(r).String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestVerdictBlamesNoFailureOnAWarning(t *testing.T) {
	for want, slowed := range map[string]int{
		"FAILED: 1 of 2 connections failed (remote-access-error)":                                             1,
		"FAILED: 1 of 2 connections failed and 1 got through at a cost (packet-loss and remote-access-error)": 2,
	} {
		r := healthy(2)
		blame(r, "packet-loss", analyzer.VerdictDegraded, slowed)
		blame(r, "remote-access-error", analyzer.VerdictFailed, 1)
		if got := view.Summarize(r).String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOnlySeveralCandidatesAreRanked(t *testing.T) {
	candidates := []analyzer.Candidate{{Cause: "a"}, {Cause: "b"}}
	for n, want := range map[int][]view.Remark{
		1: {{Label: "possibly", Text: "a"}},
		2: {{Label: "candidate 1", Text: "a"}, {Label: "candidate 2", Text: "b"}},
	} {
		if got := view.Remarks(&analyzer.Finding{Candidates: candidates[:n]}); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestEmptySelectionIsNoAllClear(t *testing.T) {
	if got := text(t, healthy(0), view.Options{SelectedFrom: 7}); !strings.HasPrefix(got, "NO CONNECTIONS: the selection matches none of 7") {
		t.Error(got)
	}
}

func TestTextFitsAScreen(t *testing.T) {
	for _, width := range []int{80, 100, 200} {
		lines := strings.Split(strings.TrimSpace(text(t, job(1000), view.Options{Width: width})), "\n")
		if len(lines) > screenLines {
			t.Errorf("%d lines at a width of %d", len(lines), width)
		}
		for _, line := range lines {
			if words.Width(line) > width {
				t.Errorf("wider than %d: %s", width, line)
			}
		}
	}
}

func TestAllLeavesNothingOut(t *testing.T) {
	got := text(t, job(100), view.Options{All: true})
	if strings.Contains(got, "left out") || strings.Count(got, "next:") != 41 || strings.Count(got, "RoCE v2 RC") != 100 {
		t.Error(got)
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	both := func(o view.Options) string { return text(t, twoEnds(), o) + pageText(refused(), pageOf(refused()), o) }
	coloured, want := both(view.Options{Width: 80, Color: true}), both(view.Options{Width: 80})
	if got := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, ""); got != want || coloured == want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNoEscapeReachesTheTerminal(t *testing.T) {
	r, p := poison("\x1b]0;title\a\r\u202e\x9b")
	if got := text(t, r, view.Options{}) + pageText(r, p, view.Options{}); strings.ContainsAny(got, "\x1b\a\r\u202e") || strings.Contains(got, "\x9b") {
		t.Errorf("%q", got)
	}
}

var errFull = errors.New("full")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestFailureToWriteIsReturned(t *testing.T) {
	r := healthy(0)
	for format, err := range map[string]error{
		"text": Text(fullDisk{}, r, view.Options{}), "JSON": JSON(fullDisk{}, r), "CSV": CSV(fullDisk{}, r, nil),
		"Markdown": Markdown(t.Context(), fullDisk{}, r, view.Options{}), "table": Connections(fullDisk{}, nil, view.Options{}),
	} {
		if !errors.Is(err, errFull) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func BenchmarkText100kConnections(b *testing.B) {
	r := healthy(100_000)
	for i := range r.Connections {
		r.Connections[i].Bytes = uint64(i * 7919 % 100_000) // in no order
	}
	for b.Loop() {
		if err := Text(io.Discard, r, view.Options{Width: 100}); err != nil {
			b.Fatal(err)
		}
	}
}
