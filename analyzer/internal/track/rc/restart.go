package rc

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/command"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// QP numbers are reused, and without the CM nothing announces it. A new QP may
// even start at the PSN that the old one started at, which looks like a retransmission
// until its first answer shows a message count that has started over. Requests
// that may be either are held back until then.

type maybeNewQP struct {
	requests []record.Sample
	// heads are the first bytes of their payloads, where commands are followed.
	heads [][]byte
	wire  record.Wire
}

const (
	// maxHeld is how many requests wait for that answer before they are taken for retransmissions.
	maxHeld = 64
	// farJump is beyond any window and any sniffer's loss; oddJump is beyond the usual ones.
	farJump = 1 << 20
	oddJump = 1 << 10
	// deepestReads is the most READs that can be open, and so be answered again with an old MSN.
	deepestReads = 128
)

// watchForRestart looks at a request that is out of sequence. It returns the flow
// that the request belongs to, and whether the request has been dealt with.
func (t *Tracker) watchForRestart(f *flow, p *packet.Packet, s *record.Sample) (*flow, bool) {
	r := &f.requests
	jump := s.PSN.Sub(r.NextPSN)
	far := max(jump, -jump) > farJump
	switch {
	case f.maybeNewQP != nil && f.retriesAnew(s):
		t.restartHeld(f)
		return t.flowOf(p, s.Moment), false
	case f.maybeNewQP != nil:
		if f.hold(p, s); len(f.maybeNewQP.requests) == maxHeld {
			t.releaseHeld(f)
		} else {
			f.hostPair.unsettle(f)
		}
		return f, true
	case s.BadICRC() && far && !f.hostPair.BadICRCAccepted && r.EverAcked():
		return f, true // the damage is in the PSN itself
	case !s.Traits().Starts, f.setup != nil && !f.setup.closed:
	case far, t.Restarts[s.Frame], f.transport == bth.UC && s.PSN == r.FirstPSN && jump < -1:
		t.retire(f)
		return t.flowOf(p, s.Moment), false
	case t.Replay, f.peer == nil, f.recovery != nil && f.recovery.open != nil:
	case jump > oddJump+int(f.unsureReadPSNs), jump < 0 && r.OldestUnackedPSN == r.NextPSN:
		f.maybeNewQP = &maybeNewQP{wire: record.WireOf(p)}
		f.hold(p, s)
		f.hostPair.unsettle(f)
		return f, true
	}
	return f, false
}

// retriesAnew reports whether the flow's very first PSN, which came back after a silence, is retried
// far sooner than that. Waits never shrink, so it came back as the first request of a new QP.
func (f *flow) retriesAnew(s *record.Sample) bool {
	const sooner = 16 // more than the retries that a sniffer could have missed in the silence
	held := &f.maybeNewQP.requests[0]
	wait := s.Since(held.Moment)
	return held.PSN == f.requests.FirstPSN && s.PSN == held.PSN && wait > shortestTimer && held.Since(f.last) > sooner*wait
}

func (f *flow) hold(p *packet.Packet, s *record.Sample) {
	var head []byte
	if traits := s.Traits(); traits.Verb == record.Send && f.followsCommands(traits) {
		head = slices.Clone(p.Payload[:min(len(p.Payload), ulp.HeadLen)])
	}
	f.maybeNewQP.requests, f.maybeNewQP.heads = append(f.maybeNewQP.requests, *s), append(f.maybeNewQP.heads, head)
}

func (t *Tracker) replay(f *flow, h *maybeNewQP) {
	for i := range h.requests {
		t.request(f, &h.requests[i], h.heads[i])
	}
}

// startsOver reports whether a response's message count is lower than the one before it on its flow, and near 0.
func startsOver(g *flow, s *record.Sample) bool {
	op, before := s.Operation(), g.response.MSN()
	switch {
	case g.responses == 0 || op == bth.ReadResponseMiddle || s.MSN() > maxHeld || before >= 1<<24-farJump:
		return false
	case op == bth.Acknowledge:
		return s.MSN() < before && g.response.Operation() == bth.Acknowledge || s.MSN()+deepestReads < before
	}
	return s.MSN()+deepestReads < before
}

// resolveHeld decides by a response what the held requests of f are, and reports whether they began a new connection.
func (t *Tracker) resolveHeld(f *flow, s *record.Sample) bool {
	first := f.maybeNewQP.requests[0].PSN
	if startsOver(f.peer, s) && int(s.MSN()) <= len(f.maybeNewQP.requests) && within(s.PSN, first, lateStart) {
		t.restartHeld(f)
		return true
	}
	t.releaseHeld(f)
	return false
}

// releaseHeld lets the held requests continue the flow that they came on.
func (t *Tracker) releaseHeld(f *flow) {
	h := f.maybeNewQP
	if f.maybeNewQP = nil; f.pairing > record.Guessed {
		f.hostPair.settle(f)
	}
	t.replay(f, h)
}

// asReleased returns f as releaseHeld would leave it. It works on a copy, since later packets may decide otherwise.
func (t *Tracker) asReleased(f *flow) *flow {
	if f == nil || f.maybeNewQP == nil {
		return f
	}
	c := *f
	c.hostPair, c.slot, c.commands, c.commandTries, c.credit = new(hostPair), 0, nil, command.MaxTries, nil
	c.window.ring = slices.Clone(f.window.ring)
	if f.oneSided != nil {
		c.oneSided = new(*f.oneSided)
		c.oneSided.assumedSpans = slices.Clone(f.oneSided.assumedSpans)
	}
	if f.recovery != nil {
		c.recovery = f.recovery.clone()
	}
	c.maybeNewQP = &maybeNewQP{requests: slices.Clone(f.maybeNewQP.requests), heads: f.maybeNewQP.heads}
	slots, credit, stalled := t.windowSlots, t.scanCredit, t.Stalled
	t.releaseHeld(&c)
	t.windowSlots, t.scanCredit, t.Stalled = slots, credit, stalled
	if f.commands != nil {
		c.commands = &commands{Side: f.commands.Blinded(c.last.Time)}
	}
	return &c
}

// clone returns a copy that shares nothing that a request could change.
func (rec *recovery) clone() *recovery {
	c := *rec
	c.recent, c.outOfOrder, c.Holes = nil, nil, slices.Clone(rec.Holes)
	for _, e := range rec.recent {
		c.recent = append(c.recent, new(*e))
	}
	if rec.open != nil {
		c.open = new(*rec.open)
	}
	if rec.absent != nil {
		c.absent = new(*rec.absent)
	}
	return &c
}

// restartHeld ends the connection of f, and begins another with its held requests.
func (t *Tracker) restartHeld(f *flow) {
	h, key, transport := f.maybeNewQP, f.key, f.transport
	f.maybeNewQP = nil
	t.retire(f)
	first := h.requests[0].Frame
	if len(t.restarts) < MaxRestarts {
		t.restarts[first] = true
	}
	f = t.newFlow(key, record.OriginOf(first, record.FlowSlot, record.Client))
	f.wire, f.transport = h.wire, transport
	t.replay(f, h)
}
