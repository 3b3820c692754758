package check_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

func newStage() *stage { return &stage{Wire: dialogue.New(dialogue.RoCEv2)} }

func (d *stage) report() *analyzer.Report { return d.analyze(d.Frames()) }

func wantChecks(t *testing.T, r *analyzer.Report, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, f.Check)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("want %v; got%s", want, summary(r))
	}
}

func wantNotes(t *testing.T, f analyzer.Finding, present, absent []string) {
	t.Helper()
	text := strings.Join(f.Notes, "\n")
	for _, fragment := range slices.Concat(present, absent) {
		if want := slices.Contains(present, fragment); strings.Contains(text, fragment) != want {
			t.Errorf("%q in the notes: want %v; got\n%s", fragment, want, text)
		}
	}
}

func TestOneDeadHostIsOneFinding(t *testing.T) {
	const n, first = 500, 123
	d := newStage()
	clients := make([]*qp, n)
	for i := range clients {
		clients[i], _ = d.Pair(d.Host(10+i%50), d.Host(2))
		clients[i].Connect()
		clients[i].Exchange(1)
	}
	var sends []*packet
	for i := range clients {
		sends = append(sends, clients[(first+i)%n].Send(64))
	}
	for range 3 {
		d.Wait(ackTimeout)
		for _, send := range sends {
			d.Again(send)
		}
	}
	r := d.report()
	wantChecks(t, r, "no-response")
	f := r.Findings[0]
	if len(f.Connections) != n || f.Connections[0] != first+1 || f.Evidence[0].Frame != sends[0].Frame {
		t.Errorf("got %d connections, led by %d and frame %d", len(f.Connections), f.Connections[0], f.Evidence[0].Frame)
	}
	wantNotes(t, f, []string{"192.0.2.2", "7471", "within"}, []string{"192.0.2.10"})
}

func TestUnrelatedFailuresShareNothing(t *testing.T) {
	d := newStage()
	for i := range 3 {
		c, s := d.Pair(d.Host(10+i), d.Host(20+i))
		s.Port += uint16(i)
		c.REQ()
		s.REJ(cm.RejectInvalidServiceID)
		d.Wait(time.Minute)
	}
	r := d.report()
	wantChecks(t, r, "no-listener")
	wantNotes(t, r.Findings[0], []string{"first of 3"}, []string{"192.0.2", "port", "within"})
}

func TestDifferentReasonsAreDifferentFindings(t *testing.T) {
	d := newStage()
	for _, reason := range []cm.RejectReason{cm.RejectConsumer, cm.RejectStaleConnection, cm.RejectConsumer} {
		c, s := d.sibling()
		c.REQ()
		s.REJ(reason)
	}
	r := d.report()
	wantChecks(t, r, "connect-rejected", "connect-rejected")
	if a, b := r.Findings[0].Connections, r.Findings[1].Connections; !slices.Equal(a, []int{1, 3}) || !slices.Equal(b, []int{2}) {
		t.Errorf("got connections %v and %v", a, b)
	}
}

func TestFindingsComeWorstAndEarliestFirst(t *testing.T) {
	d := newStage()
	lossy, _ := d.sibling()
	late, _ := d.sibling()
	early, _ := d.sibling()
	for range 3 {
		lossy.Peer.CNP()
	}
	loseOne(d, lossy)
	late.Exchange(1)
	early.Peer.NAK(early.Write(64), bth.NAKRemoteAccess)
	d.exhaust(late.Send(64))
	r := d.report()
	wantChecks(t, r, "remote-access-error", "no-response", "packet-loss", "congestion")
	wantNotes(t, r.Findings[0], []string{"connection 3"}, nil)
}

func TestLossThatFollowsATrafficClass(t *testing.T) {
	for _, tt := range []struct {
		healthyClass uint8
		want         []string
	}{
		{106, []string{"packet-loss", "traffic-class-mismatch"}},
		{0, []string{"packet-loss"}},
	} {
		d := newStage()
		for range 3 {
			lossy, _ := d.sibling()
			loseOne(d, lossy)
			c, s := d.sibling()
			c.TrafficClass, s.TrafficClass = tt.healthyClass, tt.healthyClass
			c.Exchange(2)
		}
		r := d.report()
		wantChecks(t, r, tt.want...)
		if f := r.Findings[0]; f.Occurrences != 3 || !slices.Equal(f.Connections, []int{1, 3, 5}) {
			t.Errorf("got %d losses on connections %v", f.Occurrences, f.Connections)
		}
	}
}

func TestSnifferLossWeakensWhatRestsOnAbsence(t *testing.T) {
	d := newStage()
	c, s := d.sibling()
	c.Exchange(1)
	s.Ack(c.Send(64).Miss())
	c.Exchange(1)
	d.exhaust(c.Send(64))
	r := d.report()
	wantChecks(t, r, "no-response", "capture-loss")
	if got := r.Findings[0].Confidence; got != analyzer.ConfidenceLikely {
		t.Errorf("got confidence %s", got)
	}
}

func TestAdvanceLetsAStallAge(t *testing.T) {
	d := newStage()
	c, _ := d.sibling()
	c.Exchange(1)
	d.Repeat(c.Send(64), 7, ackTimeout)
	a := feed(d.Frames())
	for _, step := range []struct {
		after time.Duration
		want  analyzer.Verdict
	}{{0, "stalled"}, {ackTimeout / 2, "stalled"}, {time.Minute, "failed"}, {-time.Hour, "failed"}} {
		a.Advance(d.Now().Add(step.after))
		if got := a.Report().Connections[0].Verdict; got != step.want {
			t.Errorf("after %v: got %s, want %s", step.after, got, step.want)
		}
	}
}

func TestSelect(t *testing.T) {
	d := newStage()
	var clients []*qp
	for i := range 3 { // a connection a minute, of which the first and the last are denied
		c, s := d.Pair(d.Host(10+i), d.Host(2))
		s.Port = uint16(7000 + i)
		c.Connect()
		if write := c.Write(64); i == 1 {
			s.Ack(d.mirror(write))
		} else {
			s.NAK(write, bth.NAKRemoteAccess)
		}
		clients = append(clients, c)
		d.Wait(time.Minute)
	}
	r := d.report()
	before := inFull(t, r)
	for name, tt := range map[string]struct {
		selection   analyzer.Selection
		ids, denied []int
	}{
		"all":          {analyzer.Selection{}, []int{1, 2, 3}, []int{1, 3}},
		"server":       {analyzer.Selection{Hosts: []string{"192.0.2.2"}}, []int{1, 2, 3}, []int{1, 3}},
		"client":       {analyzer.Selection{Hosts: []string{"192.0.2.12"}}, []int{3}, []int{3}},
		"QP":           {analyzer.Selection{QPs: []uint32{uint32(clients[1].Peer.Number)}}, []int{2}, nil},
		"either port":  {analyzer.Selection{Ports: []uint16{7000, 7001}}, []int{1, 2}, []int{1}},
		"port and ID":  {analyzer.Selection{Ports: []uint16{7000}, Connections: []int{2}}, nil, nil},
		"since":        {analyzer.Selection{Since: dialogue.Start.Add(time.Second)}, []int{2, 3}, []int{3}},
		"until":        {analyzer.Selection{Until: dialogue.Start.Add(time.Second)}, []int{1}, []int{1}},
		"unknown host": {analyzer.Selection{Hosts: []string{"192.0.2.99"}}, nil, nil},
	} {
		got := r.Select(tt.selection)
		var ids, denied []int
		for _, c := range got.Connections {
			ids = append(ids, c.ID)
		}
		if f := got.Findings[0]; f.Check == "remote-access-error" {
			if denied = f.Connections; !strings.Contains(f.Headline, got.Connection(denied[0]).Client.Address) {
				t.Errorf("%s: the headline is another connection's: %s", name, f.Headline)
			}
		}
		if !slices.Equal(ids, tt.ids) || !slices.Equal(denied, tt.denied) || got.Findings[len(got.Findings)-1].Check != "capture-duplicates" {
			t.Errorf("%s: want connections %v, of which %v denied, and the note on the capture; got%s", name, tt.ids, tt.denied, summary(got))
		}
	}
	if inFull(t, r) != before {
		t.Error("Select changed the report that it was called on")
	}
}

func TestSelectKnowsAnInfiniBandHostByEachName(t *testing.T) {
	d := &stage{Wire: dialogue.New(dialogue.InfiniBand)}
	for i := range 2 {
		c, _ := d.Pair(d.Host(10+i), d.Host(2))
		c.Connect()
	}
	r := d.report()
	for _, name := range []string{"11", "0xb", "LID 11", "fe80::b", "192.0.2.11"} {
		host, err := analyzer.ParseHost(name)
		if got := r.Select(analyzer.Selection{Hosts: []string{host}}).Connections; err != nil || len(got) != 1 || got[0].ID != 2 {
			t.Errorf("%s: got %d connections, error %v", name, len(got), err)
		}
	}
}
