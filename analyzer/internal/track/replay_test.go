package track_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

func readAsFile(t *testing.T, frames []capture.Frame) *analyzer.Report {
	t.Helper()
	name := filepath.Join(t.TempDir(), "capture.pcap")
	if err := dialogue.SavePcap(name, frames); err != nil {
		t.Fatal(err)
	}
	r, err := analyzer.ReadFiles(t.Context(), []string{name}, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// rung is what a ladder shows of an event.
type rung struct {
	Connection int
	FromClient bool
	Name       string
	Marks      analyzer.Marks
}

func TestReplayGivesEachFrameItsConnection(t *testing.T) {
	w, c, s := newPair()
	c.Connect()
	c.To.Pong(c.From)
	send := c.Send(8)
	s.CNP()
	s.RNR(send, 12)
	s.Ack(w.Repeat(send, 1, ms))
	// Two lives of one QP number, without CM and from the same PSN.
	old := lockstepPairs(w, 1, nil)
	old[0].Exchange(2)
	w.Wait(time.Second)
	lockstepPairs(w, 1, old)[0].Exchange(1)
	s.Disconnect()
	want := []rung{
		{1, true, "REQ", 0}, {1, false, "REP", 0}, {1, true, "RTU", 0}, {},
		{1, true, "SEND Only", 0}, {1, false, "CNP", 0}, {1, false, "RNR NAK", 0}, {1, true, "SEND Only", analyzer.MarkResent}, {1, false, "ACK", 0},
		{2, true, "SEND Only", 0}, {2, false, "ACK", 0}, {2, true, "SEND Only", 0}, {2, false, "ACK", 0},
		{3, true, "SEND Only", 0}, {3, false, "ACK", 0},
		{1, false, "DREQ", 0}, {1, true, "DREP", 0},
	}

	frames := w.Frames()
	r := readAsFile(t, frames)
	replay := func(ids []int, most int) (got []rung) {
		err := r.Replay(t.Context(), ids, func(e *analyzer.Event, frame *capture.Frame) bool {
			if !bytes.Equal(frame.Data, frames[e.Frame-1].Data) {
				t.Errorf("frame %d has other bytes", e.Frame)
			}
			got = append(got, rung{e.Connection, e.FromClient, e.Name, e.Marks})
			return len(got) < most
		})
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	if diff := cmp.Diff(want, replay(nil, 100)); diff != "" {
		t.Errorf("all, -want +got:\n%s", diff)
	}
	for id := 1; id <= 3; id++ {
		own := slices.DeleteFunc(slices.Clone(want), func(r rung) bool { return r.Connection != id })
		if diff := cmp.Diff(own, replay([]int{id}, 100)); diff != "" {
			t.Errorf("connection %d, -want +got:\n%s", id, diff)
		}
	}
	if got := replay(nil, 2); len(got) != 2 {
		t.Errorf("got %d frames after asking to stop at 2", len(got))
	}
	if err := analyze(frames).Replay(t.Context(), nil, nil); !errors.Is(err, analyzer.ErrNoReplay) {
		t.Errorf("without a file: got %v", err)
	}
}

func TestRetainedHoldsTheHandshakeAndTheEvidence(t *testing.T) {
	w, c, s := newPair()
	req := c.Connect()
	c.Exchange(200)
	write := c.Write(2000)
	nak := s.NAK(write, bth.NAKSequence)
	resend := c.GoBack(write)
	s.Ack(write)
	c.Exchange(200)
	latest := w.Packets[len(w.Packets)-1]
	frames := w.Frames()

	for name, tt := range map[string]struct {
		report *analyzer.Report
		want   []*dialogue.Packet
		most   int
	}{
		"file": {readAsFile(t, frames), []*dialogue.Packet{req, write, nak, resend}, 10},
		"live": {analyze(frames), []*dialogue.Packet{req, w.Packets[3], write, nak, resend, latest}, 140},
	} {
		var kept []uint64
		for _, e := range tt.report.Connections[0].Retained() {
			if kept = append(kept, e.Frame); e.FromClient != (w.Packets[e.Frame-1].From == c.From) {
				t.Errorf("%s: frame %d has the wrong direction", name, e.Frame)
			}
		}
		lacking := slices.ContainsFunc(tt.want, func(p *dialogue.Packet) bool { return !slices.Contains(kept, p.Frame) })
		if lacking || !slices.IsSorted(kept) || len(kept) > tt.most {
			t.Errorf("%s: got frames %v", name, kept)
		}
	}
}
