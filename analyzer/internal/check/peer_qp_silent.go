package check

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// peerQPSilent explains requests that the capture near their receiver shows to arrive, and to draw no answer.
func peerQPSilent(s *silence, there *requester) *Finding {
	e := there.Trouble.Open
	verb := "has stopped answering"
	if s.neverWorked() {
		verb = "never answers"
	}
	f := s.explain(PeerQPSilent, "requests from %v reach %v, whose QP %v %s", s.sender(), s.receiver(), s.peer().QP, verb)
	f.cite(e.Original, "arrives")
	f.cite(e.LastResend, "arrives too, and draws no answer")
	if s.neverWorked() {
		f.note("a host drops without a word what is sent to a QP that does not exist, is not ready, or is connected to another address or partition")
	} else {
		f.note("a QP that was reset, destroyed or put in error drops requests without a word")
	}
	if size := e.LastResend.Size; s.onEthernet() && size > standardMTU && size > there.out().Delivered {
		f.likely().suspect(MTUBlackHole, "the receiver's own port drops packets this large", "it has acknowledged none of %s", words.Count(size, "byte"))
	}
	if !s.far().SeesReceiver() {
		f.likely().suspect(CaptureOneWay, "it answers, and the answers are lost", "that capture holds no packet at all from the host")
	}
	if !slices.ContainsFunc(there.At.Files, func(c track.Census) bool { return c.ICRCChecked > 0 }) {
		f.likely().suspect(ICRCError, "the packets arrive damaged", "that capture cuts them short, so their ICRC cannot be checked")
	}
	if !s.far().Sided {
		f.likely().note("this takes one of the captures to be at %v; their packets do not show where they were taken", s.receiver())
	}
	f.next("on %v, `rdma res show qp` should list lqpn %d in state RTR or RTS, connected to %v", s.receiver(), uint32(s.peer().QP), s.sender())
	return f.next("read that side's log: its first error, or its exit, is the cause")
}

// ignoredAtFirst holds if several copies of a request arrived intact before one was answered.
func (r *recoveries) ignoredAtFirst() *Finding {
	seen := r.theirs[track.Timeout]
	if r.here[track.Timeout].Count == 0 || seen.Count == 0 || r.out.Damaged > 0 {
		return nil
	}
	e, sent := seen.Worst, r.here[track.Timeout].Worst
	// One ignored copy could be an answer that the sniffer missed. And a message
	// whose last packet is lost is not owed an answer, though its first arrives.
	owed := e.Original.AckReq || e.Resend.AckReq || r.out.Lost == 0 && !r.far().Estimated
	if e.Rounds < 2 || e.Absent || e.BadCopies > 0 || !owed || e.PSN != sent.PSN || 2*seen.Count < r.here[track.Timeout].Count {
		return nil
	}
	t := r.take(track.Timeout)
	f := r.slow(PeerQPSilent, &t, "requests from %v reached %s and were ignored for %s, until a resend got through",
		r.sender(), r.target(), lasted(t.Cost))
	f.cite(sent.Original, "first attempt").cite(sent.LastResend, "resend %d", sent.Rounds).cite(sent.Answer, "the first answer")
	f.cite(e.Original, "arrives, and draws no answer").cite(e.Resend, "arrives too")
	if sent.PSN == r.FirstPSN {
		f.note("only the very first request suffered: the QP was not yet ready to receive")
		return f.next("have both sides move their QPs to RTR, and confirm that to each other, before either sends")
	}
	return f.next("on %v, look for drops in the adapter or the host: `ethtool -S INTERFACE | grep -E 'discard|drop'`, and `rdma statistic show`",
		r.receiver())
}
