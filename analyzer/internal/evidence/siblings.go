package evidence

import (
	"math/bits"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// siblingReach is how many QPs between two hosts are looked at, so that thousands of dead ones cost no more than a few.
const siblingReach = 256

// busyPackets is more than a QP sends that only sets up or keeps alive.
const busyPackets = 16

// Senders returns the sides that send from the case's sender to its receiver.
func (c *Case) Senders() []*record.Side { return c.siblings().senders }

func (c *Case) siblings() *siblings { return c.job.vantage(c.At).between(c.Pair) }

// SingledOut returns a trait that several dead QPs share, and that none has whose requests still get through, while others do.
func (c *Case) SingledOut() (Trait, Fact) {
	if c.Topic != Silence || c.Wire().Fabric != packet.RoCEv2 || !c.Persists().Holds() {
		return Trait{}, Is(false)
	}
	since := c.midway().Time
	allDead := func(a activity) bool { return a.dead > 1 && a.progress.Time <= since }
	if live := c.Survivor(); live != nil {
		traits := traitsOf(c.Wire())
		for _, trait := range traits[:SourcePort] {
			if allDead(c.siblings().having(trait)) {
				return trait, shownBy(event(live.Requests.Progress, "another QP"))
			}
		}
	}
	// Each of the two must still work with another host, in its own subnet.
	hosts := c.job.vantage(c.At).hosts()
	if live := hosts.each[c.Receiver()].progress; !sameSubnet(c.Pair) && allDead(hosts.routed) && min(live.Time, hosts.each[c.Sender()].progress.Time) > since {
		return Trait{Kind: Subnets}, shownBy(event(live, "another QP"))
	}
	return Trait{}, Is(false)
}

// Survivor returns a QP between the same hosts whose requests still get through, or nil.
func (c *Case) Survivor() *record.Side {
	if side := c.siblings().latest; side != nil && side.Requests.Progress.Time > c.midway().Time {
		return side
	}
	return nil
}

// midway is the first retry, or a later moment by which whatever hit this QP has hit its like too.
func (c *Case) midway() record.Moment {
	m := c.Stall.Retry.Moment
	m.Time += min(c.Stall.LastRetry.Time-m.Time, int64(SlowApplication)) / 2
	return m
}

// OtherPortsPass is whether packets of the same class, from another UDP source port, cross while none from the blocked side's port does.
// Switches choose among equal paths by that port.
func (c *Case) OtherPortsPass() (port uint16, f Fact) {
	sender, _ := c.Blocked()
	wire, p, since := c.BlockedWire(), c.pathOf(sender), c.midway()
	if _, class := c.SingledOut(); wire.Fabric != packet.RoCEv2 || class.Holds() {
		return 0, Is(false)
	}
	pair := c.Connection.Pair(sender)
	if p.Leg == nil {
		own := c.siblings().onPort(c.Wire().SrcPort)
		return 0, All(c.HostAlive(), Is(own.progress.Time <= since.Time), Unsure(Elsewhere))
	}
	sent, got := c.job.vantage(p.AtSender.At).between(pair), c.job.vantage(p.AtReceiver.At).between(pair)
	arrives := func(port uint16) Fact {
		last := got.onPort(port).sent
		return All(shownBy(event(last, "another QP")), Is(c.job.clocks.Time(last) > c.job.clocks.Time(since)))
	}
	if arrives(wire.SrcPort).Holds() {
		return 0, Is(false)
	}
	if other := sent.lastToArrive(wire, got); other != nil && arrives(other.SrcPort).Holds() {
		return other.SrcPort, arrives(other.SrcPort)
	}
	return 0, Is(false)
}

// PortSeenThere is whether the capture at the blocked packets' receiver has ever shown their UDP port. If not, they may arrive on a link that it does not cover.
func (c *Case) PortSeenThere() Fact {
	sender, _ := c.Blocked()
	at := c.pathOf(sender).AtReceiver.At
	if at == nil {
		return Unsure(Elsewhere)
	}
	return Proven(c.job.vantage(at).between(c.Connection.Pair(sender)).onPort(c.BlockedWire().SrcPort).sent.Seen(), Untried)
}

// PeerSinglesOut is whether the receiver is the likelier end to look at: it is alive, or the sender still gets through to others.
func (c *Case) PeerSinglesOut() bool {
	return c.HostAlive().Holds() || c.ReachableByIP().Holds() || c.job.vantage(c.At).host(c.Sender()).progress.Time > c.midway().Time
}

// CommonOutage is whether every QP between the two hosts, and several, waited through the same time.
func (c *Case) CommonOutage() (qps int, f Fact) {
	s, senders := c.Stall, c.Senders()
	for _, side := range senders[:min(len(senders), siblingReach)] {
		other := side.Requests.Anomalies.Ended[record.Timeout].Worst
		switch {
		case side.Requests.Packets == 0:
		case other == nil || other.End < s.Start || other.Start > s.End:
			return 0, Is(false)
		default:
			qps++
		}
	}
	return qps, Is(qps > 1 && s.Cost() >= Noticeable)
}

// Announced returns the ARP or ND message by which the receiver claimed its address during the wait.
func (c *Case) Announced() record.Event {
	if claimed := c.At.Neighbors[c.Receiver()].Claimed; claimed.Time > c.Stall.Start && claimed.Time <= c.Stall.End {
		return event(claimed, "ARP or ND")
	}
	return record.Event{}
}

// LossFollowsClass is whether the QPs that lose packets are those of one DSCP, while QPs of another lose none.
func (c *Case) LossFollowsClass() (dscp uint8, f Fact) {
	var lossy, clean uint64 // a bit for each DSCP
	for _, side := range c.Senders() {
		ended := &side.Requests.Anomalies.Ended
		switch bit := uint64(1) << side.Wire.DSCP(); {
		case side.Wire.Fabric != packet.RoCEv2 || side.Requests.Packets == 0:
		case ended[record.SequenceError].Count > 0:
			lossy, f = lossy|bit, shownBy(ended[record.SequenceError].First.Signal)
		case ended[record.Timeout].Count > 0:
			lossy, f = lossy|bit, shownBy(ended[record.Timeout].First.Retry)
		default:
			clean |= bit
		}
	}
	return uint8(bits.TrailingZeros64(lossy)), All(f, Is(bits.OnesCount64(lossy) == 1 && clean != 0 && clean&lossy == 0))
}

// BlockedWire is how the blocked packets are addressed.
func (c *Case) BlockedWire() *record.Wire {
	if sender, _ := c.Blocked(); sender != c.Role {
		if there := c.path().AtReceiver; there.Connection != nil {
			return &there.Sides[sender].Wire
		}
		return &c.Peer().Wire
	}
	return c.Wire()
}

// DeadPorts returns some of the UDP source ports whose QPs retry in vain, and on which none gets through.
func (c *Case) DeadPorts() (ports []uint16) {
	all := c.siblings()
	for _, side := range all.senders[:min(len(all.senders), siblingReach)] {
		port := side.Wire.SrcPort
		if a := all.onPort(port); a.dead > 0 && a.progress.Time <= c.midway().Time {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// SharedSourcePort counts the QPs that send data from the sender to the receiver, and returns one, if all use one UDP source port.
func (c *Case) SharedSourcePort() (one *record.Side, qps int) {
	for _, side := range c.Senders() {
		switch {
		case side.Requests.Packets < busyPackets || side.Wire.Fabric != packet.RoCEv2:
		case one != nil && one.Wire.SrcPort != side.Wire.SrcPort:
			return nil, 0
		default:
			one, qps = side, qps+1
		}
	}
	return one, qps
}
