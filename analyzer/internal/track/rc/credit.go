package rc

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// creditWait follows a requester whose responder has advertised no credit.
type creditWait struct {
	empty, grant record.Sample
}

// takeCredits notes the credits that an ACK advertises. The requester may start that many messages past the ACK's MSN.
func (f *flow) takeCredits(n int, s *record.Sample) {
	c := &f.requests.Credits
	if !c.Given {
		c.Given, c.Least = true, uint16(n)
	}
	c.Least, c.Most = min(c.Least, uint16(n)), max(c.Most, uint16(n))
	w := f.credit
	switch {
	case n == 0 && w == nil:
		f.credit = &creditWait{empty: *s}
	case n == 0 && (!w.empty.Seen() || w.empty.PSN != s.PSN):
		*w = creditWait{empty: *s}
	case n > 0 && w != nil && w.empty.PSN != s.PSN:
		*w = creditWait{} // the grant came with an ordinary ACK, so the requester was not waiting
	case n > 0 && w != nil && !w.grant.Seen():
		w.grant = *s
	}
}

// spendCredit looks at a new request. A sender that was idle looks the same as
// one that waited, unless it moves the moment that it is granted a credit.
func (f *flow) spendCredit(s *record.Sample, traits record.Traits) {
	w := *f.credit
	*f.credit = creditWait{}
	if !w.empty.Seen() || !w.grant.Seen() || !traits.Receive {
		return // only what takes a receive needs a credit
	}
	if f.peer == nil || f.peer.window.newest > w.empty.Time {
		return // it may just be replying to the peer
	}
	const prompt = 10 // the reaction takes at most a tenth of the wait
	if wait := w.grant.Since(w.empty.Moment); wait > 0 && s.Since(w.grant.Moment) <= min(wait/prompt, 5*time.Millisecond) {
		f.recovers().Ended[record.NoCredit].Add(&record.Stall{
			Sign: record.NoCredit, Start: w.empty.Time, End: w.grant.Time, First: eventOf(s), Signal: eventOf(&w.empty), Response: eventOf(&w.grant),
		})
	}
}
