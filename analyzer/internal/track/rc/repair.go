package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// A guessed pairing is repaired as soon as two histories diverge: a response or a retransmission
// no longer fits, and the flows swap partners. The NAKs and CNPs that a flow carried stay with it.

// repairOnRetry looks for a better partner when a guessed flow goes back to a PSN.
// The right one has just refused that PSN or, failing that, has not acknowledged it.
func (t *Tracker) repairOnRetry(f *flow, s *record.Sample) {
	if !s.PSN.Before(f.retryPSN) || f.recovery != nil && f.recovery.open != nil && f.recovery.open.PSN == s.PSN {
		return
	}
	var better *candidate
	candidates := t.scan(f.hostPair)
	for i := range candidates {
		c := &candidates[i]
		if c.from != s.PSN || c.span == 0 || c.retrying || c.maybeNewQP || c.flow == f {
			continue
		}
		if c.nakPending {
			better = c
			break
		}
		if better == nil && s.PSN.Before(f.requests.OldestUnackedPSN) && c.flow.sentBefore(s.PSN, f.requests.Progress) {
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

// sentBefore reports whether a response at that moment could have been for the flow's request.
func (f *flow) sentBefore(psn ib.PSN, response record.Moment) bool {
	request := f.window.covering(psn)
	return request == nil || request.Before(response)
}

// swap makes a guessed pair of f and g, and another of their former partners.
func (t *Tracker) swap(f, g *flow) {
	f0, g0 := g.peer, f.peer
	f0.handOverNAK(f)
	g0.handOverNAK(g)
	f.peer, g.peer = g, f
	if f0 != nil {
		f0.peer = g0
	}
	if g0 != nil {
		g0.peer = f0
	}
	for _, end := range []*flow{f, g, f0, g0} {
		if end != nil {
			if end.feedback != nil {
				end.feedback.GhostACK = record.GhostACK{} // those ACKs were ghost only for the former partner
			}
			end.resync()
			t.rejoinCommands(end)
			if held := end.maybeNewQP; held != nil && end.expects(&held.requests[0]) {
				t.releaseHeld(end) // only the former partner had acknowledged what they repeat
			}
		}
	}
}

// handOverNAK gives a stall that only a NAK has opened to the flow that takes over the partner which sent it.
func (f *flow) handOverNAK(to *flow) {
	if f == nil || f.recovery == nil || !to.requesting() {
		return
	}
	to.lastNAK = record.Later(to.lastNAK, f.lastNAK)
	if e := f.recovery.open; e != nil && e.Retries == 0 && to.recovers().open == nil {
		if original := to.window.covering(e.PSN); original != nil {
			e.First = *original
		}
		to.recovery.open, f.recovery.open = e, nil
		e.gapEnd, e.decided = e.PSN, false
		to.findGap(e)
	}
}

// resync brings a flow's idea of what is acknowledged into line with its new partner's.
func (f *flow) resync() {
	hadPartner := f.pairing == record.Guessed
	if f.pairing = record.Guessed; f.peer == nil {
		f.pairing = record.Unpaired
	}
	if !f.requesting() {
		return
	}
	r, through := &f.requests, f.start
	if g := f.peer; g != nil && g.responses > 0 && f.start.Before(g.expectedPSN) && g.expectedPSN.Sub(r.NextPSN) < absenceSpan {
		if through = g.expectedPSN; r.NextPSN.Before(through) {
			through = r.NextPSN
		}
	}
	if r.OldestUnackedPSN.Before(through) {
		f.acknowledge(through, &f.peer.response)
	}
	if r.OldestUnackedPSN = through; through == f.start {
		r.Progress = record.Moment{}
	}
	if f.peer != nil && (hadPartner || f.peer.responses > 0) {
		f.doubtHistory()
	}
	f.hostPair.unsettle(f)
}

// doubtHistory withdraws what was concluded from counting responses, since some went to the wrong flow.
func (f *flow) doubtHistory() {
	r, g := &f.requests, f.peer
	f.repaired, f.repairedAt = true, r.NextPSN
	if g.unrequested > 0 && !g.oneSided.firstUnrequested.Before(f.start) {
		g.unrequested = 0
	}
	if m := f.oneSided; m != nil {
		m.got = max(m.got, m.wanted+uint64(r.NextPSN.Sub(r.OldestUnackedPSN)+int(f.unsureReadPSNs)))
	}
	if f.recovery != nil && f.recovery.latest() != nil {
		f.recovery.latest().doubted = true
	}
}
