package align

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// absence judges the packets that the far capture lacks. A sniffer misses
// packets too, so absence alone proves nothing: what the hosts did next decides.
type absence struct {
	leg   *Leg
	flows Flows
	sight Sight
	// answers holds the positive answers that either capture saw, by QP, in order of time.
	answers map[uint32][]answer
}

type answer struct {
	time int64 // on Near's clock
	psn  ib.PSN
}

// attempt names what a packet tries to deliver.
type attempt struct {
	flow, seq uint32
	class     class
}

func (l *Leg) judgeAbsent(flows Flows) {
	tries := map[attempt][]int32{}
	for _, o := range l.outcomes {
		if o.fate == Unknown {
			tries[l.attemptOf(o)] = nil
		}
	}
	if len(tries) == 0 {
		return
	}
	lastArrival := map[uint32]int32{}
	for i, o := range l.outcomes {
		key := l.attemptOf(o)
		if earlier, wanted := tries[key]; wanted {
			tries[key] = append(earlier, int32(i))
		}
		if o.fate == Arrived {
			lastArrival[key.flow] = int32(i)
		}
	}
	a := absence{leg: l, flows: flows, sight: l.FarSight(), answers: l.answers()}
	for key, copies := range tries {
		for k, i := range copies {
			if l.outcomes[i].fate == Unknown {
				l.outcomes[i].fate = a.judge(copies, k, lastArrival[key.flow] > i)
			}
		}
	}
}

func (l *Leg) attemptOf(o outcome) attempt {
	r := &l.near.records[o.near]
	return attempt{r.flow, r.seq, r.class}
}

// judge decides on the kth copy of a packet, given whether later packets of its flow arrived.
func (a *absence) judge(copies []int32, k int, flowWentOn bool) Fate {
	l := a.leg
	r := &l.near.records[l.outcomes[copies[k]].near]
	if !l.Covers(r.time) || !a.sight.shows(r.class) {
		return Unknown
	}
	resent, until := k+1 < len(copies), int64(math.MaxInt64)
	if resent {
		until = l.near.records[l.outcomes[copies[k+1]].near].time
	}
	switch {
	case r.class == classUnreliable || r.class == classDatagram:
		return Unknown
	case r.class == classRequest && a.answered(r, until):
		return NotCaptured
	case r.class != classBareTCP && (resent || k > 0 && l.outcomes[copies[k-1]].fate == Lost):
		return Lost
	case flowWentOn:
		return NotCaptured
	}
	return Unknown
}

func (s Sight) shows(c class) bool {
	if c.isTCP() {
		return s.TCP
	}
	return s.RDMA
}

// answered reports whether the receiver acknowledged a request before a certain time.
func (a *absence) answered(r *record, until int64) bool {
	qp, paired := a.flows.Partner(a.leg.Src, a.leg.Dst, ib.QPN(r.flow))
	if !paired {
		return false
	}
	answers := a.answers[uint32(qp)]
	end, _ := slices.BinarySearchFunc(answers, until, func(a answer, t int64) int { return cmp.Compare(a.time, t) })
	// Acknowledgements are cumulative, so the latest says all.
	return end > 0 && answers[end-1].time >= r.time && !answers[end-1].psn.Before(ib.PSN(r.seq))
}

func (l *Leg) answers() map[uint32][]answer {
	answers := map[uint32][]answer{}
	add := func(s *Sketch, clock Clock) {
		for _, e := range s.direction(keyOf(l.Dst, l.Src)).entries {
			if r := s.at(e); r.class == classAck || r.class == classResponse {
				answers[r.flow] = append(answers[r.flow], answer{clock.ToReference(r.time), ib.PSN(r.seq)})
			}
		}
	}
	add(l.near, Clock{})
	add(l.far, l.Clock)
	for _, list := range answers {
		slices.SortFunc(list, func(a, b answer) int { return cmp.Or(cmp.Compare(a.time, b.time), a.psn.Sub(b.psn)) })
	}
	return answers
}
