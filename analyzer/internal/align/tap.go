package align

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// maxTapOffset is how far apart the clocks of a tap's two ports may be, unless the user says that it is a tap.
const maxTapOffset = int64(time.Second)

// turn ties a packet to the other direction. A packet that answers a number
// comes after the one that asks it. 0 is neither.
type turn struct{ asks, answers uint32 }

func turnOf(id *identity, p *packet.Packet) (t turn) {
	const isPSN = 1 << 24
	switch id.class {
	case classRequest:
		t.asks = isPSN | id.seq
	case classResponse, classAck, classNAK:
		if id.class != classNAK || p.Syndrome != bth.NAKSequence { // which names a packet that is yet to come
			t.answers = isPSN | id.seq
		}
	case classMAD:
		t = turnOfMAD(p.Payload)
	case classSegment, classBareTCP:
		if t.answers = p.TCP.Ack; id.class == classSegment {
			t.asks = p.TCP.Seq + max(p.PayloadLen, 1)
		}
	case classBackground:
		if n, ok := p.Neighbor(); ok && n.Reply {
			t.answers = 1
		} else if ok {
			t.asks = 1
		}
	}
	return t
}

func turnOfMAD(header []byte) turn {
	const (
		response                = 0x80
		req, mra, rej, rep, rtu = 0x10, 0x11, 0x12, 0x13, 0x14
		dreq, drep              = 0x15, 0x16
	)
	step := func(n uint64) uint32 { return uint32(mix(binary.BigEndian.Uint64(header[8:]), n)) }
	if header[1] != madClassCM {
		if header[3]&response != 0 {
			return turn{answers: step(0)}
		}
		return turn{asks: step(0)}
	}
	switch binary.BigEndian.Uint16(header[16:]) {
	case req:
		return turn{asks: step(req)}
	case mra, rej:
		return turn{answers: step(req)}
	case rep:
		return turn{answers: step(req), asks: step(rep)}
	case rtu:
		return turn{answers: step(rep)}
	case dreq:
		return turn{asks: step(dreq)}
	case drep:
		return turn{answers: step(dreq)}
	}
	return turn{}
}

// joinTaps makes one vantage point of each two that are the directions of one link.
func joinTaps(parts []Parts, sketches []*Sketch, assumed bool) (joinedParts []Parts, joined []*Sketch) {
	holders := map[uint64][]int{}
	for i, s := range sketches {
		if s.isOneWay() {
			for k := range s.directions {
				holders[s.directions[k].key] = append(holders[s.directions[k].key], i)
			}
		}
	}
	taken := make([]bool, len(sketches))
	for i, s := range sketches {
		if taken[i] {
			continue
		}
		taken[i] = true
		others := s.opposites(sketches, holders)
		if assumed && len(sketches) == 2 {
			others = []int{1}
		}
		p := parts[i]
		for _, k := range others {
			if taken[k] {
				continue
			}
			if ahead, isTap := tapOffset(s, sketches[k]); isTap || assumed && !s.Alone && !sketches[k].Alone {
				p = Parts{Files: slices.Concat(p.Files, parts[k].Files), Opposite: parts[k].Files, Ahead: time.Duration(ahead)}
				s, taken[k] = merge([]*Sketch{s, sketches[k]}, []int64{0, -ahead}), true
				break
			}
		}
		joinedParts, joined = append(joinedParts, p), append(joined, s)
	}
	return joinedParts, joined
}

// opposites returns the few sketches that hold a way back for one of s's directions, and span most nearly the same time.
func (s *Sketch) opposites(sketches []*Sketch, holders map[uint64][]int) (others []int) {
	const few = 4
	if !s.isOneWay() {
		return nil
	}
	for i := range s.directions {
		others = append(others, holders[s.directions[i].reverseKey()]...)
	}
	slices.Sort(others)
	others = slices.Compact(others)
	misfit := func(k int) int64 { return abs(sketches[k].first-s.first) + abs(sketches[k].last-s.last) }
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(misfit(a), misfit(b)) })
	return others[:min(len(others), few)]
}

// isOneWay reports whether no two hosts' traffic is there in both directions.
func (s *Sketch) isOneWay() bool {
	return !slices.ContainsFunc(s.directions, func(d direction) bool {
		return d.hasTraffic() && d.src != d.dst && s.direction(d.reverseKey()).hasTraffic()
	})
}

// tapOffset reports whether two sketches are the directions of one link. In any case it returns how far b's
// clock is ahead: by the least that lets answers follow what they answer.
func tapOffset(a, b *Sketch) (ahead int64, isTap bool) {
	there, back := lagsOf(a, b), lagsOf(b, a)
	most, least := there.shortest(), -back.shortest()
	// The fastest answer took some time too.
	const margin = time.Microsecond
	switch {
	case most < least: // no offset fits, so some answers were to other packets
	case most < 0:
		ahead = max(most-int64(margin), least)
	case least > 0:
		ahead = min(least+int64(margin), most)
	}
	same := slices.ContainsFunc(a.directions, func(d direction) bool {
		other := b.direction(d.key)
		return d.src != d.dst && (d.hasTraffic() && other.hasTraffic() || sharePrints(a, b, &d, other))
	})
	together := max(a.first, b.first)-min(a.last, b.last) <= maxTapOffset && abs(ahead) <= maxTapOffset
	// Two ends of a dead link each hold one direction too, but neither answers the other.
	return ahead, together && !same && (there.answered || back.answered) && (a.hasTraffic() || b.hasTraffic()) &&
		a.isOneWay() && b.isOneWay() && !a.Alone && !b.Alone
}

// takeTurns reports whether two files that follow each other are a tap's, and not parts that happen to end where the turn does.
func takeTurns(a, b *Sketch) bool {
	bothWays := func(s *Sketch) bool {
		return slices.ContainsFunc(s.directions, func(d direction) bool { return s.direction(d.reverseKey()).packets > 0 })
	}
	if bothWays(a) || bothWays(b) {
		return false
	}
	_, isTap := tapOffset(a, b)
	return isTap
}

func sharePrints(a, b *Sketch, da, db *direction) (shared bool) {
	eachPrint(a, b, da, db, func(inA, inB []entry) { shared = shared || len(inA) > 0 && len(inB) > 0 })
	return shared
}

// lags is how long after one sketch's packets another has their answers.
type lags struct {
	times    []int64
	answered bool
	// sampled is set if a packet that seems to be the only one with its number may not be.
	sampled bool
}

func lagsOf(asking, answering *Sketch) (l lags) {
	type exchange struct {
		asks, answers int
		lag           int64
	}
	for i := range asking.directions {
		out := &asking.directions[i]
		back := answering.direction(out.reverseKey())
		if len(back.entries) == 0 {
			continue
		}
		l.sampled = l.sampled || max(out.level, back.level) > 0
		exchanges := map[uint32]exchange{}
		for _, e := range out.entries {
			if r := asking.at(e); r.asks != 0 {
				exchanges[r.asks] = exchange{asks: exchanges[r.asks].asks + 1, lag: -r.time}
			}
		}
		for _, e := range back.entries {
			r := answering.at(e)
			x, asked := exchanges[r.answers]
			// An ACK answers something, even if its PSN is wrong or the sample lacks the request.
			l.answered = l.answered || asked || out.connected > 0 && (r.class == classAck || r.class == classNAK || r.class == classResponse)
			if asked && r.class != classBackground {
				exchanges[r.answers] = exchange{x.asks, x.answers + 1, x.lag + r.time}
			}
		}
		for _, x := range exchanges {
			if x.asks == 1 && x.answers == 1 {
				l.times = append(l.times, x.lag)
			}
		}
	}
	return l
}

// shortest returns the least lag but for a few, which may pair the packets of two QPs that use the same PSNs.
func (l lags) shortest() int64 {
	switch {
	case len(l.times) == 0:
		return math.MaxInt64
	case l.sampled:
		return quantile(l.times, 0.5)
	}
	return quantile(l.times, 0.02)
}
