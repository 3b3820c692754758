package rc

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// A BTH names only its destination QP, so without the CM two flows are paired
// when one answers a PSN that the other has outstanding. If several have, as
// QPs in lockstep do, the first is taken as a guess.

// candidate is an uncertain flow in brief, so that thousands can be scanned without touching them.
type candidate struct {
	flow *flow
	// from and span give the PSNs that it awaits answers for.
	from ib.PSN
	span uint32
	qp   ib.QPN
	port uint16
	// reading says that it may await READ data, and nakPending that a NAK awaits its retransmission.
	paired, reading, nakPending, retrying, maybeNewQP bool
}

func (c *candidate) awaits(psn ib.PSN) bool { return uint32(psn-c.from)&0xFFFFFF < c.span }

// unsettle makes a flow a candidate, and settle ends that.
func (r *hostPair) unsettle(f *flow) {
	if f.slot == 0 {
		r.uncertain = append(r.uncertain, candidate{flow: f, qp: f.key.qp, port: f.wire.SrcPort})
		f.slot = int32(len(r.uncertain))
	}
	r.refresh(f)
}

func (r *hostPair) settle(f *flow) {
	if f.slot == 0 {
		return
	}
	last := len(r.uncertain) - 1
	r.uncertain[f.slot-1] = r.uncertain[last]
	r.uncertain[last].flow.slot = f.slot
	r.uncertain[last] = candidate{}
	r.uncertain, f.slot = r.uncertain[:last], 0
}

func (r *hostPair) refresh(f *flow) {
	c := &r.uncertain[f.slot-1]
	c.from, c.span = f.requests.OldestUnackedPSN, uint32(max(0, f.requests.NextPSN.Sub(f.requests.OldestUnackedPSN))+int(f.unsureReadPSNs))
	c.paired, c.reading, c.maybeNewQP = f.peer != nil, f.reads > 0 || f.requests.Verbs[record.Read].Messages > 0, f.maybeNewQP != nil
	c.nakPending, c.retrying = false, false
	if c.maybeNewQP {
		c.from, c.span = f.maybeNewQP.requests[0].PSN, uint32(len(f.maybeNewQP.requests))
	} else if f.recovery != nil && f.recovery.open != nil {
		c.retrying = f.recovery.open.Retries > 0
		c.nakPending = !c.retrying
	}
}

// sourcePortFor returns the UDP source port that Linux derives from two QP numbers when there is no flow label.
func sourcePortFor(a, b ib.QPN) uint16 {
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
	case g.wire.Fabric == packet.RoCEv2 && port == sourcePortFor(qp, g.key.qp):
		return portsDerived
	}
	return portsEqual
}

// findRequester pairs the flow of a response, or repairs its pairing. It returns the flow that the response belongs to.
func (t *Tracker) findRequester(g *flow, p *packet.Packet, s *record.Sample) *flow {
	if f := g.peer; f != nil && f.maybeNewQP != nil && t.resolveHeld(f, s) {
		g = t.flowOf(p, s.Moment)
	}
	switch f := g.peer; {
	case f == nil:
		t.pair(g, s)
	case f.expects(s):
		if g.pairing == record.Guessed && t.atStart(g.first) && !t.atStart(s.Moment) && t.atStart(g.response.Moment) {
			if c, alone := t.match(g, s, true); alone && c != nil && c.flow == f {
				infer(f, g)
			}
		}
	case g.setup == nil && startsOver(g, s):
		// The QP number has been reused if the response suits a requester that is new.
		if c, _ := t.match(g, s, false); c != nil && c.flow != f {
			t.retire(g)
			g = t.flowOf(p, s.Moment)
			t.pair(g, s)
		}
	case g.pairing == record.Guessed && !s.PSN.Before(g.expectedPSN):
		if c, _ := t.match(g, s, true); c != nil && !c.maybeNewQP {
			t.swap(c.flow, g)
		}
	}
	return g
}

// expects reports whether a response is for an outstanding request of f.
func (f *flow) expects(s *record.Sample) bool {
	r := &f.requests
	return f.requesting() && !s.PSN.Before(r.OldestUnackedPSN) && s.PSN.Before(r.NextPSN.Add(int(f.unsureReadPSNs)))
}

// pair looks for the requester of a flow that has none.
func (t *Tracker) pair(g *flow, s *record.Sample) {
	c, alone := t.match(g, s, false)
	if c == nil {
		c, _ = t.match(g, s, true)
		alone = false
	}
	if c != nil && c.maybeNewQP {
		if f := c.flow; int(s.MSN()) <= len(f.maybeNewQP.requests) {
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
	// It may answer a request from before the capture began, of a QP in lockstep that has yet to show.
	unseenRival := t.atStart(s.Moment) && uint64(s.MSN()) > f.requests.Messages() && portHint(c.port, c.qp, g) != portsDerived
	if alone && !unseenRival {
		infer(f, g)
	}
}

// infer makes a pairing final.
func infer(f, g *flow) {
	for _, end := range []*flow{f, g} {
		end.pairing = record.Inferred
		end.hostPair.settle(end)
	}
}

// atStart reports whether a packet came within a fabric's round trip of the capture's first.
func (t *Tracker) atStart(m record.Moment) bool {
	return m.Since(t.Counts.First) < 50*time.Microsecond
}

// scan returns the flows that g might be answering, or none once the budget for scanning is spent.
func (t *Tracker) scan(r *hostPair) []candidate {
	if t.scanCredit < len(r.uncertain) {
		now := t.Counts.Last
		t.unpaired.Add(1, now)
		t.unpaired.Kind, t.unpaired.From, t.unpaired.To = record.Unmatched, t.unpaired.First.Time, now.Time
		return nil
	}
	t.scanCredit -= len(r.uncertain)
	return r.uncertain
}

// match returns the best of the flows that await the response, and whether no other could be meant.
// Those that have a partner already are considered only on request.
func (t *Tracker) match(g *flow, s *record.Sample, paired bool) (best *candidate, alone bool) {
	// A flow this close may be the one, with its request missed or its answers used up by a guess.
	const lockstep = 64
	needsRead, bestHint, rivals, guesses, suited := isReadData(s.Operation()), -1, 0, false, wrongKind
	candidates := t.scan(g.hostPair.back)
	for i := range candidates {
		c := &candidates[i]
		if c.paired && !paired || !c.awaits(s.PSN) {
			guesses = guesses || uint32(c.from-s.PSN+lockstep)&0xFFFFFF < 2*lockstep
			continue
		}
		if needsRead && !c.reading && !c.maybeNewQP || c.flow == g {
			continue
		}
		switch hint := portHint(c.port, c.qp, g); {
		case hint > bestHint:
			best, bestHint, rivals, suited = c, hint, 0, c.flow.suits(s)
		case hint == bestHint:
			if rivals++; suited < rightKind && c.flow.suits(s) > suited {
				best, suited = c, c.flow.suits(s)
			}
		}
	}
	if bestHint == portsDerived {
		return best, rivals == 0 && !crowdedPort(candidates, best.port)
	}
	return best, rivals == 0 && !guesses
}

// How well a response suits the request at its PSN, worst first.
const (
	wrongKind = iota
	unknownKind
	rightKind
)

func (f *flow) suits(s *record.Sample) int {
	request := f.window.covering(s.PSN)
	var draws bool
	switch op := s.Operation(); {
	case op == bth.Acknowledge && !s.IsACK():
		draws = true
	case request == nil:
		return unknownKind
	case op == bth.Acknowledge:
		draws = request.AckReq && !request.Traits().UsesReadDepth()
	default:
		draws = request.Traits().UsesReadDepth() && (request.Traits().Verb == record.Atomic) == (op == bth.AtomicAcknowledge)
	}
	if draws {
		return rightKind
	}
	return wrongKind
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

// matchWithoutPSN pairs a response that suits no outstanding PSN, as happens when the two sides disagree about the sequence.
func (t *Tracker) matchWithoutPSN(g *flow, s *record.Sample) (only *candidate, certain bool) {
	var skipping *candidate
	unpaired := 0
	candidates := t.scan(g.hostPair.back)
	for i := range candidates {
		if c := &candidates[i]; !c.paired && c.flow != g {
			if portHint(c.port, c.qp, g) == portsDerived {
				return c, !crowdedPort(candidates, c.port)
			}
			if skipping == nil && s.Syndrome == bth.NAKSequence && within(c.from, s.PSN, maxGap) {
				skipping = c
			}
			only = c
			unpaired++
		}
	}
	if skipping != nil {
		return skipping, false // its first packets were lost, and the NAK asks for them
	}
	insists := s.Operation() == bth.Acknowledge && (!s.Syndrome.IsACK() || s.MSN() == 0 || g.responses > 0 && g.response.PSN == s.PSN)
	if unpaired != 1 || !insists {
		return nil, false
	}
	return only, false
}
