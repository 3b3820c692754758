package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// addResponse follows an ACK, a NAK or a response, and returns its flow, which is
// a new one if the QP number has been reused.
func (t *Tracker) addResponse(g *flow, p *packet.Packet, s *record.Sample) *flow {
	if g.pairing != record.Declared {
		g = t.findRequester(g, p, s)
	}
	t.count(g, s)
	g.responses++
	op := s.Operation()
	if g.requests.MTU == 0 && showsMTU(s.Payload, !continuesRead(op)) {
		g.requests.MTU = uint16(s.Payload)
	}
	refusal := op == bth.Acknowledge && !s.Syndrome.IsACK()
	if refusal {
		g.recordNAK(s)
		g.hostPair.back.lastNAK = s.Moment
	}
	through := s.PSN.Add(1)
	if refusal {
		through = s.PSN
	}
	f := g.peer
	requested := f != nil && f.requesting()
	if isReadData(op) && t.measured(g) {
		t.measureReadData(g, s)
	}
	if isReadData(op) && (!requested || s.PSN.Before(f.start)) && (g.responses == 1 || g.expectedPSN.Before(through)) {
		g.takeUnrequested(s)
	}
	if requested {
		t.apply(f, s, through, refusal)
	}
	if g.responses == 1 || g.expectedPSN.Before(through) {
		g.expectedPSN = through
	}
	if op != bth.ReadResponseMiddle {
		g.response = *s
	}
	return g
}

func (f *flow) recordNAK(s *record.Sample) {
	h := f.feedbackOf()
	switch {
	case s.Syndrome.IsRNR():
		if h.RNRNAKs.Add(1, s.Moment); !h.FirstRNR.Seen() {
			h.FirstRNR = *s
		}
	case s.Syndrome == bth.NAKSequence:
		if h.SequenceNAKs.Add(1, s.Moment); !h.FirstNAK.Seen() {
			h.FirstNAK = *s
		}
	case isFatal(s) && h.FatalNAK == nil:
		h.FatalNAK = &record.FatalNAK{NAK: *s}
	}
}

func isFatal(s *record.Sample) bool {
	return s.Syndrome >= bth.NAKInvalidRequest && s.Syndrome <= bth.NAKInvalidRD
}

// apply lets a response act on the requests of f. It acknowledges those before through.
func (t *Tracker) apply(f *flow, s *record.Sample, through ib.PSN, refusal bool) {
	r := &f.requests
	op := s.Operation()
	if isReadData(op) {
		f.takeReadData(s)
	} else if !refusal {
		f.takeACK(s)
	}
	if f.recovery != nil {
		f.hear(s, refusal)
	}
	if r.NextPSN.Before(through) {
		through = f.overshoot(s, through, refusal)
	}
	if through == r.NextPSN && s.PSN.Add(1) == through && isReadData(op) && !continuesRead(op) && f.pairing != record.Guessed {
		f.unsureReadPSNs = 0 // the latest READ ends here
	}
	if r.OldestUnackedPSN.Before(through) {
		f.acknowledge(through, s)
	}
	if refusal {
		f.lastNAK = s.Moment
		if isFatal(s) {
			f.describeFatalNAK(s)
		} else {
			t.onNAK(f, s)
		}
	}
	if f.slot != 0 {
		f.hostPair.refresh(f)
	}
}

// overshoot handles a response for more than was seen to be sent, and returns how far it acknowledges.
func (f *flow) overshoot(s *record.Sample, through ib.PSN, refusal bool) ib.PSN {
	r := &f.requests
	beyond, midway := through.Sub(r.NextPSN), followsReadData(s.Operation())
	switch {
	case beyond <= int(f.unsureReadPSNs) && (midway || f.pairing != record.Guessed):
		if f.recovery != nil && f.recovery.absent != nil {
			f.recovery.absent.set(r.NextPSN, beyond, false)
		}
		if !midway {
			f.oneSided.assumeReadUpTo(through)
		}
		f.unsureReadPSNs -= int32(beyond)
		r.NextPSN, f.retryPSN = through, through
	case refusal && !r.EverAcked():
		return r.OldestUnackedPSN // it expects a PSN from another sequence
	}
	return r.NextPSN
}

// acknowledge retires the requests before through.
func (f *flow) acknowledge(through ib.PSN, by *record.Sample) {
	r := &f.requests
	if !r.EverAcked() && by.Operation() != bth.ReadResponseMiddle {
		r.FromStart = uint64(by.MSN())+f.window.messagesFrom(through) <= r.Messages()
	}
	r.OldestUnackedPSN, r.Progress = through, by.Moment
	f.hostPair.Progress, f.hostPair.ProgressPort = by.Moment, f.wire.SrcPort
	if f.meter != nil {
		f.measureResponse(by, through)
	}
	for w := &f.window; w.count > 0; {
		s := w.at(0)
		if !s.PSN.Before(through) {
			break
		}
		if s.PSN == by.PSN && f.lastRetransmitted.Before(s.Moment) {
			if r.Latency.Add(by.Since(s.Moment)); f.meter != nil {
				f.meter.RoundTrip(s.Moment, by.Time)
			}
		}
		if s.IsRead() && continuesRead(by.Operation()) && (w.count == 1 || by.PSN.Before(w.at(1).PSN)) {
			break
		}
		if f.reads > 0 && passedOver(s, by) {
			f.lastNAK = by.Moment // an implied NAK, unless the sniffer missed the response
		}
		f.retireRequest(s)
		w.pop()
	}
	if f.recovery != nil {
		f.recover(by)
	}
}

func (f *flow) retireRequest(s *record.Sample) {
	if s.Size > f.requests.Delivered {
		f.requests.Delivered = s.Size
		f.hostPair.Delivered = max(f.hostPair.Delivered, s.Size)
	}
	if s.BadICRC() && f.lastRetransmitted.Before(s.Moment) {
		f.hostPair.BadICRCAccepted = true
	}
	traits := s.Traits()
	f.accepted[traits.Verb] = true
	switch {
	case traits.Invalidates:
		f.oneSidedOf().key(s.Key).Invalidated = *s
	case traits.Verb != record.Send && traits.Starts:
		m := f.oneSidedOf()
		m.accept(s, traits.Verb)
		if traits.UsesReadDepth() {
			f.reads--
			f.requests.ReadDepth = max(f.requests.ReadDepth, s.OpenReads)
		}
		if traits.Verb == record.Read {
			m.wanted += uint64(f.span(s))
		}
	}
}

func (f *flow) takeReadData(s *record.Sample) {
	if showsMTU(s.Payload, !continuesRead(s.Operation())) {
		f.learnMTU(s.Payload)
	}
	if f.commands != nil {
		f.followReadData(s)
	}
	m := f.oneSidedOf()
	m.got++
	// A READ's first response may skip requests that asked for no response; no later one skips anything.
	midway, oldest := followsReadData(s.Operation()), f.window.covering(f.requests.OldestUnackedPSN)
	if rec := f.recovery; midway && rec != nil && rec.Late.Count+rec.Retransmitted > 0 && rec.absent != nil && rec.absent.has(s.PSN) {
		// A READ that came late or again took this PSN, which was not known while the MTU was not.
		rec.absent.set(s.PSN, 1, false)
		rec.found(1, s.PSN)
	}
	if f.requests.OldestUnackedPSN.Before(s.PSN) && (midway || oldest != nil && oldest.IsRead()) {
		s.Marks |= record.MarkAfterGap
		m.skipped, f.lastNAK = *s, s.Moment // an implied NAK
		m.firstSkipped.KeepFirst(s.Moment)
	}
}

func (f *flow) takeACK(s *record.Sample) {
	r := &f.requests
	if n, given := s.Syndrome.Credits(); given {
		f.takeCredits(n, s)
	} else {
		r.Credits.Withheld = true
	}
	unsent := !s.PSN.Before(r.NextPSN.Add(int(f.unsureReadPSNs))) || !r.EverAcked() && s.PSN.Before(r.OldestUnackedPSN.Add(-1))
	if unsent || f.peer.feedback != nil && f.peer.feedback.GhostACK.Last.Frame == f.peer.response.Frame {
		f.takeGhostACK(s, unsent)
	}
}

// takeGhostACK follows ACKs for a PSN that was not sent. One means only that the
// capture missed a packet; the same one for request after request means more.
func (f *flow) takeGhostACK(s *record.Sample, unsent bool) {
	if f.window.count == 0 && f.peer.feedback == nil {
		return
	}
	ghost := &f.peer.feedbackOf().GhostACK
	request := ghost.LastRequest // a retransmission of it is in no window
	if f.window.count > 0 {
		request = *f.window.at(f.window.count - 1)
	}
	last := &ghost.Last
	switch {
	case last.Seen() && last.PSN == s.PSN && last.MSN() == s.MSN() && last.Syndrome == s.Syndrome:
		if last.Before(f.last) {
			ghost.Repeats++
		}
		ghost.Last, ghost.LastRequest = *s, request
	case unsent && ghost.Repeats == 0 && f.window.count > 0:
		*ghost = record.GhostACK{First: *s, Last: *s, Request: request, LastRequest: request}
	}
}

// describeFatalNAK adds to a fatal NAK what the requester knows about it.
func (f *flow) describeFatalNAK(nak *record.Sample) {
	r := f.peer.feedback.FatalNAK
	if r.NAK.Frame != nak.Frame {
		return
	}
	if s := f.window.covering(nak.PSN); s != nil {
		r.Request, r.Start = *s, *s
	}
	if m := f.oneSided; m != nil {
		if traits := r.Request.Traits(); traits.Verb == record.Write && !traits.Starts {
			r.Start = m.start
		}
		m.describe(r)
	}
	r.Accepted = f.accepted
}
