package track

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// QP numbers are reused, and without the CM nothing announces it. A new QP may
// even start at the PSN that the old one started at, which looks like a resend
// until its first answer shows a message count that has started over. Requests
// that may be either are held back until then.

type held struct {
	requests []Sample
	wire     Wire
}

const (
	// maxHeld is how many requests wait for that answer before they are taken for resends.
	maxHeld = 64
	// farJump is beyond any window and any sniffer's loss; oddJump is beyond the usual ones.
	farJump = 1 << 20
	oddJump = 1 << 10
	// deepestReads is the most READs that can be open, and so be answered again with an old MSN.
	deepestReads = 128
)

// watchForRestart looks at a request that is out of sequence. It returns the flow
// that the request belongs to, and whether the request has been dealt with.
func (t *Tracker) watchForRestart(f *flow, p *packet.Packet, s *Sample) (*flow, bool) {
	r := &f.requests
	jump := s.PSN.Sub(r.Next)
	far := max(jump, -jump) > farJump
	switch {
	case f.held != nil:
		if f.held.requests = append(f.held.requests, *s); len(f.held.requests) == maxHeld {
			t.releaseHeld(f)
		} else {
			f.route.refresh(f)
		}
		return f, true
	case s.BadICRC() && far && !f.route.BadICRCAccepted && r.Worked():
		return f, true // the damage is in the PSN itself
	case !s.Traits().Starts, f.setup != nil && !f.setup.closed:
	case far, t.config.Restarts[s.Frame], f.transport == bth.UC && s.PSN == r.FirstPSN && jump < -1:
		t.retire(f)
		return t.flowOf(p, s.Moment), false
	case t.config.Replay, f.peer == nil, f.recovery != nil && f.recovery.Open != nil:
	case jump > oddJump+int(f.slack), jump < 0 && r.Acked == r.Next:
		f.held = &held{requests: []Sample{*s}, wire: wireOf(p)}
		f.route.unsettle(f)
		return f, true
	}
	return f, false
}

// startsOver reports whether an answer's message count is lower than the one before it on its flow, and near 0.
func startsOver(g *flow, s *Sample) bool {
	op, before := s.Operation(), g.answer.MSN()
	switch {
	case g.answers == 0 || op == bth.ReadResponseMiddle || s.MSN() > maxHeld || before >= 1<<24-farJump:
		return false
	case op == bth.Acknowledge:
		return s.MSN() < before && g.answer.Operation() == bth.Acknowledge || s.MSN()+deepestReads < before
	}
	return s.MSN()+deepestReads < before
}

// resolveHeld decides by an answer what the held requests of f are, and reports whether they began a new connection.
func (t *Tracker) resolveHeld(f *flow, s *Sample) bool {
	first := f.held.requests[0].PSN
	if startsOver(f.peer, s) && int(s.MSN()) <= len(f.held.requests) && within(s.PSN, first, lateStart) {
		t.restartHeld(f)
		return true
	}
	t.releaseHeld(f)
	return false
}

// releaseHeld lets the held requests continue the flow that they came on.
func (t *Tracker) releaseHeld(f *flow) {
	requests := f.held.requests
	if f.held = nil; f.pairing > Guessed {
		f.route.settle(f)
	}
	for i := range requests {
		t.request(f, &requests[i], nil)
	}
}

// asReleased returns f as releaseHeld would leave it. It works on a copy, since later packets may decide otherwise.
func (t *Tracker) asReleased(f *flow) *flow {
	if f == nil || f.held == nil {
		return f
	}
	c := *f
	c.route, c.slot, c.commands, c.credit = new(route), 0, nil, nil
	c.window.ring = slices.Clone(f.window.ring)
	if f.memory != nil {
		c.memory = new(*f.memory)
		c.memory.leaps = slices.Clone(f.memory.leaps)
	}
	if f.recovery != nil {
		c.recovery = f.recovery.clone()
	}
	c.held = &held{requests: slices.Clone(f.held.requests)}
	slots, credit, troubled := t.windowSlots, t.scanCredit, t.troubled
	t.releaseHeld(&c)
	t.windowSlots, t.scanCredit, t.troubled = slots, credit, troubled
	return &c
}

// clone returns a copy that shares nothing that a request could change.
func (rec *recovery) clone() *recovery {
	c := *rec
	c.recent, c.straggler = nil, nil
	for _, e := range rec.recent {
		c.recent = append(c.recent, new(*e))
	}
	if rec.Open != nil {
		c.Open = new(*rec.Open)
	}
	if rec.absent != nil {
		c.absent = new(*rec.absent)
	}
	return &c
}

// restartHeld ends the connection of f, and begins another with its held requests.
func (t *Tracker) restartHeld(f *flow) {
	h, key, transport := f.held, f.key, f.transport
	f.held = nil
	t.retire(f)
	first := h.requests[0].Frame
	if len(t.restarts) < maxRestarts {
		t.restarts[first] = true
	}
	f = t.newFlow(key, originOf(first, flowSlot, Client))
	f.wire, f.transport = h.wire, transport
	for i := range h.requests {
		t.request(f, &h.requests[i], nil)
	}
}
