package track

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// At the receiver, loss and reordering both begin with a gap and a NAK. They
// differ afterwards: a packet that was only overtaken arrives once more than
// those behind it. This file looks for that extra copy.

// straggler is a lone extra copy of packets that had been missing. The request
// after it shows whether it was really the start of another round of resending.
type straggler struct {
	episode *Episode
	first   Sample
	next    ib.PSN
	late    bool // long enough after the NAK to be a timeout's
}

// maxHole bounds the run of missing packets that is watched.
const maxHole = 256

// findHole notes which packets were missing when a NAK opened the episode.
func (f *flow) findHole(e *Episode) {
	rec := f.recovery
	if e.PSN.Before(f.start) || f.requests.Next.Before(e.PSN) {
		e.Absent = true
		return
	}
	late := rec.late
	if rec.late = (Sample{}); late.Seen() && late.PSN == e.PSN {
		e.decide(Overtaken, late) // it arrived while the NAK was on its way
		rec.Late.Count -= min(uint64(rec.lateEnd.Sub(e.PSN)), rec.Late.Count)
		return
	}
	for rec.absent != nil && e.holeEnd.Before(f.requests.Next) && e.holeEnd.Sub(e.PSN) < maxHole && rec.absent.has(e.holeEnd) {
		e.holeEnd = e.holeEnd.Add(1)
	}
	e.Absent = e.holeEnd != e.PSN
}

func (e *Episode) wasMissing(psn ib.PSN) bool {
	return e != nil && e.RNRs == 0 && !psn.Before(e.PSN) && psn.Before(e.holeEnd)
}

// takeStraggler looks at a repeated request, and reports whether it is an overtaken original rather than a resend.
func (f *flow) takeStraggler(s *Sample) bool {
	rec := f.recovery
	if rec.straggler != nil {
		s.Marks |= MarkLate
		return true
	}
	e := rec.Open
	for i := 0; i < len(rec.recent) && !e.wasMissing(s.PSN); i++ {
		e = rec.recent[i]
	}
	if !e.wasMissing(s.PSN) || e.decided || e != rec.Open && rec.Open != nil && !s.PSN.Before(rec.Open.PSN) {
		return false
	}
	if e.Resend.PSN != e.PSN && e.Resend.Traits().usesReadDepth() || s.PSN != e.PSN && s.IsRead() {
		return false // a lost response sends the requester back too, with no NAK to show for it
	}
	// A copy this late is a resend after a timeout, unless the requester had clearly got past it.
	late := e.timedOutAt(s)
	if late && (e == rec.Open || !e.high.Before(f.requests.Next)) {
		return false
	}
	if e == rec.Open && !e.passed {
		// The original came in before the resend, which is this.
		e.decide(Overtaken, e.Resend)
		e.asked = true
		return false
	}
	s.Marks |= MarkLate
	e.decide(Overtaken, *s)
	rec.straggler = &straggler{episode: e, first: *s, next: s.PSN.Add(1), late: late}
	return true
}

// timedOutAt reports whether a copy comes so long after the NAK that a timer could have sent it:
// far later than the first resend did, or after a second wait as long as a first that was no round trip.
func (e *Episode) timedOutAt(s *Sample) bool {
	const roundTrip, shortestTimeout, slowerBy = 500 * time.Microsecond, 1500 * time.Microsecond, 20
	reaction := e.Resend.Since(e.NAK.Moment)
	return s.Since(e.NAK.Moment) > max(roundTrip, slowerBy*reaction) || reaction > shortestTimeout && s.Since(e.Resend.Moment) > reaction/2
}

// settleStraggler decides, by the request that follows it, what a straggler was.
func (t *Tracker) settleStraggler(f *flow, s *Sample) {
	rec := f.recovery
	lone := rec.straggler
	e := lone.episode
	if e.wasMissing(s.PSN) && !s.PSN.Before(lone.next) {
		lone.next = s.PSN.Add(1)
		return
	}
	rec.straggler = nil
	if s.PSN.Before(f.requests.Next) && (lone.late || s.PSN != f.cursor && !s.PSN.Before(e.PSN)) {
		e.decided = false
		lone.first.Marks &^= MarkLate
		t.resend(f, &lone.first)
	}
}
