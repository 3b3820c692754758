package evidence

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

const (
	// A host's link goes down once or twice in a reboot: at the reset, and when the driver takes over from the firmware.
	rebootDowns = 2
	// strayErrors is more than a link within its specified error rate counts in minutes.
	strayErrors = 10
)

// cableCases has a case for each cable that shows any trouble, so that all of it has one explanation.
func (c *Case) cableCases() (cases []*Case) {
	probe := c.at(new(Site), record.HostPair{}, record.Moment{})
	for _, n := range c.Topology().Nodes {
		for _, p := range n.Ports {
			if probe.Site.Port = p; p.Number == 0 || nearEnd(p) != p {
				continue
			}
			if began := probe.troubleBegan(); began.Seen() {
				cases = append(cases, c.at(&Site{Port: p}, pairOf(p, p.Peer()), began).ended(Recovered))
			}
		}
	}
	return cases
}

// troubleBegan returns the first sign of trouble on the cable, if there is one.
func (c *Case) troubleBegan() (first record.Moment) {
	note := func(m record.Moment) {
		if m.Seen() && (!first.Seen() || m.Before(first)) {
			first = m
		}
	}
	if flaps, f := c.Flapping(); f.Holds() {
		note(flaps.First)
	}
	if d, f := c.Degraded(); f.Holds() {
		note(d.Reading.First)
	}
	if loss, f := c.LosesMADs(); f.Holds() {
		note(loss.Resent.First)
	}
	for _, r := range c.RisingErrors() {
		note(r.To)
	}
	if traps := c.ErrorTraps(); len(traps) > 0 {
		note(traps[0].At)
	}
	return first
}

// Ends returns the known ends of the cable that the case is about, if it is about one.
func (c *Case) Ends() []*record.Port {
	if c.Site.Port == nil {
		return nil
	}
	return CableEnds(c.Site.Port)
}

// Flaps is how often a link went down.
type Flaps struct {
	// Port is the end that shows most of them, and First is when it showed the first.
	Port  *record.Port
	Count int
	First record.Moment
	// ByCounter is set if it is LinkDownedCounter that shows them, and not PortInfo.
	ByCounter bool
}

// Flapping is whether the link went down more often than a reboot explains.
func (c *Case) Flapping() (Flaps, Fact) {
	var most Flaps
	for _, p := range c.Ends() {
		if rise, _, to := p.Rise(record.LinkDowned); int(rise) > most.Count {
			most = Flaps{p, int(rise), to, true}
		}
		// On several cables, it was being moved, or it stands for two ports.
		falls, downs := p.Falls(), p.Downs
		if p.StartsDown() {
			downs++
		}
		if len(falls) > 0 && len(p.Links) <= 1 && (downs > most.Count || downs == most.Count && most.ByCounter) {
			most = Flaps{p, downs, falls[0].First, false}
		}
	}
	return most, Is(most.Count > rebootDowns)
}

// FellByItself is whether the link was lost, where a port that only returns to Init may have been reset by the manager.
func (c *Case) FellByItself(f Flaps) Fact {
	if f.Port == nil || f.ByCounter {
		return Is(f.ByCounter)
	}
	readDown := slices.ContainsFunc(f.Port.Falls(), func(r record.Reading[record.PortStatus]) bool { return r.Value.State == mad.PortDown })
	return Proven(readDown || len(c.Traps(c.Site.Port.Node, mad.TrapLinkState)) > 0, NotOnWire)
}

// Degradation is a link that trained below what it could.
type Degradation struct {
	Port    *record.Port
	Reading record.Reading[record.PortStatus]
	// Best is the best rate that both ends enable or, if Other is zero, that Port does.
	Best  record.LinkRate
	Other record.Reading[record.PortStatus]
}

// Narrow reports whether lanes are missing.
func (d *Degradation) Narrow() bool {
	rank := d.Reading.Value.Active.WidthRank()
	return rank > 0 && rank < d.Best.WidthRank()
}

// Slow reports whether the lanes run below their speed.
func (d *Degradation) Slow() bool {
	rank := d.Reading.Value.Active.SpeedRank()
	return d.Other.Count > 0 && rank > 0 && rank < d.Best.SpeedRank()
}

// BothEndsRead is whether the other end is known to allow more, too.
func (d *Degradation) BothEndsRead() Fact { return Proven(d.Other.Count > 0, NotOnWire) }

// Degraded is whether the link ever read narrower or slower than both ends enable. If only one end was
// read, the other may be of an older make, and only a single lane is a sign: no port is built with just one.
func (c *Case) Degraded() (Degradation, Fact) {
	ends := c.Ends()
	if slices.ContainsFunc(ends, func(p *record.Port) bool { return len(p.Links) > 1 }) {
		return Degradation{}, Is(false) // its readings may be of another cable
	}
	for _, p := range ends {
		for _, r := range p.History {
			d := Degradation{Port: p, Reading: r, Best: r.Value.Allowed()}
			if far := p.Peer(); far != nil && len(far.History) > 0 {
				if d.Other = far.StatusAt(r.Last); d.Other.Count == 0 {
					d.Other = far.History[0]
				}
				d.Best = d.Best.Common(d.Other.Value.Allowed())
			}
			if d.Best = d.Best.Best(); d.Slow() || d.Narrow() && (d.Other.Count > 0 || r.Value.Active.WidthRank() == 1) {
				return d, Is(true)
			}
		}
	}
	return Degradation{}, Is(false)
}

// Rise is the growth of a port's counter, between two answers.
type Rise struct {
	Port     *record.Port
	Counter  record.PortCounter
	By       uint64
	From, To record.Moment
}

// telling are the counters of a bad signal, and of packets given up. The others
// rise on healthy subnets, or with faults elsewhere.
var telling = []record.PortCounter{
	record.SymbolErrors, record.LinkErrorRecoveries, record.RcvErrors, record.LocalLinkIntegrityErrors,
	record.ExcessiveBufferOverruns, record.XmitDiscards,
}

// RisingErrors returns the counters that grew at either end while the link stayed up. Losing it makes errors of every kind.
func (c *Case) RisingErrors() (rises []Rise) {
	ends := c.Ends()
	for _, p := range ends {
		if len(p.Errors) < 2 {
			continue
		}
		for _, counter := range telling {
			r := Rise{Port: p, Counter: counter}
			for i, after := range p.Errors[1:] {
				before := p.Errors[i]
				if after.Value[counter] > before.Value[counter] && after.Value[record.LinkDowned] <= before.Value[record.LinkDowned] &&
					!fellBetween(ends, before.Last, after.First) {
					r.From.KeepFirst(before.Last)
					r.By, r.To = r.By+uint64(after.Value[counter]-before.Value[counter]), after.First
				}
			}
			if r.By > 0 {
				rises = append(rises, r)
			}
		}
	}
	return rises
}

func fellBetween(ends []*record.Port, from, to record.Moment) bool {
	return slices.ContainsFunc(ends, func(p *record.Port) bool { return p.FellBetween(from, to) })
}

// ErrorTraps returns the traps in which either end says that its errors have passed a threshold.
func (c *Case) ErrorTraps() (traps []*record.Notice) {
	for _, p := range c.Ends() {
		for _, t := range c.fabric().traps[p.Node] {
			if t.Event.Port == p.Number && t.Trap >= mad.TrapLinkIntegrity && t.Trap <= mad.TrapFlowControlWatchdog {
				traps = append(traps, t)
			}
		}
	}
	return traps
}

// OnlyStrayErrors reports whether the cable's errors are so few that a good link might have them.
func (c *Case) OnlyStrayErrors() bool {
	var sum uint64
	for _, r := range c.RisingErrors() {
		if sum += r.By; r.Counter == record.LinkErrorRecoveries || r.Counter == record.LocalLinkIntegrityErrors {
			return false // each of these stands for a burst
		}
	}
	return sum < strayErrors && len(c.ErrorTraps()) == 0
}
