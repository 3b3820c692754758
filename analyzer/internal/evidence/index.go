package evidence

import (
	"iter"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// vantage holds what the connections of one vantage point show together. Each part is made
// on demand and once, so that thousands of dead QPs cost no more each than a few.
type vantage struct {
	losses func() *Losses
	pairs  func() map[record.HostPair]*siblings
	hosts  func() *hostActivity
}

func (j *Job) vantage(s *record.Snapshot) *vantage {
	v := j.vantages[s]
	if v == nil {
		v = &vantage{
			losses: sync.OnceValue(func() *Losses { return lossesOf(s) }),
			pairs:  sync.OnceValue(func() map[record.HostPair]*siblings { return siblingsOf(s) }),
			hosts:  sync.OnceValue(func() *hostActivity { return hostActivityOf(s) }),
		}
		j.vantages[s] = v
	}
	return v
}

func (v *vantage) between(pair record.HostPair) *siblings {
	if found := v.pairs()[pair]; found != nil {
		return found
	}
	return new(siblings)
}

func (v *vantage) host(addr packet.Addr) activity { return v.hosts().each[addr] }

// sendersOf yields the QPs that sent anything.
func sendersOf(s *record.Snapshot) iter.Seq2[record.HostPair, *record.Side] {
	return func(yield func(record.HostPair, *record.Side) bool) {
		for _, c := range s.Connections {
			for _, r := range record.Roles {
				if c.Sides[r].Packets > 0 && c.Stream == nil && !yield(c.Pair(r), &c.Sides[r]) {
					return
				}
			}
		}
	}
}

// Trait is something that some QPs have and others lack, and that a switch or router can single out.
type Trait struct {
	Kind  TraitKind
	Value int
}

// TraitKind is a kind of trait.
type TraitKind uint8

// The kinds. Subnets is that of packets which leave their subnet, and has no value.
const (
	DSCP TraitKind = iota
	VLAN
	SourcePort
	Subnets
)

func traitsOf(w *record.Wire) [3]Trait {
	return [...]Trait{{DSCP, int(w.DSCP())}, {VLAN, int(w.VLAN)}, {SourcePort, int(w.SrcPort)}}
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

type hostActivity struct {
	// each is what a host receives and what it sends, together.
	each map[packet.Addr]activity
	// routed is all that goes from one subnet to another.
	routed activity
}

func hostActivityOf(s *record.Snapshot) *hostActivity {
	h := &hostActivity{each: map[packet.Addr]activity{}}
	for pair, side := range sendersOf(s) {
		h.each[pair.Src], h.each[pair.Dst] = h.each[pair.Src].with(side), h.each[pair.Dst].with(side)
		if !sameSubnet(pair) {
			h.routed = h.routed.with(side)
		}
	}
	return h
}

// siblings are the QPs that send from one host to another.
type siblings struct {
	senders []*record.Side
	// latest is the one whose requests made progress last.
	latest  *record.Side
	byTrait map[Trait]activity
	arrived map[classThere]*record.Wire
}

// classThere is a class of packets, and the same hosts' QPs at another vantage point.
type classThere struct {
	dscp  uint8
	vlan  uint16
	there *siblings
}

func siblingsOf(s *record.Snapshot) map[record.HostPair]*siblings {
	pairs := make(map[record.HostPair]*siblings, len(s.Pairs))
	for pair, side := range sendersOf(s) {
		all := pairs[pair]
		if all == nil {
			all = &siblings{latest: side}
			pairs[pair] = all
		}
		if all.senders = append(all.senders, side); all.latest.Requests.Progress.Before(side.Requests.Progress) {
			all.latest = side
		}
	}
	return pairs
}

func (s *siblings) having(trait Trait) activity {
	if s.byTrait == nil {
		s.byTrait = map[Trait]activity{}
		for _, side := range s.senders {
			for _, t := range traitsOf(&side.Wire) {
				s.byTrait[t] = s.byTrait[t].with(side)
			}
		}
	}
	return s.byTrait[trait]
}

func (s *siblings) onPort(port uint16) activity { return s.having(Trait{SourcePort, int(port)}) }

// lastToArrive returns, of the QPs in the same class as like, one on the UDP port that another vantage point saw last, or nil.
func (s *siblings) lastToArrive(like *record.Wire, there *siblings) *record.Wire {
	key := classThere{like.DSCP(), like.VLAN, there}
	last, known := s.arrived[key]
	if known {
		return last
	}
	for _, side := range s.senders {
		if w := &side.Wire; w.DSCP() == key.dscp && w.VLAN == key.vlan && (last == nil || there.onPort(last.SrcPort).sent.Before(there.onPort(w.SrcPort).sent)) {
			last = w
		}
	}
	if s.arrived == nil {
		s.arrived = map[classThere]*record.Wire{}
	}
	s.arrived[key] = last
	return last
}
