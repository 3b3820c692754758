package record

import (
	"net/netip"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Port is a port of a node.
type Port struct {
	Node   *Node
	Number uint8
	// A switch has these at port 0 only; see Addressed. They stay when another port takes them.
	LMC            uint8
	LID            ib.LID
	CapabilityMask uint32
	GUID           ib.GUID
	IPs            []netip.Addr

	// Links are the cables that it has been seen on, the latest last. Several mean
	// that it was plugged elsewhere, or that two nodes have its node's GUID.
	Links []*Link
	// History has an entry for each change of PortInfo, and Errors for each change of
	// PortCounters. When either is full, the oldest entry but the first makes room.
	History []Reading[PortStatus]
	Errors  []Reading[PortErrors]
	// Downs counts the times that it was seen to have lost its link.
	Downs int
	// FDR10 is set if what PortInfo calls QDR is Mellanox's FDR10.
	FDR10 bool
	// Sent counts the directed-route requests that left by it.
	Sent MADTraffic
}

// Reading is a value, and the run of answers that gave it. It changed at some
// time between the previous reading's Last and this one's First.
type Reading[T comparable] struct {
	Value T
	Copies
}

// PortStatus is what PortInfo says of a port's link.
type PortStatus struct {
	State    mad.PortState
	Physical mad.PhysicalState
	// Active and MTU are zero while the port is down. Port 0 of a switch has no cable, and its rates mean nothing.
	Active, Enabled, Supported LinkRate
	MTU                        ib.MTU
	// The rest is set only where the port has a LID.
	LID, MasterSMLID ib.LID
	MKeyViolations   uint16
}

// FellFrom reports whether the port has lost its link since an earlier reading. One
// that is back at once is never seen Down, but waits in Init for the manager.
func (s PortStatus) FellFrom(was PortStatus) bool {
	return s.State == mad.PortDown && was.State > mad.PortDown || s.State == mad.PortInitializing && was.State == mad.PortActive
}

// LinkRate is a width and a speed, or sets of them. Extended supersedes Speed unless it is 0.
type LinkRate struct {
	Width    mad.LinkWidth
	Speed    mad.LinkSpeed
	Extended mad.LinkSpeedExt
}

// PortErrors are a port's error counters. Each stops at its largest value, and anyone may clear it.
type PortErrors [portCounters]uint16

// PortCounter is an index of PortErrors.
type PortCounter uint8

// The counters, as PortCounters has them.
const (
	SymbolErrors PortCounter = iota
	LinkErrorRecoveries
	LinkDowned
	RcvErrors
	RcvRemotePhysicalErrors
	RcvSwitchRelayErrors
	XmitDiscards
	XmitConstraintErrors
	RcvConstraintErrors
	LocalLinkIntegrityErrors
	ExcessiveBufferOverruns
	VL15Dropped
	portCounters
)

// Link is a cable.
type Link struct {
	// Ends has first the end from which it was discovered.
	Ends [2]*Port
	// Identified holds the NodeInfo responses in which one end answered across it.
	Identified Copies
	// Carried is the latest response to a directed route that crossed it.
	Carried Moment
}

// Addressed returns the port that holds p's LID and GUID.
func (p *Port) Addressed() *Port {
	if zero := p.Node.Port(0); zero != nil {
		return zero
	}
	return p
}

// Link returns the port's latest cable.
func (p *Port) Link() *Link {
	if p == nil || len(p.Links) == 0 {
		return nil
	}
	return p.Links[len(p.Links)-1]
}

// Peer returns the other end of the port's latest cable.
func (p *Port) Peer() *Port {
	if l := p.Link(); l != nil {
		return l.Other(p)
	}
	return nil
}

// Status returns the latest reading, which is zero if there is none.
func (p *Port) Status() (latest Reading[PortStatus]) {
	if len(p.History) > 0 {
		latest = p.History[len(p.History)-1]
	}
	return latest
}

// StatusAt returns the latest reading that began before a moment, which is zero if there is none.
func (p *Port) StatusAt(at Moment) Reading[PortStatus] {
	for _, r := range slices.Backward(p.History) {
		if r.First.Before(at) {
			return r
		}
	}
	return Reading[PortStatus]{}
}

// StartsDown reports whether the port read Down at first, and then came up.
func (p *Port) StartsDown() bool {
	return p.LastUp().Count > 0 && p.History[0].Value.State == mad.PortDown
}

// Falls returns the readings that show it to have lost its link. A first reading of Down is one if it was up later.
func (p *Port) Falls() (falls []Reading[PortStatus]) {
	for i, r := range p.History {
		if i > 0 && r.Value.FellFrom(p.History[i-1].Value) || i == 0 && p.StartsDown() {
			falls = append(falls, r)
		}
	}
	return falls
}

// FellBetween reports whether it was seen to have lost its link between two moments.
func (p *Port) FellBetween(from, to Moment) bool {
	return p != nil && slices.ContainsFunc(p.Falls(), func(r Reading[PortStatus]) bool { return from.Before(r.First) && r.First.Before(to) })
}

// Rise returns by how much a counter was seen to grow, and the answers on either
// side of its growth. A fall, which is a clearing, counts for nothing.
func (p *Port) Rise(c PortCounter) (rise uint64, from, to Moment) {
	for i := 1; i < len(p.Errors); i++ {
		if before, after := &p.Errors[i-1], &p.Errors[i]; after.Value[c] > before.Value[c] {
			from.KeepFirst(before.Last)
			rise, to = rise+uint64(after.Value[c]-before.Value[c]), after.First
		}
	}
	return rise, from, to
}

// Other returns the end that p is not.
func (l *Link) Other(p *Port) *Port {
	if l.Ends[0] == p {
		return l.Ends[1]
	}
	return l.Ends[0]
}

// Latest reports whether neither end has been seen on another cable since.
func (l *Link) Latest() bool { return l.Ends[0].Link() == l && l.Ends[1].Link() == l }

// DownSince returns when an end began to read Down, unless anything later shows the
// link up. A node that was unplugged cannot be asked, so its own end still reads Active.
func (l *Link) DownSince() Moment {
	for i, end := range l.Ends {
		this, other := end.Status(), l.Ends[1-i].Status()
		refuted := this.Last.Before(l.Carried) || other.Value.State > mad.PortDown && this.Last.Before(other.Last)
		if this.Value.State == mad.PortDown && !refuted {
			return this.First
		}
	}
	return Moment{}
}

// Traffic counts the directed-route requests that were sent into the cable at either end.
func (l *Link) Traffic() MADTraffic {
	both := l.Ends[0].Sent
	both.Merge(l.Ends[1].Sent)
	return both
}
