package ladder

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// script is a connection's events, a microsecond apart unless it waits.
type script struct {
	events  []analyzer.Event
	now     time.Duration
	psn     uint32
	finding analyzer.Finding
}

func (s *script) add(fromClient bool, kind analyzer.EventKind, name string, psn, length uint32, marks analyzer.Marks) {
	s.now += time.Microsecond
	s.events = append(s.events, analyzer.Event{
		Connection: 1, Frame: uint64(len(s.events) + 1), Time: time.Unix(1e9, int64(s.now)).UTC(),
		FromClient: fromClient, Kind: kind, Name: name, Sequence: psn & 0xFFFFFF, Length: length, Marks: marks,
	})
}

func (s *script) send(psn uint32, marks analyzer.Marks) {
	s.add(true, analyzer.EventRequest, "SEND Only", psn, 64, marks)
}

func (s *script) refuse(name string) { s.add(false, analyzer.EventRefusal, name, s.psn, 0, 0) }

func (s *script) healthy(messages int) {
	for range messages {
		s.send(s.psn, 0)
		s.add(false, analyzer.EventAck, "ACK", s.psn, 0, 0)
		s.psn++
	}
}

func (s *script) loss() {
	s.send(s.psn, analyzer.MarkLost)
	s.send(s.psn+1, 0)
	s.refuse("sequence NAK")
	s.send(s.psn, analyzer.MarkResent)
	s.send(s.psn+1, analyzer.MarkResent)
	s.psn += 2
}

func (s *script) cite(label string) {
	s.finding.Evidence = append(s.finding.Evidence, analyzer.Evidence{Frame: uint64(len(s.events)), Label: label})
}

func (s *script) builder(options Options) *Builder {
	s.finding.Check, s.finding.Connections = "some-check", []int{1}
	r := &analyzer.Report{Captures: make([]analyzer.Capture, 1), Findings: []analyzer.Finding{s.finding}}
	return NewBuilder(r, &analyzer.Connection{ID: 1, Fabric: "RoCE v2"}, options)
}

func (s *script) build(options Options) *Ladder {
	b := s.builder(options)
	for i := range s.events {
		b.Add(&s.events[i])
	}
	return b.Ladder()
}

func story() *script {
	s := &script{psn: 0x100}
	s.add(true, analyzer.EventSetup, "REQ", 0, 0, 0)
	s.add(false, analyzer.EventSetup, "REP", 0, 0, 0)
	s.add(true, analyzer.EventSetup, "RTU", 0, 0, 0)
	s.healthy(5000)
	s.loss()
	s.healthy(20)
	s.send(s.psn+1, analyzer.MarkAfterGap)
	s.send(s.psn, analyzer.MarkLate)
	s.psn += 2
	s.healthy(20)
	s.send(s.psn, 0)
	s.cite("first attempt, with a label that is too long for one line of a narrow page")
	for range 3000 {
		s.refuse("RNR NAK")
		s.now += 655 * time.Millisecond
		s.send(s.psn, analyzer.MarkResent)
	}
	s.add(true, analyzer.EventClose, "DREQ", 0, 0, 0)
	return s
}

func TestText(t *testing.T) {
	l := story().build(Options{})
	for name, layout := range map[string]Layout{"wide": l.Layout(100, false), "ascii": l.Layout(72, true)} {
		path := "testdata/" + name + ".txt"
		if *update {
			if err := os.WriteFile(path, []byte(layout.String()), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), layout.String()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", path, err, diff)
		}
	}
	for _, line := range l.Layout(60, true).All() {
		if len(line.Text) > 60 || len(line.Text) != words.Width(line.Text) {
			t.Errorf("too wide, or not ASCII: %q", line.Text)
		}
	}
}

func TestSlowSteadyTrafficIsOneFold(t *testing.T) {
	var s script
	for range 1000 {
		s.healthy(1)
		s.now += time.Second
	}
	s.now += time.Minute
	s.healthy(10)
	rows := s.build(Options{}).Rows
	if len(rows) > 25 {
		t.Errorf("%d rows for a heartbeat", len(rows))
	}
	if !slices.ContainsFunc(rows, func(r Row) bool { return r.Gap > time.Minute }) {
		t.Error("the one long silence is not marked")
	}
}

func TestEndlessTroubleTakesBoundedMemory(t *testing.T) {
	var s script
	for i := range 5000 {
		s.healthy(10)
		if s.loss(); i == 2500 {
			s.cite("in the middle")
		}
	}
	const limit = 40
	b := s.builder(Options{MaxRows: limit, MaxPoints: limit})
	for i := range s.events {
		b.Add(&s.events[i])
		if len(b.column.rungs) > 3*limit || len(b.window.ring) > lookBack || len(b.window.firstCopies) > lookBack {
			t.Fatalf("after %d events: %d rungs, %d held, %d copies", i, len(b.column.rungs), len(b.window.ring), len(b.window.firstCopies))
		}
	}
	if text := b.Ladder().Layout(100, true).String(); !strings.Contains(text, "some-check: in the middle") {
		t.Errorf("the evidence was folded:\n%s", text)
	}
}

func TestEachNewTimeoutIsShown(t *testing.T) {
	var s script
	const timeouts = 6
	for range timeouts {
		s.send(s.psn, 0)
		s.now += 300 * time.Millisecond
		s.send(s.psn, analyzer.MarkResent)
		s.psn++
	}
	if text := s.build(Options{}).Layout(100, true).String(); strings.Count(text, "300 ms of silence") != timeouts {
		t.Error(text)
	}
}

func TestEchoesAreLeftOut(t *testing.T) {
	var s script
	s.healthy(2)
	s.events[1].Echo = true
	if l := s.build(Options{}); l.Packets != 3 || len(l.Rows) != 3 {
		t.Errorf("%d packets in %d rows, want 3", l.Packets, len(l.Rows))
	}
}

func TestIncompleteLadderClaimsNoSilence(t *testing.T) {
	var s script
	s.healthy(10)
	s.now += time.Second
	s.healthy(10)
	b := s.builder(Options{})
	b.ladder.Incomplete = true
	for i := range s.events {
		b.Add(&s.events[i])
	}
	if l := b.Ladder(); len(l.Rows) != len(s.events) || l.Note() == "" {
		t.Errorf("%d rows for %d packets, note %q", len(l.Rows), len(s.events), l.Note())
	}
}

func anyScript(t *rapid.T) *script {
	s := &script{psn: 0xFFFFF0}
	s.healthy(1)
	steps := []func(){
		func() { s.healthy(rapid.IntRange(1, 400).Draw(t, "messages")) },
		func() { s.now += time.Duration(rapid.IntRange(-1e6, 1e9).Draw(t, "wait")) },
		func() { s.refuse("RNR NAK") },
		func() { s.cite("cited") },
		s.loss,
	}
	for _, step := range rapid.SliceOfN(rapid.IntRange(0, len(steps)-1), 0, 80).Draw(t, "steps") {
		steps[step]()
	}
	return s
}

func TestEveryPacketIsInExactlyOneRow(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		s, limit := anyScript(t), rapid.IntRange(4, 60).Draw(t, "limit")
		l := s.build(Options{MaxRows: limit})
		var next uint64
		rungs, pins := 0, 0
		for _, r := range l.Rows {
			if r.Index != next || r.Event != s.events[next] {
				t.Fatalf("row %+v, want packet %d", r, next)
			}
			if r.Kind != RowGap {
				next, rungs, pins = next+foldOf(&r).Packets, rungs+1, pins+len(r.Pins)
			}
		}
		if next != uint64(len(s.events)) || pins != len(s.finding.Evidence) || rungs > limit+minFold+l.pins.rows() {
			t.Fatalf("%d of %d packets, %d of %d pins, %d rungs", next, len(s.events), pins, len(s.finding.Evidence), rungs)
		}
	})
}

func TestACitedEchoWithoutATwinGetsItsOwnRow(t *testing.T) {
	var s script
	s.healthy(1)
	for range 2 {
		s.send(0, 0)
		s.events[len(s.events)-1].Echo = true
	}
	s.cite("arrived")
	l := s.build(Options{})
	if row := l.Cited(0, 4); len(l.Rows) != 3 || row == nil || row.Remarks() != "not from the sender's capture" || l.Series[0].Totals[PointData] != 1 {
		t.Errorf("got\n%s", l.Layout(100, true))
	}
}

// BenchmarkLossyPacket is the cost of one packet of a connection that loses one in a hundred.
func BenchmarkLossyPacket(b *testing.B) {
	var s script
	for range 100 {
		s.healthy(50)
		s.loss()
	}
	builder := s.builder(Options{})
	for i := 0; b.Loop(); i++ {
		builder.Add(&s.events[i%len(s.events)])
	}
}

func TestCommandsDoNotKeepPacketsFromFolding(t *testing.T) {
	var s script
	for xid := range uint32(100) {
		s.add(true, analyzer.EventRequest, fmt.Sprintf("WRITE Only (for NFS READ, xid %#x)", xid), xid, 1000, 0)
	}
	if text := s.build(Options{}).Layout(120, false).String(); !strings.Contains(text, "94 × WRITE Only, 94 kB") {
		t.Error(text)
	}
}
