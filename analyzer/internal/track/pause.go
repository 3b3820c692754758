package track

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Pause is an unbroken run of pause frames for one priority.
type Pause struct {
	First, Last Moment
	Frames      uint64
	From        packet.MAC
	Global      bool
	Released    bool // ended by a frame with a time of 0
}

// Duration is the time from the first frame to the last.
func (p *Pause) Duration() time.Duration { return p.Last.Since(p.First) }

// PauseRenewal is the longest that one frame can pause a link of 1 Gb/s or more,
// so frames further apart leave the link free in between.
const PauseRenewal = 34 * time.Millisecond

// shortestHold is the least pause that counts as holding a connection up. Shorter ones are flow control at work.
const shortestHold = time.Millisecond

type pauses struct {
	byClass [8]Pause
	total   Counted
	latest  int64
}

func (ps *pauses) add(p *packet.Packet, at Moment) {
	frame, ok := p.Pause()
	if !ok {
		return
	}
	ps.total.add(1, at)
	ps.latest = at.Time
	for class := range ps.byClass {
		if !frame.Global && frame.Classes&(1<<class) == 0 {
			continue
		}
		run, release := &ps.byClass[class], frame.Quanta[class] == 0
		if run.Frames == 0 || run.Released || at.Since(run.Last) > PauseRenewal {
			if release {
				continue
			}
			*run = Pause{First: at, From: p.SrcMAC, Global: frame.Global}
		}
		run.Last, run.Released = at, release
		run.Frames++
	}
}

// during returns the run that paused the flow's priority for most of the time from start to end, or nil.
func (ps *pauses) during(f *flow, start, end int64) *Pause {
	run := &ps.byClass[f.wire.Class()]
	held := min(run.Last.Time, end) - max(run.First.Time, start)
	if run.Frames == 0 || held < int64(shortestHold) || 2*held < end-start {
		return nil
	}
	return run
}

// explainSilence tallies the silence before s if it lasted as long as a pause did. A flow that was merely idle would not resume just as the pause ends.
func (ps *pauses) explainSilence(f *flow, s *Sample) {
	run := ps.during(f, f.last.Time, s.Time)
	if run == nil || s.Since(run.Last) > min(PauseRenewal, run.Duration()/4) || f.recovery != nil && f.recovery.Open != nil {
		return
	}
	e := &Episode{PSN: s.PSN, Start: max(f.last.Time, run.First.Time), End: s.Time, Answer: *s}
	e.decide(Paused, Sample{Moment: run.First})
	f.recovers().Tallies[Paused].Add(e)
}
