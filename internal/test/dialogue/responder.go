package dialogue

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// responder always has a receive posted, and allows every access.
type responder struct {
	Adapter
	sim       *Simulation
	qp        *QP
	requester *requester
	expected  ib.PSN
	msn       uint32
	early     map[ib.PSN]*Packet
	// naked is set from a NAK until its gap is filled, and owed while an ACK is held back.
	naked, owed bool
}

func (r *responder) receive(p *Packet) {
	switch ahead := p.PSN.Sub(r.expected); {
	case ahead < 0 && fetches(p):
		r.send(r.qp.answer(p, r.msn)...)
	case ahead < 0 && p.AckReq:
		r.acknowledge()
	case ahead > 0 && r.OutOfOrder:
		r.early[p.PSN] = p
	case ahead > 0 && !r.naked:
		r.naked = true
		r.send(r.qp.acknowledgement(r.expected, bth.NAKSequence, r.msn))
	case ahead == 0:
		for ; p != nil; p = r.early[r.expected] {
			r.execute(p)
		}
	}
}

func (r *responder) execute(p *Packet) {
	if r.expected, r.naked = r.qp.end(p), false; !p.AckReq {
		return
	}
	r.msn++
	switch {
	case fetches(p):
		r.owed = false
		r.send(r.qp.answer(p, r.msn)...)
	case r.AckDelay == 0:
		r.acknowledge()
	case !r.owed:
		r.owed = true
		r.sim.after(r.AckDelay, func() {
			if r.owed {
				r.acknowledge()
			}
		})
	}
}

func (r *responder) acknowledge() {
	r.owed = false
	r.send(r.qp.acknowledgement(r.expected.Add(-1), r.qp.Credits, r.msn))
}

func (r *responder) send(packets ...Packet) {
	for _, p := range packets {
		r.sim.transmit(r.qp, p, r.requester.receive)
	}
}
