package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

// icrcError holds if every copy of the request, or the answer that is being ignored, fails its ICRC.
// If any such packet was ever accepted, the capture altered it, and the wire did not.
func icrcError(s *silence) *Finding {
	switch {
	case s.out().BadICRCAccepted:
		return nil
	case s.allCorrupt && (s.episode == nil || !s.episode.AckedBefore):
		f := s.explain(ICRCError, "the packets from %v have a bad ICRC, so %v ignores them", s.sender(), s.receiver())
		f.note("every copy fails; a mirror that rewrites headers would show the same, but its packets would be answered")
		return adviseOnICRC(f, s.requester)
	case s.episode != nil && s.episode.AckedBefore && s.episode.Answer.BadICRC() && !s.allCorrupt && !s.back().BadICRCAccepted:
		f := s.explain(ICRCError, "the answers from %v have a bad ICRC, so %v ignores them", s.receiver(), s.sender())
		return adviseOnICRC(f.cite(s.episode.Answer, "bad ICRC"), s.requester)
	}
	return nil
}

// corruptedAndResent reports packets that were repaired by a resend.
func corruptedAndResent(q *requester, t *track.Tally) *Finding {
	f := q.slow(ICRCError, t, "packets from %v were corrupted on the way %s and sent again, which cost %s", q.sender(), times(t.Count), lasted(t.Cost))
	f.cite(t.First.Original, "bad ICRC")
	f.cite(t.First.LastResend, "sent again, intact")
	return adviseOnICRC(f, q)
}

func adviseOnICRC(f *Finding, q *requester) *Finding {
	f.next("capture at the sender too: good there and bad here means that the path rewrites the packets (NAT does) or corrupts them")
	return f.next("on %v, watch rx_icrc_encapsulated in `rdma statistic show`", q.receiver())
}
