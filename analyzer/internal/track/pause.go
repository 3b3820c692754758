package track

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"

// explainSilence tallies the silence before s if it lasted as long as a pause did. A flow that was merely idle would not resume just as the pause ends.
func (t *Tracker) explainSilence(f *flow, s *Sample) {
	run := t.ethernet.PauseDuring(f.wire.Class(), f.last.Time, s.Time)
	if run == nil || s.Since(run.Last) > min(record.PauseRenewal, run.Duration()/4) || f.recovery != nil && f.recovery.Open != nil {
		return
	}
	e := &Episode{PSN: s.PSN, Start: max(f.last.Time, run.First.Time), End: s.Time, Answer: *s}
	e.decide(Paused, Sample{Moment: run.First})
	f.recovers().Tallies[Paused].Add(e)
}
