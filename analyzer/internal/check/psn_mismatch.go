package check

import "github.com/ibdump-analyze/ibdump-analyze/internal/words"

// plausibleWindow is more packets than a requester has in flight, so a PSN further off belongs to another sequence.
const plausibleWindow = 1 << 12

// psnMismatch holds if the receiver takes new requests for duplicates.
func psnMismatch(q *requester) *Finding {
	t := q.Trouble
	stray := &t.Stray
	if t.Reused.Seen() {
		f := q.finding(PSNMismatch, Error, "%v reused PSN %v, which its own READ had taken, so %v discards the request as a duplicate",
			q.sender(), t.Reused.PSN, q.receiver())
		f.cite(t.ReusedFrom, "asks for %s, and takes a PSN for each response packet", words.Count(t.ReusedFrom.Length, "byte"))
		f.cite(t.Reused, "a new request with one of those PSNs")
		f.cite(stray.First, "acknowledges a PSN that was never sent")
		f.Symptom = "the request is never delivered, and the sender may see no error"
		return f.next("the sender's stack miscounts PSNs after a READ; check that both sides use the same path MTU")
	}
	// A capture that starts amid a resend also shows one ACK again and again, but only a little ahead, and after earlier messages.
	distance := stray.First.PSN.Sub(stray.Request.PSN)
	if stray.Repeats == 0 || stray.First.MSN() != 0 && (max(distance, -distance) <= plausibleWindow || stray.Repeats < 2) {
		return nil
	}
	f := q.finding(PSNMismatch, Error, "%s takes the requests of %v for duplicates: they are acknowledged and never delivered", q.target(), q.sender())
	f.cite(stray.Request, "a new request")
	f.cite(stray.First, "acknowledges a PSN that was never sent; MSN %d", stray.First.MSN())
	f.cite(stray.LastRequest, "a further request")
	f.cite(stray.Last, "the same PSN and MSN, %s more", times(stray.Repeats))
	f.Symptom = "the sender's requests may complete without error, while the receiver gets nothing"
	if q.stuck() {
		f.Symptom = symptom("sender", wcRetryExceeded, q.stopped(t.Open))
	}
	return q.adviseOnPSN(f)
}

// psnNeverSent holds if the receiver asks for a PSN from before the first request, and the sender never obeys.
func psnNeverSent(s *silence) *Finding {
	e := s.episode
	if !e.Absent || s.Worked() || e.NAKs == 0 || !e.LastResend.Traits().Starts {
		return nil
	}
	if declared, known := s.Handshake.FirstPSN(s.role); known && declared == e.PSN &&
		s.FirstPSN.Sub(declared) < plausibleWindow && s.FirstPSN.Sub(declared) > 0 {
		return nil // the two agree, and the first packets go missing
	}
	f := s.explain(PSNMismatch, "%s expects PSN %v, but %v started at %v", s.target(), e.PSN, s.sender(), s.FirstPSN)
	f.citeFrame(s.First, "request, PSN "+s.FirstPSN.String(), "the first request")
	const fewPackets = 16
	if gap := s.FirstPSN.Sub(e.PSN); gap > 0 && gap <= fewPackets {
		f.likely().suspect(MTUBlackHole, "the sender did start there, and those packets are lost every time", "possible if this capture is from the receiver")
	}
	return s.adviseOnPSN(f)
}

func (q *requester) adviseOnPSN(f *Finding) *Finding {
	return f.next("`rdma res show qp`: sq-psn on %v must equal rq-psn on %v; check how the two exchange PSNs, and their byte order", q.sender(), q.receiver())
}
