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
	// answers holds the positive answers that come back, and requests the other side's requests.
	answers, requests map[uint32][]reply
}

type reply struct {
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
	a := absence{leg: l, flows: flows, sight: l.FarSight(), answers: l.gather(classAck, classResponse), requests: l.gather(classRequest)}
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
	case r.class == classAck && resent && a.heeded(r, until):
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
	// Acknowledgements are cumulative, so the latest says all.
	answers, _ := a.replies(a.answers, r, until)
	return len(answers) > 0 && !answers[len(answers)-1].psn.Before(ib.PSN(r.seq))
}

// heeded reports whether, until a certain time, the requester sent nothing again that an ACK covers.
// If the ACK is repeated all the same, a late duplicate drew it.
func (a *absence) heeded(r *record, until int64) bool {
	requests, known := a.replies(a.requests, r, until)
	whole := a.leg.returned.level == 0
	return known && whole && (len(requests) == 0 || ib.PSN(r.seq).Before(requests[0].psn))
}

// replies returns what came back on a packet's connection, from its time until another.
func (a *absence) replies(byQP map[uint32][]reply, r *record, until int64) (replies []reply, paired bool) {
	qp, paired := a.flows.Partner(a.leg.Src, a.leg.Dst, ib.QPN(r.flow))
	if !paired {
		return nil, false
	}
	all := byQP[uint32(qp)]
	at := func(t int64) int {
		i, _ := slices.BinarySearchFunc(all, t, func(r reply, t int64) int { return cmp.Compare(r.time, t) })
		return i
	}
	return all[at(min(r.time, until)):at(until)], true
}

// gather lists the packets of some classes that go the opposite way, by QP and in order of time.
func (l *Leg) gather(classes ...class) map[uint32][]reply {
	byQP := map[uint32][]reply{}
	add := func(s *Sketch, clock Clock) {
		for _, e := range s.direction(keyOf(l.Dst, l.Src)).entries {
			if r := s.at(e); slices.Contains(classes, r.class) {
				byQP[r.flow] = append(byQP[r.flow], reply{clock.ToReference(r.time), ib.PSN(r.seq)})
			}
		}
	}
	if classes[0] != classRequest { // what counts of a request is when it left
		add(l.near, Clock{})
	}
	add(l.far, l.Clock)
	for _, list := range byQP {
		slices.SortFunc(list, func(a, b reply) int { return cmp.Or(cmp.Compare(a.time, b.time), a.psn.Sub(b.psn)) })
	}
	return byQP
}
