package track

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// recovery is the state of a flow that has had gaps or resends. Most flows never need one.
type recovery struct {
	Trouble
	absent *absences
	// recent episodes have ended and are not tallied yet, because later packets
	// may still show what they were: a second ACK, or an overtaken original.
	recent   []*Episode
	lastKind EpisodeKind
	// late is the first packet of the latest run that filled a gap unasked.
	late      Sample
	lateEnd   ib.PSN
	straggler *straggler
}

const recentEpisodes = 4

func (f *flow) recovers() *recovery {
	if f.recovery == nil {
		f.recovery = new(recovery)
	}
	return f.recovery
}

// latest returns the open episode, or else the one that ended last, or nil.
func (rec *recovery) latest() *Episode {
	if rec.Open == nil && len(rec.recent) > 0 {
		return rec.recent[len(rec.recent)-1]
	}
	return rec.Open
}

// revisit handles a request that is behind the furthest one, and reports whether it is seen for the first time.
func (t *Tracker) revisit(f *flow, s *Sample) (fresh bool) {
	rec := f.recovers()
	switch fresh = f.fill(s); {
	case fresh && rec.Open == nil:
		s.Marks |= MarkLate
		rec.Late.Add(1, s.Moment)
		if f.cursor != f.requests.Next {
			rec.late = Sample{} // amid a round of resending, it was not overtaken
		} else if s.PSN != rec.lateEnd || !rec.late.Seen() {
			rec.late = *s
		}
		rec.lateEnd = s.PSN.Add(1)
	case fresh || !f.reusesPSN(s) && !f.takeStraggler(s):
		t.resend(f, s)
	}
	rec.Open.countCopy(s)
	for _, e := range rec.recent {
		e.countCopy(s)
	}
	return fresh
}

// countCopy notes an old request, which may draw an ACK for the episode's PSNs whichever episode it belongs to.
func (e *Episode) countCopy(s *Sample) {
	if e != nil && s.PSN.Before(e.high) {
		e.copies++
	}
}

// fill reports whether the request was missing until now, and notes that it no longer is.
func (f *flow) fill(s *Sample) bool {
	rec, r := f.recovery, &f.requests
	recent := within(r.Next, s.PSN, absenceSpan+1)
	if earlier := f.start.Sub(s.PSN); earlier > 0 {
		// The capture began after this packet was first sent.
		if f.start = s.PSN; !r.Worked() {
			r.Acked = s.PSN
		}
		if recent {
			if rec.absent == nil {
				rec.absent = new(absences)
			}
			span := min(f.span(s), earlier)
			if rec.absent.set(s.PSN.Add(span), earlier-span, true); !s.IsRead() || f.mtu != 0 {
				rec.Missed.Add(uint64(earlier-span), s.Moment)
			}
		}
		return true
	}
	if rec.absent == nil || !recent || !rec.absent.has(s.PSN) {
		return f.fillLeap(s)
	}
	span := min(f.span(s), r.Next.Sub(s.PSN))
	rec.absent.set(s.PSN, span, false)
	rec.Missed.Count -= min(uint64(span), rec.Missed.Count)
	return true
}

// reusesPSN reports whether a new request took a PSN that the answered READ before it had used.
func (f *flow) reusesPSN(s *Sample) bool {
	if f.memory == nil || s.IsRead() || !s.PSN.Before(f.requests.Acked) {
		return false
	}
	read := &f.memory.lastRead
	if !read.Seen() || !within(s.PSN, read.PSN, f.span(read)) {
		return false
	}
	if !f.recovery.Reused.Seen() {
		f.recovery.Reused, f.recovery.ReusedFrom = *s, *read
	}
	return true
}

func (t *Tracker) resend(f *flow, s *Sample) {
	rec := f.recovery
	s.Marks |= MarkResent
	rec.Resent++
	f.resent = s.Frame
	if !f.refused() && (s.PSN.Before(f.cursor) || rec.Open == nil && s.PSN != f.cursor) {
		t.rewind(f, s)
	}
	f.cursor = s.PSN.Add(f.span(s))
	if e := rec.latest(); e != nil {
		e.Resent++
		e.Absent = e.Absent && s.PSN != e.PSN
		e.passed = e.passed || !s.PSN.Before(e.holeEnd)
	}
}

// blind reports whether no answer can end the episode, so that only the requester's moving on can.
func (f *flow) blind(e *Episode) bool { return e.AckedBefore || f.peer == nil || f.peer.answers == 0 }

// rewind notes that the requester went back to s.
func (t *Tracker) rewind(f *flow, s *Sample) {
	rec := f.recovery
	if e := rec.Open; e != nil && e.PSN.Before(s.PSN) && f.blind(e) {
		rec.end(true)
	}
	if rec.Open == nil && !rec.reopen(s.PSN) {
		before := rec.latest()
		e := t.openEpisode(f, s.PSN, s.Moment)
		e.sequel = before != nil && s.PSN.Before(before.high)
	}
	e := rec.Open
	if e.Rounds++; e.Rounds == 1 {
		e.Resend = *s
	}
	switch {
	case !e.asked:
		f.timeSilence(e, s)
	case e.LastNAK.Syndrome.IsRNR():
		rec.RNRWaits.Add(s.Since(e.LastNAK.Moment))
	}
	if s.BadICRC() {
		e.BadCopies++
	}
	if m := f.memory; s.IsRead() && m != nil && m.skipped.Seen() && s.PSN.Before(m.skipped.PSN) {
		e.Incomplete, e.Witness = true, m.skipped
	}
	if pause := t.ethernet.PauseDuring(f.wire.Class(), e.Start, s.Time); pause != nil && e.NAKs == 0 {
		e.decide(Paused, Sample{Moment: pause.First})
	}
	e.LastResend, e.End, e.high = *s, s.Time, f.requests.Next
	e.asked, e.Progressed = false, false
	e.Unanswered++
}

// timeSilence records how long the requester waited before a round that nothing asked for.
func (f *flow) timeSilence(e *Episode, s *Sample) {
	since := max(e.Start, e.LastResend.Time, e.LastNAK.Time)
	if since == s.Time {
		return // the copy before this one was not captured
	}
	e.Gaps.Add(time.Duration(s.Time - since))
	if !s.IsRead() || !e.AckedBefore {
		f.recovery.Timeouts.Add(time.Duration(s.Time - since))
	}
}

func (t *Tracker) openEpisode(f *flow, psn ib.PSN, at record.Moment) *Episode {
	rec, r := f.recovers(), &f.requests
	e := &Episode{PSN: psn, holeEnd: psn, high: r.Next, Start: at.Time, End: at.Time}
	e.AckedBefore = r.Worked() && psn.Before(r.Acked)
	original := f.window.covering(psn)
	if original == nil {
		original = f.window.former(psn)
	}
	if original != nil {
		e.Original, e.Start = *original, original.Time
	}
	if e.Original.BadICRC() {
		e.BadCopies++
	}
	// The requester's timer starts again with each answer that it hears.
	if r.Worked() && r.Progress.Frame != at.Frame && e.AckedBefore == (original == nil) {
		e.Start = min(max(e.Start, r.Progress.Time), at.Time)
		if original == nil {
			e.Start = r.Progress.Time
		}
	}
	if e.AckedBefore && f.peer != nil {
		e.Answer = f.peer.answer
	}
	if before := rec.latest(); before != nil {
		e.Start = min(max(e.Start, before.End), at.Time)
	}
	rec.Open, t.troubled = e, true
	return e
}

// reopen takes up again an episode that only seemed to have ended.
func (rec *recovery) reopen(psn ib.PSN) bool {
	e := rec.latest()
	if e == nil || !e.inferred || e.PSN != psn {
		return false
	}
	rec.Open, rec.recent, e.inferred = e, rec.recent[:len(rec.recent)-1], false
	return true
}

// onNAK opens or continues an episode for a sequence or RNR NAK.
func (t *Tracker) onNAK(f *flow, s *Sample) {
	r := &f.requests
	if f.refused() || r.Worked() && s.PSN != r.Acked {
		return // it is about something that has been settled since
	}
	rec := f.recovers()
	if e := rec.Open; e != nil && e.AckedBefore {
		rec.end(true)
	}
	if rec.Open == nil {
		f.findHole(t.openEpisode(f, s.PSN, s.Moment))
	}
	e := rec.Open
	e.End, e.sequel = s.Time, false
	switch {
	case s.Syndrome.IsRNR():
		if e.RNRs++; e.RNRs == 1 {
			e.NAK = *s
		}
	case e.RNRs > 0:
		return // packets in flight behind the refused one draw this; it means no loss
	default:
		if e.NAKs++; e.NAKs == 1 {
			e.NAK = *s
		}
	}
	e.LastNAK, e.asked = *s, true
}

// hear notes any answer to a flow that has had trouble.
func (f *flow) hear(s *Sample, refusal bool) {
	rec := f.recovery
	if e := rec.Open; e != nil {
		e.Unanswered = 0
		if e.AckedBefore && !refusal && !e.Progressed {
			e.Answer = *s
		}
		if e.Incomplete && e.AckedBefore && s.PSN == e.PSN {
			e.End = s.Time
			rec.end(false)
		}
	}
	// A credit update repeats the PSN, and answers no packet.
	update := s.PSN.Before(f.requests.Acked) && s.Syndrome != f.peer.answer.Syndrome
	if refusal || update || continuesRead(s.Operation()) {
		return
	}
	rec.Open.countAnswer(s)
	for _, e := range rec.recent {
		e.countAnswer(s)
	}
}

func (e *Episode) countAnswer(s *Sample) {
	if e == nil || s.PSN.Before(e.PSN) || !s.PSN.Before(e.high) {
		return
	}
	if e.answers++; e.Kind() == Needless {
		e.Witness = *s
	}
}

// recover ends the open episode if an answer has just acknowledged its PSN.
func (f *flow) recover(by *Sample) {
	if e := f.recovery.Open; e != nil && !e.AckedBefore && e.PSN.Before(f.requests.Acked) {
		e.Answer, e.End = *by, by.Time
		f.recovery.end(false)
	}
}

// moveOn notes a new request of a flow that has had trouble.
func (f *flow) moveOn(s *Sample, span int) {
	rec := f.recovery
	if rec.absent != nil {
		if unknown := s.PSN.Sub(f.requests.Next); unknown <= int(f.slack) {
			rec.absent.set(f.requests.Next, unknown, false)
		}
		rec.absent.set(s.PSN, span, false)
	}
	e := rec.Open
	if e == nil || e.Rounds == 0 {
		return
	}
	e.Progressed = true
	// A requester that was still stuck would have gone back again by now, even with doubling waits.
	const patience = 3
	if f.blind(e) && s.Since(e.LastResend.Moment) > patience*e.Gaps.Max {
		rec.end(true)
	}
}

func (rec *recovery) end(inferred bool) {
	rec.Open.inferred = inferred
	if len(rec.recent) == recentEpisodes {
		rec.lastKind = rec.tally(rec.recent[0], rec.lastKind)
		rec.recent = slices.Delete(rec.recent, 0, 1)
	}
	rec.recent, rec.Open = append(rec.recent, rec.Open), nil
}

// tally files an episode, given the kind of the one before it, and returns its kind.
func (t *Trouble) tally(e *Episode, before EpisodeKind) EpisodeKind {
	e.follow(before)
	t.Tallies[e.Kind()].Add(e)
	return e.Kind()
}

// follow gives a sequel the kind of the episode that it trails.
func (e *Episode) follow(before EpisodeKind) {
	if e.sequel && !e.decided {
		e.decide(before, e.Witness)
	}
}

// snapshot returns a copy in which every ended episode is tallied.
func (rec *recovery) snapshot() *Trouble {
	t, kind := rec.Trouble, rec.lastKind
	for _, e := range rec.recent {
		kind = t.tally(new(*e), kind)
	}
	if t.Open != nil {
		t.Open = new(*t.Open)
		t.Open.follow(kind)
	}
	return &t
}
