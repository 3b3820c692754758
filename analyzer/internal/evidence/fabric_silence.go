package evidence

import (
	"slices"
	"sort"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

const (
	// sweepInterval is OpenSM's default with some slack: how late a manager that gets no trap learns of a change.
	sweepInterval = 15 * time.Second
	// promptly is how soon a switch sends its trap, and a manager acts on what it has read.
	promptly = time.Second
)

// TargetPort returns the port at which a request was to arrive, if it is known.
func TargetPort(t *record.Topology, q *record.MADRequest) *record.Port {
	switch q.Routing {
	case record.RoutedByLID:
		return t.PortOf(q.To)
	case record.RoutedOutward:
		_, entry := t.Follow(q.Path)
		return entry
	case record.RoutedInward:
		if t.Local != nil && len(t.Local.Ports) > 0 {
			return t.Local.Ports[len(t.Local.Ports)-1]
		}
	case record.RoutedElsewhere:
	}
	return nil
}

// DeadEnd is where an unanswered request is lost.
type DeadEnd struct {
	// Route is the shortest part of a directed route at whose end nothing answers.
	Route record.Route
	// Exit is the port that leads there, and Entry the one that is there. Either may be nil.
	Exit, Entry *record.Port
}

// DeadEnd returns where the case's request is lost. What lies behind a silent switch is silent for that reason.
func (c *Case) DeadEnd() (d DeadEnd) {
	q, f := &c.Exchange.MADRequest, c.fabric()
	if q.Routing != record.RoutedOutward {
		d.Route, d.Entry = record.Route(q.Path), TargetPort(f.Topology, q)
		if d.Entry != nil && !d.Entry.Node.MayForward() {
			d.Exit = d.Entry.Peer()
		}
		return d
	}
	for hops := 1; hops <= len(q.Path); hops++ {
		if d.Route = record.Route(q.Path[:hops]); !f.silent[d.Route] && hops < len(q.Path) {
			continue
		}
		if d.Exit, d.Entry = f.Follow(string(d.Route)); !c.carriesOn(d.Exit) {
			break
		}
	}
	return d
}

// carriesOn reports whether a response crossed a port's cable while the case's request waited, or afterwards.
func (c *Case) carriesOn(p *record.Port) bool {
	l := p.Link()
	return l != nil && l.Carried.Since(c.Stall.First.Moment) > Noticeable
}

// WayIsOpen is whether the route is seen to work as far as the dead end's last cable.
func (c *Case) WayIsOpen(d DeadEnd) Fact {
	if len(d.Route) <= 1 {
		return Is(true)
	}
	before, _ := c.Topology().Follow(string(d.Route[:len(d.Route)-1]))
	_, up := c.LinkWasUp(d)
	return Proven(c.carriesOn(before) || up.Holds(), Untried)
}

// LinkWasUp is whether the port that leads to a dead end read up when the request was sent, or later.
func (c *Case) LinkWasUp(d DeadEnd) (record.Reading[record.PortStatus], Fact) {
	if d.Exit == nil {
		return record.Reading[record.PortStatus]{}, Unsure(Untried)
	}
	r := d.Exit.Status()
	if r.Count == 0 || c.Stall.First.Since(r.Last) > promptly {
		return r, Unsure(Untried)
	}
	return r, Is(r.Value.State > mad.PortDown)
}

// SawItFallSilent is whether the node at a dead end had answered, by a route that lost nothing, and then not even the last retry. Otherwise
// what explains its silence may have come before the capture, or be a cable that loses one copy after another.
func (c *Case) SawItFallSilent(d DeadEnd) Fact {
	lossless := true
	if c.Exchange.Routing == record.RoutedOutward {
		for exit := range c.Topology().Exits(string(d.Route)) {
			lossless = lossless && exit.Sent.Resent.Count == 0
		}
	}
	s := c.Stall
	gaveUp := c.since(s.LastRetry.Time) > s.Intervals.Max*3/2 || s.Cost() > promptly
	return All(Proven(lossless && d.Entry != nil && d.Entry.Node.Asked.Answered.Count > 0, NotOnWire), Proven(gaveUp, EarlyEnd))
}

// OnlyAskedAnew reports whether a request was never retried, and only put again by later sweeps.
// A manager retries what has no response, so the sniffer may have missed each one.
func (c *Case) OnlyAskedAnew() bool {
	return c.Exchange.Request.Count == 1 && c.Stall.Intervals.Min > 2*promptly
}

// AnswersOthers is whether the node at a dead end answered something else after the request had begun to wait.
func (c *Case) AnswersOthers(d DeadEnd) Fact {
	if d.Entry == nil {
		return Is(false)
	}
	if last := d.Entry.Node.Asked.Answered.Last; last.Seen() && last.Since(c.Stall.First.Moment) > Noticeable {
		return shownBy(event(last, "response"))
	}
	return Is(false)
}

// LeftMeanwhile returns the reading that shows the cable to a dead end going down as the request was sent, if there is one.
func (c *Case) LeftMeanwhile(d DeadEnd) record.Moment {
	if d.Exit != nil {
		for _, o := range outagesOf(c.fabric(), d.Exit) {
			if o.Down.Since(c.Stall.First.Moment).Abs() < sweepInterval && c.Stall.LastRetry.Since(o.Down) < sweepInterval && !o.upAfter(c.Stall.Start) {
				return o.Down
			}
		}
	}
	return record.Moment{}
}

// TakesOver returns the first sweep in which the capturing host acts as master after the request began to wait.
func (c *Case) TakesOver() *record.Sweep {
	sweeps := c.Topology().Sweeps
	if i := slices.IndexFunc(sweeps, func(s record.Sweep) bool { return s.Sets > 0 }); i >= 0 && c.Stall.First.Before(sweeps[i].First) {
		return &sweeps[i]
	}
	return nil
}

// BadKeyTrap returns the trap in which the target of an unanswered SMP complains of its M_Key, or nil.
// A target that never gave its GUID is known by a trap that quotes the request as it is sent.
func (c *Case) BadKeyTrap() *record.Notice {
	e, f := c.Exchange, c.fabric()
	if !e.Class.IsSMP() || e.Method == mad.MethodTrap || e.Response.Seen() {
		return nil
	}
	target := f.Target(&e.MADRequest)
	from := sort.Search(len(f.badKeys), func(i int) bool { return f.badKeys[i].At.Time >= c.Stall.Start-int64(sweepInterval) })
	var near *record.Notice
	for _, trap := range f.badKeys[from:] {
		if trap.At.Since(c.Stall.LastRetry.Moment) > sweepInterval {
			break
		}
		quotes := trap.Event.Attribute == e.Attribute && trap.Event.Method == e.Method
		during := e.Request.First.Before(trap.At) && trap.At.Since(e.Request.Last) < Noticeable
		unnamed := (target == nil || target.GUID == 0 && target.LID() == 0) && trap.Issuer.Node.Asked.Answered.Count == 0
		switch own := trap.Issuer.Node == target; {
		case quotes && during && (own || unnamed):
			return trap
		case own && near == nil:
			near = trap
		}
	}
	return near
}
