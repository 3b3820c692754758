package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// packetLoss reports resends that nothing but loss explains: after a gap, after a timeout, or of what had been answered.
func packetLoss(q *requester, gaps, timeouts, repeats track.Tally) *Finding {
	all := merge(merge(gaps, timeouts), repeats)
	if all.Count == 0 {
		return nil
	}
	e := all.Worst
	for _, t := range []*track.Tally{&timeouts, &repeats} {
		if t.Count > 0 && t.Worst.Cost() > e.Cost() {
			e = t.Worst
		}
	}
	cost := fmt.Sprintf("%s: %s resent, %s lost", times(all.Count), words.Count(all.Resent, "packet"), lasted(all.Cost))
	f := q.slow(PacketLoss, &all, "packets from %v to %v went missing %s", q.sender(), q.receiver(), cost)
	switch {
	case e.Incomplete:
		f.Headline = fmt.Sprintf("READ responses from %v to %v went missing %s", q.receiver(), q.sender(), cost)
	case all.Count == repeats.Count:
		f.Headline = fmt.Sprintf("answers from %v failed to reach %v in time %s", q.receiver(), q.sender(), cost)
		f.likely().suspect(ACKTimeoutTooShort, "the answers arrive, but after the sender's timeout", "from here, a late answer looks like a lost one")
	case all.Count == timeouts.Count:
		f.Headline = fmt.Sprintf("requests from %v to %v, or their answers, went missing %s", q.sender(), q.receiver(), cost)
		if e.PSN == q.FirstPSN && all.Count == 1 && e.Rounds > 1 {
			f.likely().suspect(PeerQPSilent, "the peer's QP was not ready yet", "only the very first request suffered; a barrier before sending cures that")
		}
	case gaps.Count > 0 && gaps.First.Original.Seen():
		f.suspect(Reordering, "the packets were only overtaken", "the NAK is the same; a capture at %v would tell", q.receiver())
	}
	citeLoss(f, e)
	if all.TimedOut > 0 && all.TimedOut < all.Cost {
		f.note("%s of that went to timeouts, and %s to go-back-N", lasted(all.TimedOut), lasted(all.Cost-all.TimedOut))
	}
	if t := q.Trouble; t.CNPs.Count+t.Marked.Count > 0 {
		f.note("the connection also saw %s and %s, which points to congestion", words.Count(t.Marked.Count, "ECN mark"), words.Count(t.CNPs.Count, "CNP"))
	}
	return q.adviseOnLoss(f)
}

// citeLoss tells the story of the costliest episode.
func citeLoss(f *Finding, e *track.Episode) {
	f.cite(e.Original, "first attempt")
	if e.Incomplete {
		f.cite(e.Witness, "comes after a gap in the responses")
	}
	f.cite(e.NAK, "the receiver is missing this PSN")
	if e.Gaps.Count > 0 {
		f.cite(e.LastResend, "sent again after a timeout of %s", lasted(e.Gaps.Max))
	}
	f.cite(e.Resend, "sent again")
	if e.AckedBefore {
		f.cite(e.Answer, "the answer that the sender was waiting for")
	} else {
		f.cite(e.Answer, "through, %s after the first attempt", lasted(e.Cost()))
	}
}

func (q *requester) adviseOnLoss(f *Finding) *Finding {
	if !q.onEthernet() {
		return f.next("find the link that drops: `ibqueryerrors`, and `ibtracert` for the path")
	}
	f.next("find the port that drops: `ethtool -S INTERFACE | grep -E 'discard|pause|crc'` on both hosts, then the switches' queue counters")
	return f.next("check that DSCP %d maps to a lossless priority along the path (`mlnx_qos -i INTERFACE`)", q.self().Wire.DSCP())
}
