package check

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func paused(q *requester, t *track.Tally) *Finding {
	// A pause holds up both directions at once, so the one that waited longer speaks for both.
	if other := q.peer().Requests.Trouble.Tallies[track.Paused].Cost; other > t.Cost || other == t.Cost && q.role == track.Server {
		return nil
	}
	e, class := t.Worst, q.self().Wire.Class()
	f := q.slow(PFCPause, t, "pause frames on priority %d held up traffic between %v and %v for %s", class, q.sender(), q.receiver(), lasted(t.Cost))
	f.citeFrame(e.Witness.Moment, "pause frame", "the pause begins")
	f.cite(e.Answer, "traffic resumes, %s later", lasted(e.Cost()))
	return adviseOnPause(f, &q.At.Pauses[class])
}

// pauseAtEnd returns the run of pause frames that has held the side's priority from since to the end of the capture, or nil.
func (q *requester) pauseAtEnd(since record.Moment) *record.Pause {
	run := &q.At.Pauses[q.self().Wire.Class()]
	held := time.Duration(run.Last.Time - max(run.First.Time, since.Time))
	if run.Frames == 0 || run.Released || q.quietSince(run.Last) > record.PauseRenewal || held < noticeableWait || 2*held < q.quietSince(since) {
		return nil
	}
	return run
}

// pausedForGood holds if a request is outstanding under a pause that has not ended.
func pausedForGood(q *requester) *Finding {
	pending := q.Trouble.Pending
	run := q.pauseAtEnd(q.self().Last)
	if !pending.Seen() || run == nil || q.Closed().Seen() {
		return nil
	}
	f := q.finding(PFCPause, Error, "priority %d has been paused for %s, and %v is stuck", q.self().Wire.Class(), lasted(run.Duration()), q.sender())
	f.Stalled, f.Symptom = true, symptom("sender", wcRetryExceeded, false)
	f.cite(pending, "not answered")
	return citePause(f, run)
}

// pausedUntilTimeout explains silence by a pause that lasted through it.
func pausedUntilTimeout(s *silence) *Finding {
	if s.episode.Kind() != track.Paused {
		return nil
	}
	f := s.explain(PFCPause, "priority %d was paused while %v waited for an answer from %v", s.wire.Class(), s.sender(), s.receiver())
	return citePause(f, &s.At.Pauses[s.wire.Class()])
}

func citePause(f *Finding, run *record.Pause) *Finding {
	f.citeFrame(run.First, "pause frame", "the pause begins")
	f.citeFrame(run.Last, "pause frame", "renewed %s without a break", times(run.Frames-1))
	return adviseOnPause(f, run)
}

func adviseOnPause(f *Finding, run *record.Pause) *Finding {
	f.note("the pause frames come from %v; what makes that port pause is further on", run.From)
	return f.next("follow the pauses to their origin: `ethtool -S INTERFACE | grep -E 'prio.*pause|pause_storm'` on the hosts, " +
		"and the switches' PFC counters")
}

// pauseFramesSeen notes pause frames that held nothing up for long.
func pauseFramesSeen(v *track.Snapshot) *Finding {
	if v.PauseFrames.Count == 0 || len(v.Connections) == 0 {
		return nil
	}
	for _, c := range v.Connections {
		for i := range c.Sides {
			t := c.Sides[i].Requests.Trouble
			if t.Tallies[track.Paused].Count > 0 || t.Open != nil || t.Pending.Seen() && v.Pauses[c.Sides[i].Wire.Class()].Duration() >= noticeableWait {
				return nil
			}
		}
	}
	f := newFinding(PFCPause, Note, "the capture holds %s; no connection was seen to wait long for them", words.Count(v.PauseFrames.Count, "pause frame"))
	return f.citeFrame(v.PauseFrames.First, "pause frame", "the first")
}
