package track

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// mirrored reports whether a packet of a flow is only the capture's second copy.
func (t *Tracker) mirrored(f *flow, p *packet.Packet, s *Sample, answer bool) bool {
	if f.isNews(s, answer) {
		t.duplicates.remember(identityOf(p), p, s.Moment)
		return false
	}
	provoked := f.naked
	if answer && f.peer != nil {
		provoked = f.peer.resent
	}
	return t.duplicates.isCopy(p, s.Moment, provoked) && !t.sentTwice(f, s)
}

// isNews reports whether a packet moves its flow on, which an earlier copy would have done already.
func (f *flow) isNews(s *Sample, answer bool) bool {
	if answer {
		return f.answers > 0 && !s.PSN.Before(f.through) && (s.Operation() != bth.Acknowledge || s.Syndrome.IsACK())
	}
	return s.PSN == f.requests.Next && f.requesting() && f.held == nil
}

// Without an IP ID, a packet that is sent twice within microseconds has the same
// bytes as a mirror's copy. This file holds the reasons for taking it as sent twice.

// sentTwice reports whether a packet that the duplicate filter has just matched had a cause of its own.
func (t *Tracker) sentTwice(f *flow, s *Sample) bool {
	original := t.duplicates.twin
	if original == nil {
		return false
	}
	var caused bool
	if s.Operation().IsResponse() {
		caused = f.answersAnew(s, original.Frame)
	} else {
		caused = f.asksAnew(s, *original, t.census.Duplicates.Count > 0)
	}
	if caused {
		*original = s.Moment
	}
	return caused
}

// answersAnew reports whether an ACK repeats because a further request was taken for a duplicate.
func (f *flow) answersAnew(s *Sample, original record.Ref) bool {
	requester := f.peer
	if !s.isACK() || requester == nil || !requester.requesting() || requester.last.Frame < original {
		return false
	}
	distance := s.PSN.Sub(requester.requests.Next)
	return s.MSN() == 0 && distance >= 0 || max(distance, -distance) > absenceSpan
}

// asksAnew reports whether a request had reason to go again. mirrored says whether the capture has had copies so far.
func (f *flow) asksAnew(s *Sample, original record.Moment, mirrored bool) bool {
	switch {
	case f.pairing <= Guessed && f.route.naked > original.Frame:
		return true // the NAK may have been put down to another QP
	case !mirrored && f.recovery != nil && f.recovery.Open != nil:
		return true // an overtaken original, and then its resend
	case f.setup == nil:
		return false
	}
	timeout, known := f.setup.ACKTimeout(f.role)
	return known && s.Since(original) >= max(timeout, 1).Duration()
}
