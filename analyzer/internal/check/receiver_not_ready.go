package check

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// rnrForever is the RNR retry count that means no limit.
	rnrForever = 7
	// A few RNR NAKs that clear are normal. They matter once they take this long, or this share of the connection's time.
	noticeableWait  = 100 * time.Millisecond
	noticeableShare = 20
)

// receiverNeverReady holds if RNR NAKs used up the retries, or are still coming when the capture ends.
func receiverNeverReady(q *requester) *Finding {
	e := q.Trouble.Open
	if e == nil || e.RNRs == 0 || e.Unanswered >= unansweredRounds {
		return nil
	}
	allowed, known := q.Handshake.RNRRetries(q.role)
	wait := e.LastNAK.Syndrome.RNRTimer().Duration()
	exceeded := known && allowed < rnrForever && e.RNRs > allowed
	// With no handshake to give the limit, a sender that does not come back after the wait has given up.
	gaveUp := !known && e.RNRs <= rnrForever && e.Unanswered == 0 && q.quietSince(e.LastNAK.Moment) > 2*wait+noticeableWait
	if worst := q.Trouble.Tallies[track.NotReady].Worst; !exceeded && !gaveUp && (e.RNRs < 2 || worst != nil && e.Cost() <= 2*worst.Cost()) {
		return nil
	}
	if waiting := q.quietSince(e.LastNAK.Moment) <= 2*wait; waiting && !exceeded && e.RNRs <= rnrForever && e.Cost() < noticeableWait {
		return nil // the capture ended amid a wait of the kind that clears
	}
	f := q.finding(ReceiverNotReady, Error, "%v had no receive posted for QP %v", q.receiver(), q.peer().QP)
	f.Cost, f.Occurrences = e.Cost(), e.RNRs
	q.citeRNR(f, e)
	last := fmt.Sprintf("refusal %s", words.Number(e.RNRs))
	switch {
	case exceeded:
		grant := track.REP
		if q.role == track.Server {
			grant = track.REQ
		}
		f.cite(e.LastNAK, "%s; the %v allowed %s", last, grant, words.Count(allowed, "retry"))
		f.citeFrame(q.Handshake.Copies(grant).First, grant.String(), "RNR retry count %d, for the %v's sends", allowed, q.role)
		f.Symptom = symptom("sender", wcRNRExceeded, true)
	case gaveUp:
		f.cite(e.LastNAK, "%s; the sender does not try again", last)
		f.Symptom = symptom("sender", wcRNRExceeded, true)
	case known && allowed == rnrForever, e.RNRs > rnrForever:
		f.Headline += fmt.Sprintf(", and the sender was still waiting after %s", lasted(e.Cost()))
		f.cite(e.LastNAK, "%s; RNR retry 7 means for ever", last)
		f.Symptom, f.Stalled = "the sender sees no error: its request never completes", !q.Closed().Seen()
	default:
		f.cite(e.LastNAK, "%s", last)
		f.Symptom, f.Stalled = symptom("sender", wcRNRExceeded, false)+", unless its RNR retry count is 7", !q.Closed().Seen()
	}
	return q.adviseOnRNR(f, e)
}

// receiverSlow reports RNR waits that ended.
func receiverSlow(q *requester, t *track.Tally) *Finding {
	naks := q.Trouble.RNRNAKs.Count
	f := q.slow(ReceiverNotReady, t, "%v posted receives late for QP %v: %s cost %s", q.receiver(), q.peer().QP, words.Count(naks, "RNR NAK"), lasted(t.Cost))
	if t.Cost < noticeableWait && t.Cost < q.Duration()/noticeableShare {
		f.Severity = Note
	}
	if t.Count == 1 && t.Worst == q.Trouble.Open {
		f.Severity = Note
		f.Headline = fmt.Sprintf("%v had no receive posted for QP %v, and the capture ends before the next attempt shows more", q.receiver(), q.peer().QP)
	}
	f.Occurrences = int(naks)
	q.citeRNR(f, t.Worst)
	f.cite(t.Worst.Answer, "accepted after %s and %s", words.Count(t.Worst.RNRs, "refusal"), lasted(t.Worst.Cost()))
	return q.adviseOnRNR(f, t.Worst)
}

func (q *requester) citeRNR(f *Finding, e *track.Episode) {
	label := "first attempt"
	if accepted := e.PSN.Sub(q.FirstPSN); accepted > 0 {
		label += ", after " + words.Count(accepted, "packet") + " had been accepted"
	}
	f.cite(e.Original, "%s", label)
	timer := e.NAK.Syndrome.RNRTimer()
	origin := ""
	if timer == 0 {
		origin = ", the rdma_cm default and the longest"
	}
	f.cite(e.NAK, "wait %s (timer code %d%s)", lasted(timer.Duration()), uint8(timer), origin)
}

func (q *requester) adviseOnRNR(f *Finding, e *track.Episode) *Finding {
	if refused := e.LastResend; refused.Seen() && refused.PSN == e.PSN && refused.Traits().Starts &&
		refused.Traits().Verb != track.Send && !refused.Traits().Receive {
		f.Headline = fmt.Sprintf("%s was not ready for a %v, which needs no receive", q.target(), refused.Traits().Verb)
		f.variant = "paging"
		return f.note("on-demand paging answers a page fault in this way").next("on %v, pin or prefetch the memory; `rdma statistic show mr` counts the faults",
			q.receiver())
	}
	f.next("on %v, post receives before accepting, and repost them as they complete; out_of_buffer in `rdma statistic show` counts the misses", q.receiver())
	if e.NAK.Syndrome.RNRTimer().Duration() >= noticeableWait {
		f.next("set min_rnr_timer to 12 (0.64 ms) with ibv_modify_qp there, so that a miss costs less")
	}
	return f
}
