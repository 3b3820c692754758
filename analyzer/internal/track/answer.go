package track

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// addAnswer follows an ACK, a NAK or a response, and returns its flow, which is
// a new one if the QP number has been reused.
func (t *Tracker) addAnswer(g *flow, p *packet.Packet, s *Sample) *flow {
	if g.pairing != Declared {
		g = t.findRequester(g, p, s)
	}
	t.count(g, s)
	g.answers++
	op := s.Operation()
	if continuesRead(op) && g.requests.MTU == 0 && isMTU(s.Payload) {
		g.requests.MTU = uint16(s.Payload)
	}
	refusal := op == bth.Acknowledge && !s.Syndrome.IsACK()
	if refusal {
		g.recordNAK(s)
		g.route.back.naked = s.Frame
	}
	through := s.PSN.Add(1)
	if refusal {
		through = s.PSN
	}
	if f := g.peer; f != nil && f.requesting() {
		t.apply(f, s, through, refusal)
	} else if s.MSN() > 0 {
		g.commands.Doubt() // what it answers was not captured
	}
	if g.answers == 1 || g.through.Before(through) {
		g.through = through
	}
	if op != bth.ReadResponseMiddle {
		g.answer = *s
	}
	return g
}

func (f *flow) recordNAK(s *Sample) {
	h := f.hears()
	switch {
	case s.Syndrome.IsRNR():
		if h.RNRNAKs.Add(1, s.Moment); !h.FirstRNR.Seen() {
			h.FirstRNR = *s
		}
	case s.Syndrome == bth.NAKSequence:
		if h.SequenceNAKs.Add(1, s.Moment); !h.FirstNAK.Seen() {
			h.FirstNAK = *s
		}
	case isFatal(s) && h.Refusal == nil:
		h.Refusal = &Refusal{NAK: *s}
	}
}

func isFatal(s *Sample) bool {
	return s.Syndrome >= bth.NAKInvalidRequest && s.Syndrome <= bth.NAKInvalidRD
}

// apply lets an answer act on the requests of f. It acknowledges those before through.
func (t *Tracker) apply(f *flow, s *Sample, through ib.PSN, refusal bool) {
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
	if r.Next.Before(through) {
		through = f.overshoot(s, through, refusal)
	}
	if r.Acked.Before(through) {
		f.acknowledge(through, s)
	}
	if refusal {
		f.naked = s.Frame
		if isFatal(s) {
			f.describeRefusal(s)
		} else {
			t.onNAK(f, s)
		}
	}
	if f.slot != 0 {
		f.route.refresh(f)
	}
}

// overshoot handles an answer for more than was seen to be sent, and returns how far it acknowledges.
func (f *flow) overshoot(s *Sample, through ib.PSN, refusal bool) ib.PSN {
	r := &f.requests
	beyond, midway := through.Sub(r.Next), followsReadData(s.Operation())
	switch {
	case beyond <= int(f.slack) && (midway || f.pairing != Guessed):
		if f.recovery != nil && f.recovery.absent != nil {
			f.recovery.absent.set(r.Next, beyond, false)
		}
		if !midway {
			f.memory.leapTo(through)
		}
		f.slack -= int32(beyond)
		r.Next, f.cursor = through, through
	case refusal && !r.Worked():
		return r.Acked // it expects a PSN from another sequence
	default:
		f.commands.Doubt()
	}
	return r.Next
}

// acknowledge retires the requests before through.
func (f *flow) acknowledge(through ib.PSN, by *Sample) {
	r := &f.requests
	r.Acked, r.Progress = through, by.Moment
	f.route.Progress, f.route.ProgressPort = by.Moment, f.wire.SrcPort
	for w := &f.window; w.count > 0; {
		s := w.at(0)
		if !s.PSN.Before(through) {
			break
		}
		if s.PSN == by.PSN && s.Frame > f.resent {
			r.Latency.Add(by.Since(s.Moment))
		}
		if s.IsRead() && continuesRead(by.Operation()) && (w.count == 1 || by.PSN.Before(w.at(1).PSN)) {
			break
		}
		if f.reads > 0 && s.passedOverBy(by) {
			f.naked = by.Frame // an implied NAK, unless the sniffer missed the response
		}
		f.retireRequest(s)
		w.pop()
	}
	if f.recovery != nil {
		f.recover(by)
	}
}

func (f *flow) retireRequest(s *Sample) {
	if s.Size > f.requests.Delivered {
		f.requests.Delivered = s.Size
		f.route.Delivered = max(f.route.Delivered, s.Size)
	}
	if s.BadICRC() && s.Frame > f.resent {
		f.route.BadICRCAccepted = true
	}
	traits := s.Traits()
	f.accepted[traits.Verb] = true
	switch {
	case traits.Invalidates:
		f.remembers().key(s.Key).Invalidated = *s
	case traits.Verb != Send && traits.Starts:
		m := f.remembers()
		m.accept(s, traits.Verb)
		if traits.usesReadDepth() {
			f.reads--
			f.requests.ReadDepth = max(f.requests.ReadDepth, s.OpenReads)
		}
		if traits.Verb == Read {
			m.wanted += uint64(f.span(s))
		}
	}
}

func (f *flow) takeReadData(s *Sample) {
	if continuesRead(s.Operation()) {
		f.learnMTU(s.Payload)
	}
	m := f.remembers()
	m.got++
	// A READ's first response may skip requests that asked for no answer; no later one skips anything.
	midway, oldest := followsReadData(s.Operation()), f.window.covering(f.requests.Acked)
	if rec := f.recovery; midway && rec != nil && rec.Late.Count+rec.Resent > 0 && rec.absent != nil && rec.absent.has(s.PSN) {
		// A READ that came late or again took this PSN, which was not known while the MTU was not.
		rec.absent.set(s.PSN, 1, false)
		rec.Missed.Count -= min(1, rec.Missed.Count)
	}
	if f.requests.Acked.Before(s.PSN) && (midway || oldest != nil && oldest.IsRead()) {
		s.Marks |= MarkAfterGap
		m.skipped, f.naked = *s, s.Frame // an implied NAK
		m.firstSkipped.KeepFirst(s.Moment)
	}
}

func (f *flow) takeACK(s *Sample) {
	r := &f.requests
	if n, given := s.Syndrome.Credits(); given {
		f.takeCredits(n, s)
	} else {
		r.Credits.Withheld = true
	}
	unsent := !s.PSN.Before(r.Next.Add(int(f.slack))) || !r.Worked() && s.PSN.Before(r.Acked.Add(-1))
	if unsent || f.peer.heard != nil && f.peer.heard.Stray.Last.Frame == f.peer.answer.Frame {
		f.takeStray(s, unsent)
	}
}

// takeStray follows ACKs for a PSN that was not sent. One means only that the
// capture missed a packet; the same one for request after request means more.
func (f *flow) takeStray(s *Sample, unsent bool) {
	if f.window.count == 0 && f.peer.heard == nil {
		return
	}
	stray := &f.peer.hears().Stray
	request := stray.LastRequest // a resend of it is in no window
	if f.window.count > 0 {
		request = *f.window.at(f.window.count - 1)
	}
	last := &stray.Last
	switch {
	case last.Seen() && last.PSN == s.PSN && last.MSN() == s.MSN() && last.Syndrome == s.Syndrome:
		if f.last.Frame > last.Frame {
			stray.Repeats++
		}
		stray.Last, stray.LastRequest = *s, request
	case unsent && stray.Repeats == 0 && f.window.count > 0:
		*stray = Stray{First: *s, Last: *s, Request: request, LastRequest: request}
	}
}

// describeRefusal adds to a fatal NAK what the requester knows about it.
func (f *flow) describeRefusal(nak *Sample) {
	r := f.peer.heard.Refusal
	if r.NAK.Frame != nak.Frame {
		return
	}
	if s := f.window.covering(nak.PSN); s != nil {
		r.Request, r.Start = *s, *s
	}
	if m := f.memory; m != nil {
		if traits := r.Request.Traits(); traits.Verb == Write && !traits.Starts {
			r.Start = m.start
		}
		m.describe(r)
	}
	r.Accepted = f.accepted
}

func markOf(s *Sample) ulp.Mark {
	return ulp.Mark{Frame: uint64(s.Frame), Time: s.Time, Sequence: uint32(s.PSN)}
}
