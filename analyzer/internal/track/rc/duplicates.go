package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// mirrored reports whether a packet of a flow is only the capture's second copy.
func (t *Tracker) mirrored(f *flow, p *packet.Packet, s *record.Sample, response bool) bool {
	if f.isNews(s, response) {
		t.Recent.Remember(ledger.IdentityOf(p), p, s.Moment)
		return false
	}
	provoked := f.lastNAK
	if response && f.peer != nil {
		provoked = f.peer.lastRetransmitted
	}
	return t.Recent.IsCopy(p, s.Moment, provoked) && !t.sentTwice(f, s)
}

// isNews reports whether a packet moves its flow on, which an earlier copy would have done already.
func (f *flow) isNews(s *record.Sample, response bool) bool {
	if response {
		return f.responses > 0 && !s.PSN.Before(f.expectedPSN) && (s.Operation() != bth.Acknowledge || s.Syndrome.IsACK())
	}
	return s.PSN == f.requests.NextPSN && f.requesting() && f.maybeNewQP == nil
}

// Without an IP ID, a packet that is sent twice within microseconds has the same
// bytes as a mirror's copy. This file holds the reasons for taking it as sent twice.

// sentTwice reports whether a packet that the duplicate filter has just matched had a cause of its own.
func (t *Tracker) sentTwice(f *flow, s *record.Sample) bool {
	original := t.Recent.Twin
	if original == nil {
		return false
	}
	var caused bool
	if s.Operation().IsResponse() {
		caused = f.answersAnew(s, original.Moment)
	} else {
		caused = f.asksAnew(s, original.Moment, t.oneTooMany(original))
	}
	if caused {
		original.Moment, original.Copies = s.Moment, 0
	}
	return caused
}

// answersAnew reports whether an ACK repeats because a further request was taken for a duplicate.
func (f *flow) answersAnew(s *record.Sample, original record.Moment) bool {
	requester := f.peer
	if !s.IsACK() || requester == nil || !requester.requesting() || requester.last.Before(original) {
		return false
	}
	distance := s.PSN.Sub(requester.requests.NextPSN)
	return s.MSN() == 0 && distance >= 0 || max(distance, -distance) > absenceSpan
}

// oneTooMany reports whether a packet has now come more often than this capture's mirror, if it has one, shows each.
func (t *Tracker) oneTooMany(original *ledger.Original) bool {
	copies := t.Counts.Duplicates.Count
	return uint64(original.Copies-1)*(t.Counts.RDMA()-copies) >= copies
}

// asksAnew reports whether a request had reason to go again.
func (f *flow) asksAnew(s *record.Sample, original record.Moment, oneTooMany bool) bool {
	switch {
	case f.pairing <= record.Guessed && original.Before(f.hostPair.lastNAK):
		return true // the NAK may have been put down to another QP
	case oneTooMany && f.recovery != nil && (f.recovery.open != nil || f.recovery.latest().wasMissing(s.PSN)):
		return true // an overtaken original and its retransmission, in either order
	case oneTooMany && (s.PSN == f.retryPSN || !f.lastRetransmitted.Before(original) && f.peer != nil && original.Before(f.peer.response.Moment)):
		return true // the next of a round of retrying, or a new round after a response that fell short
	case f.setup == nil:
		return false
	}
	timeout, known := f.setup.ACKTimeout(f.role)
	return known && s.Since(original) >= max(timeout, 1).Duration()
}
