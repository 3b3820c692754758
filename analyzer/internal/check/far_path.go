package check

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// lane is what switches pick a queue and apply filters by.
type lane struct {
	vlan uint16
	dscp uint8
}

func laneOf(w *track.Wire) lane { return lane{w.VLAN, w.DSCP()} }

// arrival is the latest packet that the far capture has from one UDP source port.
type arrival struct {
	record.Moment
	port uint16
	lane lane // as it was sent
}

// arrivals says what still got across, and when last.
type arrivals struct {
	byPort map[uint16]arrival
	byLane map[lane]arrival
	latest arrival
	// deadPorts are those of the QPs that resend in vain while nothing from their port arrives.
	deadPorts []uint16
}

// lastArrivals gathers them once for all the connections between two hosts.
func (c *Crossing) lastArrivals() *arrivals {
	c.once.Do(func() {
		sentIn := map[uint16]lane{}
		c.eachSender(c.NearAt, func(side *track.Side) { sentIn[side.Wire.SrcPort] = laneOf(&side.Wire) })
		a := &c.arrivals
		a.byPort, a.byLane = map[uint16]arrival{}, map[lane]arrival{}
		c.eachSender(c.FarAt, func(side *track.Side) {
			l, sent := sentIn[side.Wire.SrcPort]
			if !sent {
				l = laneOf(&side.Wire)
			}
			got := arrival{side.Last, side.Wire.SrcPort, l}
			a.byPort[got.port], a.byLane[l], a.latest = a.byPort[got.port].or(got), a.byLane[l].or(got), a.latest.or(got)
		})
		c.eachSender(c.NearAt, func(side *track.Side) {
			if e := side.Requests.Trouble.Open; e != nil && e.Unanswered >= unansweredRounds &&
				c.before(a.byPort[side.Wire.SrcPort].Moment, e.Resend.Moment) {
				a.deadPorts = append(a.deadPorts, side.Wire.SrcPort)
			}
		})
		slices.Sort(a.deadPorts)
		a.deadPorts = slices.Compact(a.deadPorts)
	})
	return &c.arrivals
}

// or returns the later of two arrivals.
func (a arrival) or(b arrival) arrival {
	if b.Time > a.Time {
		return b
	}
	return a
}

func (c *Crossing) eachSender(at *track.Snapshot, visit func(*track.Side)) {
	for _, connection := range at.Connections {
		for _, r := range track.Roles {
			side := &connection.Sides[r]
			if side.Addr == c.Src && connection.Sides[r.Peer()].Addr == c.Dst && side.Wire.Fabric == packet.RoCEv2 {
				visit(side)
			}
		}
	}
}

// blocked explains packets that are known not to cross, from a moment of the
// capture near their sender on. The headline takes their sender and receiver.
func (s *silence) blocked(c *Crossing, wire *track.Wire, since record.Moment, headline string) *Finding {
	arrivals := c.lastArrivals()
	samePort, sameLane := arrivals.byPort[wire.SrcPort], arrivals.byLane[laneOf(wire)]
	if wire.Fabric == packet.RoCEv2 && c.after(sameLane.Moment, since) && !c.after(samePort.Moment, since) {
		return s.deadPath(c, wire, sameLane, samePort.Seen())
	}
	f := s.explain(PathBlocked, headline, c.Src, c.Dst)
	switch other := arrivals.latest; {
	case !c.after(other.Moment, since):
	case other.lane.dscp != wire.DSCP():
		f.citeFrame(other.Moment, "another QP", "arrives meanwhile; it was sent with DSCP %d, and these with %d", other.lane.dscp, wire.DSCP())
	case other.lane.vlan != wire.VLAN:
		f.citeFrame(other.Moment, "another QP", "arrives meanwhile; it was sent on VLAN %d, and these on %d", other.lane.vlan, wire.VLAN)
	default:
		f.citeFrame(samePort.Moment, "another QP", "arrives meanwhile from the same UDP port, so the path itself is alive")
	}
	if !s.onEthernet() {
		return f.next("trace the way from %v to %v with `ibtracert`, and check its ports with `ibqueryerrors`", c.Src, c.Dst)
	}
	return f.next("check the way from %v to %v: links, routes, firewalls on UDP port 4791, and the switches' drop counters", c.Src, c.Dst)
}
