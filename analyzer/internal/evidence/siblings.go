package evidence

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// siblingReach is how many QPs between two hosts are looked at, so that thousands of dead ones cost no more than a few.
const siblingReach = 256

// busyPackets is more than a QP sends that only sets up or keeps alive.
const busyPackets = 16

// vantage holds what the connections of one vantage point show together. Each part is made on demand.
type vantage struct {
	losses func() *Losses
	index  func() *index
}

func (j *Job) vantage(s *record.Snapshot) *vantage {
	v := j.vantages[s]
	if v == nil {
		v = &vantage{sync.OnceValue(func() *Losses { return lossesOf(s) }), sync.OnceValue(func() *index { return indexOf(s) })}
		j.vantages[s] = v
	}
	return v
}

// Trait is something that some QPs have and others lack, and that a switch or router can single out.
type Trait struct {
	Kind  TraitKind
	Value int
}

// TraitKind is a kind of trait.
type TraitKind uint8

// The kinds. The value of Subnets is 1 for packets that leave their subnet, and else 0.
const (
	DSCP TraitKind = iota
	VLAN
	Subnets
	SourcePort
)

func traitsOf(pair record.HostPair, w *record.Wire) [4]Trait {
	crosses := 0
	if !sameSubnet(pair) {
		crosses = 1
	}
	return [...]Trait{{DSCP, int(w.DSCP())}, {VLAN, int(w.VLAN)}, {Subnets, crosses}, {SourcePort, int(w.SrcPort)}}
}

// activity is the latest that some QPs did.
type activity struct {
	// sent is their latest packet, and progress the latest response that acknowledged a request.
	sent, progress record.Moment
	// dead counts those that retry in vain.
	dead      int
	delivered uint16
}

func (a activity) with(side *record.Side) activity {
	r := side.Requests
	a.sent, a.progress, a.delivered = record.Later(a.sent, side.Last), record.Later(a.progress, r.Progress), max(a.delivered, r.Delivered)
	if s := r.Anomalies.Open; s != nil && s.Unanswered >= unansweredRetries {
		a.dead++
	}
	return a
}

type pairTrait struct {
	pair record.HostPair // zero for all pairs
	Trait
}

type index struct {
	senders map[record.HostPair][]*record.Side
	byTrait map[pairTrait]activity
	// byHost is what each host receives and what it sends, together.
	byHost map[packet.Addr]activity
	// latest is, for each pair of hosts, the side whose requests made progress last.
	latest map[record.HostPair]*record.Side
}

func indexOf(s *record.Snapshot) *index {
	x := &index{senders: map[record.HostPair][]*record.Side{}, byTrait: map[pairTrait]activity{}, byHost: map[packet.Addr]activity{}, latest: map[record.HostPair]*record.Side{}}
	for _, c := range s.Connections {
		for _, r := range record.Roles {
			side, pair := &c.Sides[r], c.Pair(r)
			if side.Packets == 0 || c.Stream != nil {
				continue
			}
			x.senders[pair] = append(x.senders[pair], side)
			x.byHost[pair.Src], x.byHost[pair.Dst] = x.byHost[pair.Src].with(side), x.byHost[pair.Dst].with(side)
			if last := x.latest[pair]; last == nil || last.Requests.Progress.Before(side.Requests.Progress) {
				x.latest[pair] = side
			}
			for _, trait := range traitsOf(pair, &side.Wire) {
				key := pairTrait{pair, trait}
				if trait.Kind == Subnets {
					key.pair = record.HostPair{}
				}
				x.byTrait[key] = x.byTrait[key].with(side)
			}
		}
	}
	return x
}

func (v *vantage) senders(pair record.HostPair) []*record.Side { return v.index().senders[pair] }

func (v *vantage) host(addr packet.Addr) activity { return v.index().byHost[addr] }

// Senders returns the sides that send from the case's sender to its receiver.
func (c *Case) Senders() []*record.Side { return c.job.vantage(c.At).senders(c.Pair) }

// SingledOut returns a trait that several dead QPs share, and that none has whose requests still get through, while others do.
func (c *Case) SingledOut() (Trait, Fact) {
	if c.Topic != Silence || c.Wire().Fabric != packet.RoCEv2 || !c.Persists().Holds() {
		return Trait{}, Is(false)
	}
	x, since := c.job.vantage(c.At).index(), c.midway().Time
	traits := traitsOf(c.Pair, c.Wire())
	for _, trait := range traits[:SourcePort] {
		key, live := pairTrait{c.Pair, trait}, x.latest[c.Pair].Requests.Progress
		if trait.Kind == Subnets {
			// Each of the two must still work with another host, in its own subnet.
			key.pair, live = record.HostPair{}, x.byHost[c.Receiver()].progress
			if trait.Value == 0 || x.byHost[c.Sender()].progress.Time <= since {
				continue
			}
		}
		if alike := x.byTrait[key]; alike.dead > 1 && alike.progress.Time <= since && live.Time > since {
			return trait, shownBy(event(live, "another QP"))
		}
	}
	return Trait{}, Is(false)
}

// Survivor returns a QP between the same hosts whose requests still get through, or nil.
func (c *Case) Survivor() *record.Side {
	if side := c.job.vantage(c.At).index().latest[c.Pair]; side != nil && side.Requests.Progress.Time > c.midway().Time {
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
		own := c.job.vantage(c.At).index().byTrait[pairTrait{c.Pair, Trait{SourcePort, int(c.Wire().SrcPort)}}]
		return 0, All(c.HostAlive(), Is(own.progress.Time <= since.Time), Unsure(Elsewhere))
	}
	sent, got := c.job.vantage(p.AtSender.At), c.job.vantage(p.AtReceiver.At).index()
	arrives := func(port uint16) Fact {
		last := got.byTrait[pairTrait{pair, Trait{SourcePort, int(port)}}].sent
		return All(shownBy(event(last, "another QP")), Is(c.job.clocks.Time(last) > c.job.clocks.Time(since)))
	}
	if arrives(wire.SrcPort).Holds() {
		return 0, Is(false)
	}
	others := sent.senders(pair)
	for _, other := range others[:min(len(others), siblingReach)] {
		if w := &other.Wire; w.DSCP() == wire.DSCP() && w.VLAN == wire.VLAN && arrives(w.SrcPort).Holds() {
			return w.SrcPort, arrives(w.SrcPort)
		}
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
	key := pairTrait{c.Connection.Pair(sender), Trait{SourcePort, int(c.BlockedWire().SrcPort)}}
	return Proven(c.job.vantage(at).index().byTrait[key].sent.Seen(), Untried)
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
	x, senders := c.job.vantage(c.At).index(), c.Senders()
	for _, side := range senders[:min(len(senders), siblingReach)] {
		port := side.Wire.SrcPort
		if a := x.byTrait[pairTrait{c.Pair, Trait{SourcePort, int(port)}}]; a.dead > 0 && a.progress.Time <= c.midway().Time {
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
