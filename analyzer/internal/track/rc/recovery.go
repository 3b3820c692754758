package rc

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// recovery is the state of a flow that has had gaps or retransmissions. Most flows never need one.
type recovery struct {
	record.Anomalies
	open   *stall
	absent *absences
	unseen unseen
	// filledByRetry counts the retransmissions whose first copy was not seen.
	filledByRetry uint64
	// recent stalls have ended and are not tallied yet, because later packets
	// may still show what they were: a second ACK, or an overtaken original.
	recent   []*stall
	lastSign record.Sign
	// reaction is the shortest time from a sequence NAK to the retry that it asked for.
	reaction time.Duration
	// late is the first packet of the latest run that filled a gap unasked.
	late       record.Sample
	lateEnd    ib.PSN
	outOfOrder *outOfOrder
}

const recentStalls = 4

func (f *flow) recovers() *recovery {
	if f.recovery == nil {
		f.recovery = new(recovery)
	}
	return f.recovery
}

// latest returns the open stall, or else the one that ended last, or nil.
func (rec *recovery) latest() *stall {
	if rec.open == nil && len(rec.recent) > 0 {
		return rec.recent[len(rec.recent)-1]
	}
	return rec.open
}

// revisit handles a request that is behind the furthest one, and reports whether it is seen for the first time.
func (t *Tracker) revisit(f *flow, s *record.Sample) (fresh bool) {
	rec := f.recovers()
	switch fresh = f.fill(s); {
	case fresh && rec.open == nil:
		s.Marks |= record.MarkLate
		rec.Late.Add(1, s.Moment)
		if f.retryPSN != f.requests.NextPSN {
			rec.late = record.Sample{} // amid a round of retrying, it was not overtaken
		} else if s.PSN != rec.lateEnd || !rec.late.Seen() {
			rec.late = *s
		}
		rec.lateEnd = s.PSN.Add(1)
	case fresh || !f.reusesPSN(s) && !f.takeOutOfOrder(s):
		if t.retransmit(f, s); fresh {
			rec.filledByRetry++
		}
	}
	rec.open.countCopy(s)
	for _, e := range rec.recent {
		e.countCopy(s)
	}
	return fresh
}

// countCopy notes an old request, which may draw an ACK for the stall's PSNs whichever stall it belongs to.
func (e *stall) countCopy(s *record.Sample) {
	if e != nil && s.PSN.Before(e.high) {
		if e.copies++; s.AckReq || s.Traits().UsesReadDepth() {
			e.asking++
		}
	}
}

// fill reports whether the request was missing until now, and notes that it no longer is.
func (f *flow) fill(s *record.Sample) bool {
	rec, r := f.recovery, &f.requests
	recent := within(r.NextPSN, s.PSN, absenceSpan+1)
	if earlier := f.start.Sub(s.PSN); earlier > 0 {
		// The capture began after this packet was first sent.
		if f.start = s.PSN; !r.EverAcked() {
			r.OldestUnackedPSN = s.PSN
		}
		if recent {
			if rec.absent == nil {
				rec.absent = new(absences)
			}
			span := min(f.span(s), earlier)
			if rec.absent.set(s.PSN.Add(span), earlier-span, true); !s.IsRead() || f.mtu != 0 {
				rec.unseen.psns += int64(earlier - span)
				rec.miss(uint64(earlier-span), s.PSN.Add(span), s.Time, s.Moment)
			}
		}
		return true
	}
	if rec.absent == nil || !recent || !rec.absent.has(s.PSN) {
		return f.shortensRead(s)
	}
	span := min(f.span(s), r.NextPSN.Sub(s.PSN))
	rec.absent.set(s.PSN, span, false)
	rec.found(uint64(span), s.PSN)
	return true
}

// reusesPSN reports whether a new request took a PSN that the answered READ before it had used.
func (f *flow) reusesPSN(s *record.Sample) bool {
	if f.oneSided == nil || s.IsRead() || !s.PSN.Before(f.requests.OldestUnackedPSN) {
		return false
	}
	read := &f.oneSided.lastRead
	if !read.Seen() || !within(s.PSN, read.PSN, f.span(read)) {
		return false
	}
	if !f.recovery.Reused.Seen() {
		f.recovery.Reused, f.recovery.ReusedFrom = *s, *read
	}
	return true
}

func (t *Tracker) retransmit(f *flow, s *record.Sample) {
	rec := f.recovery
	s.Marks |= record.MarkResent
	rec.Retransmitted++
	rec.late = record.Sample{}
	f.lastRetransmitted = s.Moment
	if !f.refused() && (s.PSN.Before(f.retryPSN) || rec.open == nil && s.PSN != f.retryPSN) {
		t.rewind(f, s)
	}
	f.retryPSN = s.PSN.Add(f.span(s))
	if e := rec.latest(); e != nil {
		e.Retransmitted++
		e.Largest = max(e.Largest, s.Size)
		e.Missing = e.Missing && s.PSN != e.PSN
		e.passed = e.passed || !s.PSN.Before(e.gapEnd)
	}
}

// unanswerable reports whether no response can end the stall, so that only the requester's moving on can.
func (f *flow) unanswerable(e *stall) bool {
	return e.Answered || f.peer == nil || f.peer.responses == 0
}

// rewind notes that the requester went back to s.
func (t *Tracker) rewind(f *flow, s *record.Sample) {
	rec := f.recovery
	if e := rec.open; e != nil && e.PSN.Before(s.PSN) && f.unanswerable(e) {
		rec.end(true)
	}
	if e := rec.open; e != nil && !e.Answered && s.PSN.Before(e.PSN) && !s.PSN.Before(f.requests.OldestUnackedPSN) {
		e.retarget(s.PSN, f.window.covering(s.PSN))
	}
	if !rec.reopen(s.PSN) && rec.open == nil {
		before := rec.latest()
		e := t.openStall(f, s.PSN, s.Moment)
		e.ContinuesPrevious = before != nil && s.PSN.Before(before.high)
	}
	e := rec.open
	if e.Retries++; e.Retries == 1 {
		e.Retry = *s
	}
	switch wait := s.Since(e.LastSignal.Moment); {
	case e.asked && e.LastSignal.Syndrome.IsRNR():
		rec.RNRWaits.Add(wait)
	case e.asked && !f.outlastsReaction(wait):
		rec.reaction = min(cmp.Or(rec.reaction, wait), wait)
	default:
		f.timeSilence(e, s)
	}
	if s.BadICRC() {
		e.badCopies++
	}
	if m := f.oneSided; s.IsRead() && m != nil && m.skipped.Seen() && s.PSN.Before(m.skipped.PSN) {
		e.Incomplete, e.Witness = true, m.skipped
	}
	if pause := t.ethernet.PauseDuring(f.wire.Class(), e.Start, s.Time); pause != nil && e.NAKs == 0 {
		e.decide(record.Paused, record.Sample{Moment: pause.First})
	}
	e.LastRetry, e.End, e.high = *s, s.Time, f.requests.NextPSN
	e.asked, e.WentOn = false, false
	e.Unanswered++
}

// outlastsReaction reports whether a retry came so long after a sequence NAK that a timer sent it.
// Requesters ignore a NAK while they are going back, and NAKs get lost.
func (f *flow) outlastsReaction(wait time.Duration) bool {
	const slowerBy, soonest, longestRoundTrip = 20, 4 * time.Millisecond, 100 * time.Millisecond
	if f.recovery.reaction == 0 {
		return wait > max(longestRoundTrip, 2*f.requests.Latency.Min)
	}
	return wait > max(soonest, slowerBy*f.recovery.reaction, 2*f.requests.Latency.Min)
}

// timeSilence records how long the requester waited before a round that nothing asked for.
func (f *flow) timeSilence(e *stall, s *record.Sample) {
	since := max(e.Start, e.LastRetry.Time, e.LastSignal.Time)
	if s.Time-since < int64(shortestTimer) {
		return // the copy before this one was not captured, or no timer is so quick
	}
	e.Intervals.Add(time.Duration(s.Time - since))
	// Only two copies of one packet show the timer itself.
	if timed := e.First.Seen() || e.Retries > 1; timed && !e.Missing && (!s.IsRead() || !e.Answered) {
		f.recovery.Timeouts.Add(time.Duration(s.Time - since))
	}
}

func (t *Tracker) openStall(f *flow, psn ib.PSN, at record.Moment) *stall {
	rec, r := f.recovers(), &f.requests
	e := &stall{PSN: psn, gapEnd: psn, high: r.NextPSN, Start: at.Time, End: at.Time}
	e.doubted = f.repaired && within(f.repairedAt, psn.Add(1), absenceSpan)
	e.Answered = r.EverAcked() && psn.Before(r.OldestUnackedPSN)
	original := f.window.covering(psn)
	if original == nil {
		original = f.window.former(psn)
	}
	if original != nil {
		e.First, e.Start = *original, original.Time
	}
	if e.First.BadICRC() {
		e.badCopies++
	}
	// The requester's timer starts again with each response that it gets.
	if r.EverAcked() && r.Progress.Frame != at.Frame && e.Answered == (original == nil) {
		e.Start = min(max(e.Start, r.Progress.Time), at.Time)
		if original == nil {
			e.Start = r.Progress.Time
		}
	}
	if e.Answered && f.peer != nil {
		e.Response = f.peer.response
	}
	if before := rec.latest(); before != nil {
		e.Start = min(max(e.Start, before.End), at.Time)
	}
	rec.open, t.Stalled = e, true
	return e
}

// reopen takes up again a stall that only seemed to have ended. One that has opened
// since was a round of it whose first packets the capture missed.
func (rec *recovery) reopen(psn ib.PSN) bool {
	last := len(rec.recent) - 1
	if last < 0 || !rec.recent[last].inferred || rec.recent[last].PSN != psn {
		return false
	}
	e := rec.recent[last]
	if round := rec.open; round != nil {
		e.Retries, e.Unanswered, e.Retransmitted = e.Retries+round.Retries, e.Unanswered+round.Unanswered, e.Retransmitted+round.Retransmitted
		e.LastRetry, e.Largest = round.LastRetry, max(e.Largest, round.Largest)
	}
	rec.open, rec.recent, e.inferred, e.Answered = e, rec.recent[:last], false, e.Answered || e.Response.Seen()
	return true
}

// onNAK opens or continues a stall for a sequence or RNR NAK.
func (t *Tracker) onNAK(f *flow, s *record.Sample) {
	r := &f.requests
	if f.refused() || r.EverAcked() && s.PSN != r.OldestUnackedPSN {
		return // it is about something that has been settled since
	}
	rec := f.recovers()
	if e := rec.open; e != nil && e.Answered {
		rec.end(true)
	}
	if rec.open == nil {
		f.findGap(t.openStall(f, s.PSN, s.Moment))
	}
	e := rec.open
	e.End, e.ContinuesPrevious = s.Time, false
	switch {
	case s.Syndrome.IsRNR():
		if e.RNRs++; e.RNRs == 1 {
			e.Signal = *s
		}
	case e.RNRs > 0:
		return // packets in flight behind the refused one draw this; it means no loss
	default:
		if e.NAKs++; e.NAKs == 1 {
			e.Signal = *s
		}
	}
	e.LastSignal, e.asked = *s, true
}

// hear notes any answer to a flow that has had trouble.
func (f *flow) hear(s *record.Sample, refusal bool) {
	rec := f.recovery
	if e := rec.open; e != nil {
		e.Unanswered = 0
		if e.Answered && !refusal && !e.WentOn {
			e.Response = *s
		}
		if e.Incomplete && e.Answered && s.PSN == e.PSN {
			e.End = s.Time
			rec.end(false)
		}
	}
	// A credit update repeats the PSN, and answers no packet.
	update := s.PSN.Before(f.requests.OldestUnackedPSN) && s.Syndrome != f.peer.response.Syndrome
	if refusal || update || continuesRead(s.Operation()) {
		return
	}
	rec.open.countResponse(s)
	for _, e := range rec.recent {
		e.countResponse(s)
	}
}

func (e *stall) countResponse(s *record.Sample) {
	if e == nil || s.PSN.Before(e.PSN) || !s.PSN.Before(e.high) {
		return
	}
	if e.responses, e.lastResponse = e.responses+1, s.Time; e.sign() == record.SpuriousTimeout {
		e.Witness = *s
	}
}

// recover ends the open stall if a response has just acknowledged its PSN.
func (f *flow) recover(by *record.Sample) {
	if e := f.recovery.open; e != nil && !e.Answered && e.PSN.Before(f.requests.OldestUnackedPSN) {
		e.Response, e.End = *by, by.Time
		f.recovery.end(by.Marks&record.MarkAfterGap != 0) // only the requester knows whether the gap was the sniffer's
	}
}

// moveOn notes a new request of a flow that has had trouble.
func (f *flow) moveOn(s *record.Sample, span int) {
	rec := f.recovery
	if rec.absent != nil {
		if unknown := s.PSN.Sub(f.requests.NextPSN); unknown <= int(f.unsureReadPSNs) {
			rec.absent.set(f.requests.NextPSN, unknown, false)
		}
		rec.absent.set(s.PSN, span, false)
	}
	e := rec.open
	if e == nil || e.Retries == 0 {
		return
	}
	e.WentOn = true
	// A requester that was still stuck would have gone back again by now, even with doubling waits.
	const patience = 3
	if f.unanswerable(e) && s.Since(e.LastRetry.Moment) > patience*e.Intervals.Max {
		rec.end(true)
	}
}

func (rec *recovery) end(inferred bool) {
	rec.open.inferred = inferred
	if len(rec.recent) == recentStalls {
		s := rec.recent[0].describe(rec.lastSign)
		rec.Ended[s.Sign].Add(&s)
		rec.lastSign = s.Sign
		rec.recent = slices.Delete(rec.recent, 0, 1)
	}
	rec.recent, rec.open = append(rec.recent, rec.open), nil
}

// snapshot returns a copy in which every ended stall is tallied.
func (rec *recovery) snapshot() *record.Anomalies {
	a, sign := rec.Anomalies, rec.lastSign
	a.Holes = slices.Clone(a.Holes)
	for _, e := range rec.recent {
		s := e.describe(sign)
		a.Ended[s.Sign].Add(&s)
		sign = s.Sign
	}
	if rec.open != nil {
		a.Open = new(rec.open.describe(sign))
	}
	return &a
}

// miss notes that n packets from a PSN on were not seen, between a time and the frame that shows it.
func (rec *recovery) miss(n uint64, psn ib.PSN, since int64, at record.Moment) {
	if n > 0 {
		rec.Holes.Add(record.Hole{From: since, To: at.Time, Counted: record.Counted{Count: n, First: at}, Sequence: uint32(psn)})
	}
}

// found takes back n packets that have come after all.
func (rec *recovery) found(n uint64, psn ib.PSN) {
	rec.unseen.psns = max(0, rec.unseen.psns-int64(n))
	i := len(rec.Holes) - 1
	for i > 0 && psn.Before(ib.PSN(rec.Holes[i].Sequence)) {
		i--
	}
	if i >= 0 && rec.Holes[i].Count > n {
		rec.Holes[i].Count -= n
	} else if i >= 0 {
		rec.Holes = slices.Delete(rec.Holes, i, i+1)
	}
}
