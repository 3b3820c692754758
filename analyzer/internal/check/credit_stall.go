package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

func creditStall(q *requester, t *track.Tally) *Finding {
	if t.Cost < tinyTimeout || t.Cost < q.Duration()/noticeableShare {
		return nil
	}
	e := t.Worst
	f := q.slow(CreditStall, t, "%v waited %s for end-to-end credits from %s", q.sender(), lasted(t.Cost), q.target())
	f.cite(e.NAK, "advertises 0 credits")
	f.cite(e.Answer, "grants a credit, %s later", lasted(e.Cost()))
	f.cite(e.Original, "follows within %s, so it had been waiting", lasted(e.Original.Since(e.Answer.Moment)))
	if h := q.Handshake; h != nil && h.Accept.Known && (!h.Accept.FlowControl || !h.Offer.FlowControl) {
		f.note("the handshake's flow-control bit is off, but it binds nothing: credits come from the ACKs")
	}
	return f.next("on %v, keep more receives posted: each one is a credit", q.receiver())
}
