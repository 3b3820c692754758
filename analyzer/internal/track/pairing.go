package track

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// A BTH names only its destination QP, so without the CM two flows are paired
// when one answers a PSN that the other has outstanding. If several have, as
// QPs in lockstep do, the first is taken as a guess. Guesses stay open to
// repair: as soon as two histories diverge, an answer or a resend no longer
// fits, and the flows swap partners. What a flow heard stays with that flow.

// candidate is an uncertain flow in brief, so that thousands can be scanned without touching them.
type candidate struct {
	flow *flow
	// from and span give the PSNs that it awaits answers for.
	from ib.PSN
	span uint32
	qp   ib.QPN
	port uint16
	// reading says that a READ is open, and naked that a NAK awaits its resend.
	paired, reading, naked, resending, held bool
}

func (c *candidate) awaits(psn ib.PSN) bool { return uint32(psn-c.from)&0xFFFFFF < c.span }

// unsettle makes a flow a candidate, and settle ends that.
func (r *route) unsettle(f *flow) {
	if f.slot == 0 {
		r.uncertain = append(r.uncertain, candidate{flow: f, qp: f.key.qp, port: f.wire.SrcPort})
		f.slot = int32(len(r.uncertain))
	}
	r.refresh(f)
}

func (r *route) settle(f *flow) {
	if f.slot == 0 {
		return
	}
	last := len(r.uncertain) - 1
	r.uncertain[f.slot-1] = r.uncertain[last]
	r.uncertain[last].flow.slot = f.slot
	r.uncertain[last] = candidate{}
	r.uncertain, f.slot = r.uncertain[:last], 0
}

func (r *route) refresh(f *flow) {
	c := &r.uncertain[f.slot-1]
	c.from, c.span = f.requests.Acked, uint32(max(0, f.requests.Next.Sub(f.requests.Acked))+int(f.slack))
	c.paired, c.reading, c.held = f.peer != nil, f.reads > 0, f.held != nil
	c.naked, c.resending = false, false
	c.reading = c.reading || f.recovery != nil && f.recovery.Late.Count > 0 // a late READ is in no window
	if c.held {
		c.from, c.span = f.held.requests[0].PSN, uint32(len(f.held.requests))
	} else if f.recovery != nil && f.recovery.Open != nil {
		c.resending = f.recovery.Open.Rounds > 0
		c.naked = !c.resending
	}
}

// SourcePortFor returns the UDP source port that Linux derives from two QP numbers when there is no flow label.
func SourcePortFor(a, b ib.QPN) uint16 {
	v := uint64(a) * uint64(b)
	v ^= v >> 20
	v ^= v >> 40
	label := v & 0xFFFFF
	return uint16(0xC000 | (label&0x3FFF ^ label>>14))
}

// The ways in which UDP source ports can speak for a pair, weakest first.
const (
	portsDiffer = iota
	portsEqual
	portsDerived
)

func portHint(port uint16, qp ib.QPN, g *flow) int {
	switch {
	case port != g.wire.SrcPort:
		return portsDiffer
	case g.wire.Fabric == packet.RoCEv2 && port == SourcePortFor(qp, g.key.qp):
		return portsDerived
	}
	return portsEqual
}

// findRequester pairs the flow of an answer, or repairs its pairing. It returns the flow that the answer belongs to.
func (t *Tracker) findRequester(g *flow, p *packet.Packet, s *Sample) *flow {
	if f := g.peer; f != nil && f.held != nil && t.resolveHeld(f, s) {
		g = t.flowOf(p, s.Moment)
	}
	switch f := g.peer; {
	case f == nil:
		t.pair(g, s)
	case f.expects(s):
	case g.setup == nil && startsOver(g, s):
		// The QP number has been reused if the answer suits a requester that is new.
		if c, _ := t.match(g, s, false); c != nil && c.flow != f {
			t.retire(g)
			g = t.flowOf(p, s.Moment)
			t.pair(g, s)
		}
	case g.pairing == Guessed && !s.PSN.Before(g.through):
		if c, _ := t.match(g, s, true); c != nil && !c.held {
			t.swap(c.flow, g)
		}
	}
	return g
}

// expects reports whether an answer is for an outstanding request of f.
func (f *flow) expects(s *Sample) bool {
	r := &f.requests
	return f.requesting() && !s.PSN.Before(r.Acked) && s.PSN.Before(r.Next.Add(int(f.slack)))
}

// pair looks for the requester of a flow that has none.
func (t *Tracker) pair(g *flow, s *Sample) {
	c, alone := t.match(g, s, false)
	if c == nil {
		c, _ = t.match(g, s, true)
		alone = false
	}
	if c != nil && c.held {
		if f := c.flow; int(s.MSN()) <= len(f.held.requests) {
			t.restartHeld(f)
			t.pair(g, s)
		}
		return
	}
	if c == nil {
		c, alone = t.matchWithoutPSN(g, s)
	}
	if c == nil {
		return
	}
	f := c.flow
	t.swap(f, g)
	if alone {
		for _, end := range []*flow{f, g} {
			end.pairing = Inferred
			end.route.settle(end)
		}
	}
}

// scan returns the flows that g might be answering, or none once the budget for scanning is spent.
func (t *Tracker) scan(r *route) []candidate {
	if t.scanCredit < len(r.uncertain) {
		return nil
	}
	t.scanCredit -= len(r.uncertain)
	return r.uncertain
}

// match returns the best of the flows that await the answer, and whether no other could be meant.
// Those that have a partner already are considered only on request.
func (t *Tracker) match(g *flow, s *Sample, paired bool) (best *candidate, alone bool) {
	// A flow this close may be the one, with its request missed or its answers used up by a guess.
	const lockstep = 64
	needsRead, bestHint, rivals, guesses, suited := isReadData(s.Operation()), -1, 0, false, false
	candidates := t.scan(g.route.back)
	for i := range candidates {
		c := &candidates[i]
		if c.paired && !paired || !c.awaits(s.PSN) {
			guesses = guesses || uint32(c.from-s.PSN+lockstep)&0xFFFFFF < 2*lockstep
			continue
		}
		if needsRead && !c.reading && !c.held || c.flow == g {
			continue
		}
		switch hint := portHint(c.port, c.qp, g); {
		case hint > bestHint:
			best, bestHint, rivals, suited = c, hint, 0, c.flow.invites(s)
		case hint == bestHint:
			if rivals++; !suited && c.flow.invites(s) {
				best, suited = c, true
			}
		}
	}
	if bestHint == portsDerived {
		return best, rivals == 0 && !crowdedPort(candidates, best.port)
	}
	return best, rivals == 0 && !guesses
}

// invites reports whether the request at an answer's PSN is of a kind that draws such an answer.
func (f *flow) invites(s *Sample) bool {
	request := f.window.covering(s.PSN)
	switch op := s.Operation(); {
	case request == nil || op == bth.Acknowledge && !s.isACK():
		return true
	case op == bth.Acknowledge:
		return request.AckReq && !request.Traits().usesReadDepth()
	case op == bth.AtomicAcknowledge:
		return request.Traits().Verb == Atomic
	}
	return request.Traits().usesReadDepth()
}

// crowdedPort reports whether so many flows share a UDP port that one of them may fit the formula by chance.
func crowdedPort(candidates []candidate, port uint16) bool {
	const few = 4
	sharing := 0
	for i := 0; i < len(candidates) && sharing <= few; i++ {
		if candidates[i].port == port {
			sharing++
		}
	}
	return sharing > few
}

// matchWithoutPSN pairs an answer that suits no outstanding PSN, as happens when the two sides disagree about the sequence.
func (t *Tracker) matchWithoutPSN(g *flow, s *Sample) (only *candidate, certain bool) {
	unpaired := 0
	candidates := t.scan(g.route.back)
	for i := range candidates {
		if c := &candidates[i]; !c.paired && c.flow != g {
			if portHint(c.port, c.qp, g) == portsDerived {
				return c, !crowdedPort(candidates, c.port)
			}
			only = c
			unpaired++
		}
	}
	insists := s.Operation() == bth.Acknowledge && (!s.Syndrome.IsACK() || s.MSN() == 0 || g.answers > 0 && g.answer.PSN == s.PSN)
	if unpaired != 1 || !insists {
		return nil, false
	}
	return only, false
}

// repairOnResend looks for a better partner when a guessed flow goes back to a PSN.
// The right one has just refused that PSN or, failing that, has not acknowledged it.
func (t *Tracker) repairOnResend(f *flow, s *Sample) {
	if !s.PSN.Before(f.cursor) || f.recovery != nil && f.recovery.Open != nil && f.recovery.Open.PSN == s.PSN {
		return
	}
	var better *candidate
	candidates := t.scan(f.route)
	for i := range candidates {
		c := &candidates[i]
		if c.from != s.PSN || c.span == 0 || c.resending || c.held || c.flow == f {
			continue
		}
		if c.naked {
			better = c
			break
		}
		if better == nil && s.PSN.Before(f.requests.Acked) {
			better = c
		}
	}
	switch {
	case better == nil:
	case better.paired:
		t.swap(f, better.flow.peer)
	case f.peer != nil:
		t.swap(better.flow, f.peer)
	}
}

// swap makes a guessed pair of f and g, and another of their former partners.
func (t *Tracker) swap(f, g *flow) {
	f0, g0 := g.peer, f.peer
	if f0 != nil && f0.recovery != nil {
		// An episode that only a NAK has opened goes where the NAK's flow goes.
		if e := f0.recovery.Open; e != nil && e.Rounds == 0 && f.recovers().Open == nil {
			if original := f.window.covering(e.PSN); original != nil {
				e.Original = *original
			}
			f.recovery.Open, f0.recovery.Open = e, nil
			e.holeEnd, e.decided = e.PSN, false
			f.findHole(e)
		}
	}
	f.peer, g.peer = g, f
	if f0 != nil {
		f0.peer = g0
	}
	if g0 != nil {
		g0.peer = f0
	}
	for _, end := range []*flow{f, g, f0, g0} {
		if end != nil {
			if end.heard != nil {
				end.heard.Stray = Stray{} // those ACKs were stray only for the former partner
			}
			end.resync()
		}
	}
}

// resync brings a flow's idea of what is acknowledged into line with its new partner's.
func (f *flow) resync() {
	if f.pairing = Guessed; f.peer == nil {
		f.pairing = Unpaired
	}
	if !f.requesting() {
		return
	}
	r, through := &f.requests, f.start
	if g := f.peer; g != nil && g.answers > 0 && f.start.Before(g.through) && g.through.Sub(r.Next) < absenceSpan {
		if through = g.through; r.Next.Before(through) {
			through = r.Next
		}
	}
	if r.Acked.Before(through) {
		f.acknowledge(through, &f.peer.answer)
	}
	if r.Acked = through; through == f.start {
		r.Progress = record.Moment{}
	}
	f.route.unsettle(f)
}
