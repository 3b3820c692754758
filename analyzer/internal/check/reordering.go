package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func reordering(q *requester, t *track.Tally) *Finding {
	e := t.First
	f := q.overtaken(t)
	f.cite(e.NAK, "the receiver takes the gap for loss")
	f.cite(e.Witness, "the original arrives after all")
	return f.cite(e.LastResend, "sent again")
}

// overtaken begins the warning, whether one capture proves it or two.
func (q *requester) overtaken(t *track.Tally) *Finding {
	f := q.slow(Reordering, t, "packets from %v to %v were overtaken %s; nothing was lost, but the sender resent %s",
		q.sender(), q.receiver(), times(t.Count), words.Count(t.Resent, "packet"))
	return f.next("keep a QP's packets on one path: check the switches for adaptive routing or per-packet balancing, and bonds for round-robin")
}

// harmlessReordering notes packets that came out of order and were accepted.
func harmlessReordering(q *requester) *Finding {
	late := q.Trouble.Late
	if late.Count == 0 || q.Trouble.Resent > 0 {
		return nil
	}
	f := q.finding(Reordering, Note, "%s from %v came out of order, at no cost", words.Count(late.Count, "packet"), q.sender())
	f.Occurrences = int(late.Count)
	f.citeFrame(late.First, "request", "comes after a later one, and draws no NAK")
	return f.note("adaptive routing does this, and so does a sniffer or mirror with several queues")
}
