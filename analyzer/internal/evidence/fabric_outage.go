package evidence

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Outage is a time at which a cable went down.
type Outage struct {
	// Port is the end that shows it.
	Port *record.Port
	// Down is the first packet that does: a PortInfo or, if Reported is set, a report of the subnet administrator.
	Down     record.Moment
	Reported bool
	// LastUp and NextUp are the readings on either side, and Trap is the switch's own notice. Any may be missing.
	LastUp, NextUp, Trap record.Moment
}

// Began returns the earliest packet that shows the outage.
func (o *Outage) Began() record.Moment {
	if o.Trap.Seen() {
		return o.Trap
	}
	return o.Down
}

// upAfter reports whether the link still read up well after a time.
func (o *Outage) upAfter(t int64) bool {
	return o.LastUp.Seen() && o.LastUp.Time > t+int64(Noticeable)
}

// outagesOf returns those of a port's cable, in order for each end.
func outagesOf(f *fabric, port *record.Port) []Outage {
	all, done := f.outages[port]
	if !done {
		if all = f.readOutages(port); all == nil {
			all = f.reportedOutages(port)
		}
		f.outages[port] = all
	}
	return all
}

func (f *fabric) readOutages(port *record.Port) (all []Outage) {
	for _, p := range CableEnds(nearEnd(port)) {
		for i, r := range p.History {
			o := Outage{Port: p, Down: r.First}
			if i > 0 && r.Value.FellFrom(p.History[i-1].Value) {
				o.LastUp = p.History[i-1].Last
			} else if i > 0 || r.Value.State != mad.PortDown {
				continue
			}
			if up := slices.IndexFunc(p.History[i:], func(r record.Reading[record.PortStatus]) bool { return r.Value.State == mad.PortActive }); up >= 0 {
				o.NextUp = p.History[i+up].First
			}
			for _, trap := range f.traps[p.Node] {
				if trap.Trap == mad.TrapLinkState && o.LastUp.Before(trap.At) && trap.At.Before(o.Down) && o.Down.Since(trap.At) < sweepInterval {
					o.Trap.KeepFirst(trap.At)
				}
			}
			// Without a trap, a port that is back in Init may have been put there by a manager that got no answer.
			if r.Value.State == mad.PortDown || o.Trap.Seen() {
				all = append(all, o)
			}
		}
	}
	return all
}

// reportedOutages are all that a host sees which has subscribed to the administrator's reports.
func (f *fabric) reportedOutages(port *record.Port) (all []Outage) {
	for _, report := range f.service[port] {
		if report.Trap == mad.TrapGIDOutOfService {
			all = append(all, Outage{Port: nearEnd(port), Down: report.At, Reported: true})
		} else if len(all) > 0 {
			all[len(all)-1].NextUp.KeepFirst(report.At)
		}
	}
	return all
}

// Departure returns the outage that had cut a port off when the case began, or nil.
func (c *Case) Departure(p *record.Port) *Outage {
	if p == nil || p.Node.Type == mad.NodeSwitch {
		return nil
	}
	for _, o := range slices.Backward(outagesOf(c.fabric(), p)) {
		if o.Began().Time < c.Stall.Start && (!o.NextUp.Seen() || o.NextUp.Time > c.Stall.Start) {
			return &o
		}
	}
	return nil
}

// PortDown is whether a connection fell silent as the cable of one of its hosts went down, in any of the captures.
// prompt is whether the two are so close in time, on one clock, that nothing else need be thought of.
func (c *Case) PortDown() (outage *Outage, down, prompt Fact) {
	if c.Connection == nil || !c.InfiniBand() || c.Outcome == Recovered {
		return nil, Is(false), Is(false)
	}
	start, heard := c.OnReportClock(c.Stall.Start), c.Back().Last
	for _, s := range c.job.all {
		if !s.Managed() {
			continue
		}
		for _, port := range []*record.Port{s.Topology.PortOf(c.Receiver()), s.Topology.PortOf(c.Sender())} {
			if port == nil {
				continue
			}
			for _, o := range outagesOf(c.job.fabric(s), port) {
				after := time.Duration(c.TimeOf(o.Began()) - start)
				upThen := o.LastUp.Seen() && c.TimeOf(o.LastUp) > start+int64(Noticeable) || o.NextUp.Seen() && c.TimeOf(o.NextUp) < start
				heardSince := after < 0 && heard.Seen() && c.TimeOf(heard) > c.TimeOf(o.Down) && !o.NextUp.Seen()
				if upThen || heardSince || after > sweepInterval {
					continue
				}
				// Of an old outage, the capture may have missed the end.
				stillDown := after > -sweepInterval || c.SeesEveryMAD().Holds()
				if outage = &o; after <= promptly && s == c.At && stillDown {
					return outage, Is(true), Is(true)
				}
			}
		}
	}
	return outage, Is(outage != nil), Unsure(NotOnWire)
}
