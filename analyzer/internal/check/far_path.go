package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// lane is what switches pick a queue and apply filters by.
type lane struct {
	vlan uint16
	dscp uint8
}

func laneOf(w *track.Wire) lane { return lane{w.VLAN, w.DSCP()} }

// arrival is the latest packet that the far capture has from one UDP source port.
type arrival struct {
	track.Moment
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
			if e := side.Requests.Trouble.Open; e != nil && e.Unanswered >= unansweredRounds && c.before(a.byPort[side.Wire.SrcPort].Moment, e.Resend.Moment) {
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
func (s *silence) blocked(c *Crossing, wire *track.Wire, since track.Moment, headline string) *Finding {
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

func (s *silence) deadPath(c *Crossing, wire *track.Wire, other arrival, seenBefore bool) *Finding {
	f := s.explain(ECMPPathDead, "packets from %v to %v with UDP source port %d do not arrive, while those from other ports do", c.Src, c.Dst, wire.SrcPort)
	f.variant = fmt.Sprint(c.Src, c.Dst)
	f.citeFrame(other.Moment, "another QP", "arrives meanwhile, from port %d", other.port)
	if dead := c.lastArrivals().deadPorts; len(dead) > 1 {
		const maxListed = 8
		var ports []string
		for _, port := range dead[:min(len(dead), maxListed)] {
			ports = append(ports, strconv.Itoa(int(port)))
		}
		if len(dead) > maxListed {
			ports = append(ports, words.Number(len(dead)-maxListed)+" more")
		}
		f.note("the source ports that do not get through are %s", words.List(ports))
	}
	if !seenBefore {
		f.likely().suspect(CaptureLoss, "they arrive on a link that is not captured", "no packet from this port ever shows near %v, as with one leg of a bond", c.Dst)
	}
	f.next("on %v, `traceroute -U --sport=%d -p 4791 %v` follows the same path, and stops at the dead hop", c.Src, wire.SrcPort, c.Dst)
	return f.next("until it is repaired, reconnecting picks another source port, and so perhaps another path")
}
