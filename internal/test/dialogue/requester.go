package dialogue

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// requester sends by go-back-N.
type requester struct {
	Adapter
	sim       *Simulation
	qp        *QP
	responder *responder
	// queue holds every request; oldest is the first that is not complete, and next the one to send.
	queue        []Packet
	oldest, next int
	acked        ib.PSN // the first PSN without an answer
	timeouts     int    // since the latest progress
	timer        int    // names the one timer that is valid
	// rewound is set from going back until progress, so that one gap causes one round.
	awake, rewound, dead bool
}

func (r *requester) wake() {
	if !r.awake {
		r.awake = true
		r.sim.after(max(0, r.sim.free[r.qp]-r.sim.wire.now), r.sendNext)
	}
}

func (r *requester) sendNext() {
	r.awake, r.next = false, max(r.next, r.oldest)
	if r.dead || r.next == len(r.queue) || int(r.queue[r.next].number-r.queue[r.oldest].number) >= max(1, r.Depth) {
		return
	}
	p := r.queue[r.next]
	if done := r.acked.Sub(p.PSN); done > 0 { // a READ asks again only for what is missing
		p.PSN, p.RETH.Address, p.RETH.Length = r.acked, p.RETH.Address+uint64(done*r.qp.MTU), p.RETH.Length-uint32(done*r.qp.MTU)
	}
	if r.next == r.oldest {
		r.startTimer()
	}
	r.next++
	r.sim.transmit(r.qp, p, r.responder.receive)
	r.wake()
}

func (r *requester) startTimer() {
	r.timer++
	if len(r.Timeouts) == 0 || r.oldest == len(r.queue) {
		return
	}
	timer := r.timer
	r.sim.after(r.Timeouts[min(r.timeouts, len(r.Timeouts)-1)], func() {
		if timer == r.timer {
			r.timeouts++
			r.dead = r.timeouts > len(r.Timeouts)
			r.goBack()
		}
	})
}

func (r *requester) goBack() {
	r.next, r.rewound = r.oldest, true
	r.wake()
}

func (r *requester) receive(p *Packet) {
	if r.dead || p.PSN.Before(r.acked) {
		return
	}
	before, isAETHOnly := r.acked, p.Opcode.Operation() == bth.Acknowledge
	nak := isAETHOnly && !p.AETH.Syndrome.IsACK()
	through := p.PSN
	if isAETHOnly && !nak {
		through = p.PSN.Add(1)
	}
	for r.acked.Before(through) && !fetches(&r.queue[r.oldest]) {
		r.retire()
	}
	skipped := r.acked.Before(through) // an implied NAK
	if !skipped && !isAETHOnly {
		r.retire()
	}
	if r.acked != before {
		r.timeouts, r.rewound = 0, false
		r.startTimer()
	}
	if (nak || skipped) && !r.rewound {
		r.goBack()
	}
	r.wake()
}

// retire takes one PSN as answered.
func (r *requester) retire() {
	if r.acked = r.acked.Add(1); r.acked == r.qp.end(&r.queue[r.oldest]) {
		r.oldest++
	}
}
