package rc

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// At the receiver, loss and reordering both begin with a gap and a NAK. They
// differ afterwards: a packet that was only overtaken arrives once more than
// those behind it. This file looks for that extra copy.

// outOfOrder is a lone extra copy of packets that had been missing. The request
// after it shows whether it was really the start of another round of retrying.
type outOfOrder struct {
	stall *stall
	first record.Sample
	next  ib.PSN
	late  bool // long enough after the NAK to be a timeout's
}

// maxGap bounds the run of missing packets that is watched.
const maxGap = 256

// findGap notes which packets were missing when a NAK opened the stall.
func (f *flow) findGap(e *stall) {
	rec := f.recovery
	if e.PSN.Before(f.start) || f.requests.NextPSN.Before(e.PSN) {
		e.Missing = true
		return
	}
	late := rec.late
	if rec.late = (record.Sample{}); late.Seen() && late.PSN == e.PSN {
		e.decide(record.OutOfOrder, late) // it arrived while the NAK was on its way
		rec.Late.Count -= min(uint64(rec.lateEnd.Sub(e.PSN)), rec.Late.Count)
		return
	}
	for rec.absent != nil && e.gapEnd.Before(f.requests.NextPSN) && e.gapEnd.Sub(e.PSN) < maxGap && rec.absent.has(e.gapEnd) {
		e.gapEnd = e.gapEnd.Add(1)
	}
	e.Missing = e.gapEnd != e.PSN
}

func (e *stall) wasMissing(psn ib.PSN) bool {
	return e != nil && e.RNRs == 0 && !psn.Before(e.PSN) && psn.Before(e.gapEnd)
}

// takeOutOfOrder looks at a repeated request, and reports whether it is an overtaken original rather than a retransmission.
func (f *flow) takeOutOfOrder(s *record.Sample) bool {
	rec := f.recovery
	if rec.outOfOrder != nil {
		s.Marks |= record.MarkLate
		return true
	}
	e := rec.open
	for i := 0; i < len(rec.recent) && !e.wasMissing(s.PSN); i++ {
		e = rec.recent[i]
	}
	if !e.wasMissing(s.PSN) || e.decided || e != rec.latest() && !s.PSN.Before(rec.latest().PSN) {
		return false
	}
	if e.Retry.PSN != e.PSN && e.Retry.Traits().UsesReadDepth() || s.PSN != e.PSN && s.IsRead() {
		return false // a lost response sends the requester back too, with no NAK to show for it
	}
	// A copy this late is a retransmission after a timeout, unless the requester had clearly got past it.
	late := e.timedOutAt(s)
	if late && (e == rec.open || !e.high.Before(f.requests.NextPSN)) {
		return false
	}
	if e == rec.open && !e.passed {
		// The original came in before the retransmission, which is this.
		e.decide(record.OutOfOrder, e.Retry)
		e.asked = true
		return false
	}
	s.Marks |= record.MarkLate
	e.decide(record.OutOfOrder, *s)
	rec.outOfOrder = &outOfOrder{stall: e, first: *s, next: s.PSN.Add(1), late: late}
	return true
}

// timedOutAt reports whether a copy comes so long after the NAK that a timer could have sent it:
// far later than the first resend did, or after a second wait as long as a first that was no round trip.
func (e *stall) timedOutAt(s *record.Sample) bool {
	const roundTrip, shortestTimeout, slowerBy = 500 * time.Microsecond, 1500 * time.Microsecond, 20
	reaction := e.Retry.Since(e.Signal.Moment)
	return s.Since(e.Signal.Moment) > max(roundTrip, slowerBy*reaction) || reaction > shortestTimeout && s.Since(e.Retry.Moment) > reaction/2
}

// settleOutOfOrder decides, by the request that follows it, what a lone extra copy was.
func (t *Tracker) settleOutOfOrder(f *flow, s *record.Sample) {
	rec := f.recovery
	lone := rec.outOfOrder
	e := lone.stall
	if e.wasMissing(s.PSN) && !s.PSN.Before(lone.next) {
		lone.next = s.PSN.Add(1)
		return
	}
	rec.outOfOrder = nil
	if s.PSN.Before(f.requests.NextPSN) && (lone.late || s.PSN != f.retryPSN && !s.PSN.Before(e.PSN)) {
		e.decided = false
		lone.first.Marks &^= record.MarkLate
		t.retransmit(f, &lone.first)
	}
}
