package align

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Flows is what tracking knows and a sketch does not.
type Flows interface {
	// Partner returns the QP to which dst answers what src sends to qp.
	Partner(src, dst packet.Addr, qp ib.QPN) (ib.QPN, bool)
	// IsIWARP reports whether a TCP connection carries RDMA.
	IsIWARP(src, dst packet.Addr, srcPort, dstPort uint16) bool
}

// Leg is one direction between two hosts, as two vantage points saw it.
type Leg struct {
	Src, Dst packet.Addr
	// Near and Far are the vantage points nearest the sender and the receiver.
	Near, Far int
	// Sided is set if timing, hop limits or the captures themselves say which is
	// which. Otherwise Near is merely the one that saw more.
	Sided bool
	// Clock is Far's, with Near's as its reference.
	Clock Clock
	Figures

	near, far *Sketch
	// sent and got are the leg's direction in Near and in Far, and returned the opposite one in Far.
	sent, got, returned *direction
	from, to            int64 // the stretch in which the clocks were compared, on Near's
	// typical and slowest are delays from Near to Far.
	typical, slowest int64
	// nearGap spans the packets that only Far has, on Near's clock.
	nearGap  span
	files    [2][]int // of Near and Far
	outcomes []outcome
	flows    map[uint32]*FlowFigures // those to which something happened
}

// Figures count the RDMA packets of a leg. Sent is the sum of Arrived, Lost, NotCaptured and Unknown.
type Figures struct {
	Sent, Arrived, Lost, NotCaptured, Unknown uint64
	// MissedByNear are those of NotCaptured that Far has. Far missed the rest.
	MissedByNear uint64
	// NearOverran and FarOverran are set if that capture missed several packets, all in one stretch.
	NearOverran, FarOverran bool
	// Reordered and Damaged are among those that arrived.
	Reordered, Damaged uint64
	// Estimated is set if the counts are scaled up from a sample.
	Estimated bool
	// DelayVariation is how much longer than the fastest packet 99 in 100 took at most.
	DelayVariation time.Duration
	Rewrites       []Rewrite
}

// FlowFigures count what went wrong with the packets to one QP.
type FlowFigures struct {
	Lost, Overtaken, Damaged     uint64
	FirstOvertaken, FirstDamaged Journey
}

// Flow returns the figures of the packets to a QP.
func (l *Leg) Flow(qp ib.QPN) FlowFigures { return l.figuresOf(uint32(qp)) }

// Stream returns the figures of a TCP connection's packets.
func (l *Leg) Stream(srcPort, dstPort uint16) FlowFigures {
	return l.figuresOf(uint32(srcPort)<<16 | uint32(dstPort))
}

func (l *Leg) figuresOf(flow uint32) FlowFigures {
	if f := l.flows[flow]; f != nil {
		return *f
	}
	return FlowFigures{}
}

// Legs is every direction that two vantage points saw.
type Legs struct {
	// All is in order of group, sender and receiver.
	All   []*Leg
	index map[legKey]*Leg
}

type legKey struct {
	group int
	key   uint64
}

// Find returns the leg from src to dst in a group of vantage points, or nil.
func (l *Legs) Find(group int, src, dst packet.Addr) *Leg {
	return l.index[legKey{group, keyOf(src, dst)}]
}

// Compare follows the packets between each two hosts from one vantage point to the other.
func (l *Layout) Compare(flows Flows) *Legs {
	legs := &Legs{index: map[legKey]*Leg{}}
	for _, pair := range l.hostPairs() {
		near, far, sided := l.ends(pair)
		if near == far {
			continue
		}
		for _, leg := range []*Leg{l.newLeg(pair.low, pair.high, near, far), l.newLeg(pair.high, pair.low, far, near)} {
			leg.Sided = sided
			leg.follow(flows)
			legs.All = append(legs.All, leg)
			legs.index[legKey{pair.group, keyOf(leg.Src, leg.Dst)}] = leg
		}
	}
	slices.SortFunc(legs.All, func(a, b *Leg) int {
		return cmp.Or(cmp.Compare(l.graph.root[a.Near], l.graph.root[b.Near]), compareAddrs(a.Src, b.Src), compareAddrs(a.Dst, b.Dst))
	})
	return legs
}

func compareAddrs(a, b packet.Addr) int {
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
}

// hostPair is two hosts, and the vantage points of one group that saw anything pass between them.
type hostPair struct {
	group      int
	low, high  packet.Addr
	vantages   []int
	hasTraffic bool
}

func (l *Layout) hostPairs() []*hostPair {
	var pairs []*hostPair
	index := map[legKey]*hostPair{}
	for v, s := range l.graph.sketches {
		if len(l.graph.linksOf[v]) == 0 {
			continue
		}
		for i := range s.directions {
			d := &s.directions[i]
			low, high := d.src, d.dst
			if high.Less(low) {
				low, high = high, low
			}
			key := legKey{l.graph.root[v], keyOf(low, high)}
			pair := index[key]
			if pair == nil {
				pair = &hostPair{group: key.group, low: low, high: high}
				index[key], pairs = pair, append(pairs, pair)
			}
			if n := len(pair.vantages); n == 0 || pair.vantages[n-1] != v {
				pair.vantages = append(pair.vantages, v)
			}
			pair.hasTraffic = pair.hasTraffic || d.hasTraffic()
		}
	}
	return slices.DeleteFunc(pairs, func(p *hostPair) bool { return !p.hasTraffic || p.low == p.high })
}

// ends returns the vantage points nearest the pair's low and high host. They
// are equal if it was not seen from two places.
func (l *Layout) ends(pair *hostPair) (low, high int, sided bool) {
	g := l.graph
	there, back := keyOf(pair.low, pair.high), keyOf(pair.high, pair.low)
	// A broadcast ARP request reaches captures that are on neither host's path.
	vantages := slices.DeleteFunc(slices.Clone(pair.vantages), func(v int) bool {
		s := g.sketches[v]
		return !s.direction(there).hasTraffic() && !s.direction(back).hasTraffic() &&
			(s.direction(there).packets == 0 || s.direction(back).packets == 0)
	})
	surplus := func(v int) int64 {
		return int64(g.sketches[v].direction(there).packets) - int64(g.sketches[v].direction(back).packets)
	}
	order := func(a, b int) int {
		if side := g.upstream(b, a, pair.low, pair.high); side != 0 {
			return side
		}
		return cmp.Or(cmp.Compare(surplus(b), surplus(a)),
			cmp.Compare(g.sketches[a].last-g.sketches[a].first, g.sketches[b].last-g.sketches[b].first), cmp.Compare(a, b))
	}
	if len(vantages) < 2 {
		return 0, 0, false
	}
	low, high = slices.MinFunc(vantages, order), vantages[0]
	if len(vantages) > 2 {
		high = slices.MaxFunc(vantages, order)
	} else if high == low {
		high = vantages[1]
	}
	if link := g.between(low, high); low == high || link != nil && link.samePlace {
		return low, low, false
	}
	return low, high, g.upstream(low, high, pair.low, pair.high) > 0
}

func (l *Layout) newLeg(src, dst packet.Addr, near, far int) *Leg {
	g := l.graph
	leg := &Leg{Src: src, Dst: dst, Near: near, Far: far, near: g.sketches[near], far: g.sketches[far]}
	key := keyOf(src, dst)
	leg.sent, leg.got, leg.returned = leg.near.direction(key), leg.far.direction(key), leg.far.direction(keyOf(dst, src))
	leg.files = [2][]int{l.Vantages[near].Files, l.Vantages[far].Files}
	leg.Clock, _ = g.clockBetween(near, far)
	leg.from = leg.Clock.ToReference(leg.Clock.Epoch)
	leg.to = leg.from
	if link := g.between(near, far); link != nil {
		leg.from, leg.to = link.from, link.to
		if link.b == far {
			leg.from, leg.to = link.clock.ToReference(link.from), link.clock.ToReference(link.to)
		}
	}
	return leg
}

// Slack is how far from t, on Near's clock, Far may have seen a packet that passed Near at t.
func (l *Leg) Slack(t int64) time.Duration {
	beyond := max(l.from-t, t-l.to, 0)
	return l.Clock.Uncertainty + time.Duration(l.slowest) + time.Duration(unknownDrift*float64(beyond))
}

// Covers reports whether Far was capturing when a packet that passed Near at t would have come by.
func (l *Leg) Covers(t int64) bool {
	slack := int64(l.Slack(t))
	return within(t, l.Clock.ToReference(l.far.first)+int64(l.Clock.Uncertainty), l.Clock.ToReference(l.far.last)-slack)
}

// FarSpan returns the times of Far's first and last packets, on Near's clock.
func (l *Leg) FarSpan() (start, end int64) {
	return l.Clock.ToReference(l.far.first), l.Clock.ToReference(l.far.last)
}

// SeesReceiver reports whether Far holds a packet of any kind from Dst to Src.
func (l *Leg) SeesReceiver() bool { return l.returned.packets > 0 }

// Sight is the kinds of packet that a capture is known to show.
type Sight struct {
	// RDMA and TCP are set if it holds such packets of the direction, and none too short to recognise.
	RDMA, TCP bool
	// Connected is set if it holds more than datagrams, to or from any host.
	// Some adapters hand the sniffer their management packets and nothing else.
	Connected bool
}

// FarSight says what Far is known to show of the leg.
func (l *Leg) FarSight() Sight {
	d := l.got
	return Sight{
		RDMA:      d.rdma > 0 && d.cut == 0,
		TCP:       d.tcp > 0,
		Connected: l.far.connected,
	}
}
