package ladder_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func read(t *testing.T, names ...string) *analyzer.Report {
	t.Helper()
	for i, name := range names {
		names[i] = testenv.Pcap(name)
	}
	r, err := analyzer.ReadFiles(t.Context(), names, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func first(t *testing.T, r *analyzer.Report, options ladder.Options) *ladder.Ladder {
	t.Helper()
	ladders, err := ladder.Build(t.Context(), r, []int{1}, options)
	if err != nil {
		t.Fatal(err)
	}
	return ladders[0]
}

func TestUnfoldingGivesTheWholeLadder(t *testing.T) {
	for _, names := range [][]string{{"loss-writes/client.pcap"}, {"loss-writes/server.pcap", "loss-writes/client.pcap"}} {
		r := read(t, names...)
		folded := first(t, r, ladder.Options{MaxRows: 20})
		var rows []ladder.Row
		for _, row := range folded.Rows {
			if row.Kind != ladder.RowFold {
				rows = append(rows, row)
				continue
			}
			const pageSize = 50
			for skip := uint64(0); skip < row.Fold.Packets; skip += pageSize {
				page, err := folded.Unfold(t.Context(), row.Fold, skip, pageSize)
				if err != nil {
					t.Fatal(err)
				}
				rows = append(rows, page...)
			}
		}
		whole := first(t, r, ladder.Options{MaxRows: 1 << 16, Unfolded: true})
		if diff := cmp.Diff(whole.Rows, rows); diff != "" || len(folded.Rows) >= len(rows) {
			t.Errorf("%v: %d rows unfold to %d:\n%s", names, len(folded.Rows), len(rows), diff)
		}
		packets := slices.DeleteFunc(rows, func(r ladder.Row) bool { return r.Kind != ladder.RowPacket })
		err := folded.Walk(t.Context(), func(r *ladder.Row) bool {
			same := r.Event == packets[0].Event && r.Index == packets[0].Index
			if same {
				packets = packets[1:]
			}
			return same
		})
		if err != nil || len(packets) > 0 {
			t.Errorf("%v: the walk misses %d packets (%v)", names, len(packets), err)
		}
	}
}

func TestTwoEndsShowWhatWasLost(t *testing.T) {
	l := first(t, read(t, "loss-writes/client.pcap", "loss-writes/server.pcap"), ladder.Options{})
	if !slices.ContainsFunc(l.Rows, func(r ladder.Row) bool { return r.Lost() }) {
		t.Error("no packet is lost")
	}
	if !slices.IsSortedFunc(l.Rows, func(a, b ladder.Row) int { return a.Event.Time.Compare(b.Event.Time) }) {
		t.Error("the rows are not in the order of time")
	}
}

func TestEvidenceIsPinned(t *testing.T) {
	for _, names := range [][]string{
		{"rnr-exceeded/client.pcap"}, {"iwarp-bad-stag/client.pcap"}, {"rnr-exceeded/server.pcap", "rnr-exceeded/client.pcap"},
	} {
		r := read(t, names...)
		var labels []string
		for _, row := range first(t, r, ladder.Options{MaxRows: 4}).Rows {
			for _, pin := range row.Pins {
				labels = append(labels, pin.Label)
			}
		}
		if len(r.Findings) == 0 {
			t.Fatalf("%v: no finding", names)
		}
		for _, e := range r.Findings[0].Evidence {
			if !slices.Contains(labels, e.Label) {
				t.Errorf("%v: no row has %+v", names, e)
			}
		}
	}
}

// The packets of both cases are sent again within a millisecond, so time cannot tell the copies apart.
func TestACitedPacketShowsBothItsNumbers(t *testing.T) {
	for _, name := range []string{"reordering", "ack-timeout-too-short"} {
		r := read(t, name+"/server.pcap", name+"/client.pcap")
		l, moved := first(t, r, ladder.Options{}), 0
		for _, e := range r.Findings[0].Evidence {
			row := l.Cited(e.Capture, e.Frame)
			if row == nil {
				t.Fatalf("%s: no row for %+v", name, e)
			}
			if row.Event.Capture == e.Capture {
				continue
			}
			moved++
			text := l.Layout(200, true).Lines(row)[0].Text
			capture, frame, _ := l.Connection.SamePacket(e.Capture, e.Frame)
			if !strings.HasPrefix(strings.TrimSpace(text), ladder.FrameName(r, capture, frame)+" ") ||
				!strings.Contains(text, "also frame "+ladder.FrameName(r, e.Capture, e.Frame)+"]") {
				t.Errorf("%s: %+v is on %q", name, e, text)
			}
		}
		if moved == 0 {
			t.Errorf("%s cites only the senders' frames", name)
		}
	}
}

func TestWithoutReplayTheRetainedPacketsAreShown(t *testing.T) {
	a := analyzer.New(analyzer.Options{})
	for _, f := range testenv.Frames(t, testenv.Pcap("loss-writes/client.pcap")) {
		a.Add(f)
	}
	if l := first(t, a.Report(), ladder.Options{}); len(l.Rows) == 0 || !l.Incomplete || l.Note() == "" {
		t.Errorf("%d rows, note %q", len(l.Rows), l.Note())
	}
}

func TestUnknownConnection(t *testing.T) {
	if _, err := ladder.Build(t.Context(), &analyzer.Report{}, []int{7}, ladder.Options{}); err == nil {
		t.Error("no error")
	}
}
