package check_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/explain"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

func TestEveryCheckIsExplained(t *testing.T) {
	checks, pages := slices.Sorted(slices.Values(analyzer.Checks())), slices.Sorted(slices.Values(explain.Names()))
	if diff := cmp.Diff(checks, pages); diff != "" {
		t.Errorf("-checks +pages:\n%s", diff)
	}
	for _, name := range checks {
		if page, ok := explain.Lookup(name); !ok || page.Summary == "" || len(page.Sections) == 0 {
			t.Errorf("%s has no explanation", name)
		}
	}
}

func TestEveryCheckHasATriggerAndALookAlike(t *testing.T) {
	triggered, resembled := map[string]bool{}, map[string]bool{}
	for _, s := range allStories() {
		triggered[s.want.check], resembled[s.unlike] = true, true
	}
	for _, s := range streamStories {
		triggered[s.want.check], resembled[s.unlike] = true, true
	}
	for _, name := range analyzer.Checks() {
		if !triggered[name] {
			t.Errorf("no story triggers %s", name)
		}
		if !resembled[name] {
			t.Errorf("no story resembles %s", name)
		}
		delete(triggered, name)
		delete(resembled, name)
	}
	for _, names := range []map[string]bool{triggered, resembled} {
		if delete(names, ""); len(names) > 0 {
			t.Errorf("stories name checks that do not exist: %v", names)
		}
	}
}

// streamStories cover the checks that only iWARP has. The analyzer's own tests go into their explanations.
var streamStories = []struct {
	story
	act func(client, server *iwarptest.End)
}{
	{story{name: "a catastrophe", want: fails("iwarp-terminate"), unlike: "iwarp-framing-error"}, func(_, server *iwarptest.End) {
		server.FPDU(iwarptest.Terminate(0, 0, 0, nil))
	}},
	{story{name: "a bad CRC", want: fails("iwarp-framing-error"), unlike: "iwarp-terminate"}, func(client, server *iwarptest.End) {
		fpdu := client.Frame(iwarptest.Send(2, []byte("spoilt")))
		fpdu[len(fpdu)-1] ^= 1
		client.Bytes(fpdu)
		server.FPDU(iwarptest.Terminate(2, 0, 2, nil))
	}},
}

func TestStreamStories(t *testing.T) {
	for _, s := range streamStories {
		var wire iwarptest.Wire
		client, server := wire.Stream("192.0.2.1:40000", "192.0.2.2:7471")
		client.Establish(iwarptest.MPA{Flags: iwarptest.CRC}, iwarptest.MPA{Flags: iwarptest.CRC})
		client.Send([]byte("hello"))
		server.Ack()
		s.act(client, server)
		server.Close()
		r := feed(wire.AtClient()).Report()
		if wrong := s.judge(r, nil); len(wrong) > 0 {
			t.Errorf("%s: want %v; got%s", s.name, wrong, summary(r))
		}
	}
}

// A live view takes a snapshot at any moment.
func TestSnapshotsChangeNothing(t *testing.T) {
	eachStory(t, func(t *testing.T, s *story, d *stage, frames []capture.Frame) {
		if s.bothEnds || len(frames) > 100 {
			return
		}
		a := analyzer.New(analyzer.Options{})
		var snapshots []*analyzer.Report
		var taken []string
		for _, f := range frames {
			a.Add(f)
			r := a.Report()
			snapshots, taken = append(snapshots, r), append(taken, inFull(t, r))
		}
		a.Advance(d.Now())
		if diff := cmp.Diff(inFull(t, d.analyze(frames)), inFull(t, a.Report())); diff != "" {
			t.Errorf("snapshots changed the result:\n%s", diff)
		}
		if i := len(frames) / 2; i > 0 && inFull(t, snapshots[i]) != taken[i] {
			t.Errorf("later frames changed the snapshot after frame %d", i+1)
		}
	})
}

// A mirror that shows every frame twice adds a note, and no more.
func TestMirrorsChangeNoDiagnosis(t *testing.T) {
	eachStory(t, func(t *testing.T, s *story, d *stage, frames []capture.Frame) {
		if s.bothEnds || s.unlike == "capture-duplicates" || s.want.check == "capture-duplicates" {
			return
		}
		var doubled []capture.Frame
		for _, f := range frames {
			doubled = append(doubled, f, f)
		}
		r := d.analyze(doubled)
		if wrong := s.judge(r, nil); len(wrong) > 0 {
			t.Errorf("want %v; got%s", wrong, summary(r))
		}
	})
}

var bothEndsStories = []story{
	{name: "requests never arrive", bothEnds: true, want: fails("path-blocked"), unlike: "peer-qp-silent", play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(3)
		d.exhaust(c.Send(64))
		d.loseFrom(9, c)
		c.Disconnect()
	}},
	{name: "requests arrive and are ignored", bothEnds: true, want: fails("peer-qp-silent"), unlike: "path-blocked", play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(3)
		d.exhaust(c.Send(64))
		c.Disconnect()
	}},
	{name: "one UDP port's path dies", on: routable, bothEnds: true, want: fails("ecmp-path-dead"), play: func(d *stage, c, _ *qp) {
		other, _ := d.sibling()
		c.Exchange(3)
		send := c.Send(64)
		for range 7 {
			other.Exchange(1)
			d.Repeat(send, 1, ackTimeout)
		}
		d.loseFrom(6, c)
		d.Wait(cmTimeout)
		other.Exchange(1)
	}},
	{name: "a QP on the same UDP port lives", on: routable, bothEnds: true, want: fails("path-blocked"), unlike: "ecmp-path-dead", play: func(d *stage, c, _ *qp) {
		other, server := d.sibling()
		other.SrcPort, server.SrcPort = c.SrcPort, c.SrcPort
		c.Exchange(3)
		d.exhaust(c.Send(64))
		d.loseFrom(6, c)
		other.Exchange(3)
	}},
}

// loseFrom drops what a QP has sent so far, from the dialogue's packet i on.
func (d *stage) loseFrom(i int, q *qp) {
	for _, p := range d.Packets[i:] {
		p.Lost = p.From == q.From && p.DestQP == q.Peer.Number
	}
}
