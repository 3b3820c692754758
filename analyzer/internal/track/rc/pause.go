package rc

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"

// explainSilence tallies the silence before s if it lasted as long as a pause did. A flow that was merely idle would not resume just as the pause ends.
func (t *Tracker) explainSilence(f *flow, s *record.Sample) {
	run := t.ethernet.PauseDuring(f.wire.Class(), f.last.Time, s.Time)
	if run == nil || s.Since(run.Last) > min(record.PauseRenewal, run.Duration()/4) || f.recovery != nil && f.recovery.open != nil {
		return
	}
	f.recovers().Ended[record.Paused].Add(&record.Stall{
		Sign: record.Paused, Start: max(f.last.Time, run.First.Time), End: s.Time, Response: eventOf(s), Witness: record.Event{Moment: run.First},
	})
}
