package ethernet

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// shortestHold is the least pause that counts as holding a connection up. Shorter ones are flow control at work.
const shortestHold = time.Millisecond

// AddPause takes in a PFC or global pause frame.
func (t *Tracker) AddPause(p *packet.Packet, at record.Moment) {
	frame, ok := p.Pause()
	if !ok {
		return
	}
	t.pauseFrames.Add(1, at)
	t.LatestPause = at.Time
	for class := range t.pauses {
		if !frame.Global && frame.Classes&(1<<class) == 0 {
			continue
		}
		run, release := &t.pauses[class], frame.Quanta[class] == 0
		if run.Frames == 0 || run.Released || at.Since(run.Last) > record.PauseRenewal {
			if release {
				continue
			}
			*run = record.Pause{First: at, From: p.SrcMAC, Global: frame.Global}
		}
		run.Last, run.Released = at, release
		run.Frames++
	}
}

// PauseDuring returns the run that paused a priority for most of the time from start to end, or nil.
func (t *Tracker) PauseDuring(class uint8, start, end int64) *record.Pause {
	run := &t.pauses[class]
	held := min(run.Last.Time, end) - max(run.First.Time, start)
	if run.Frames == 0 || held < int64(shortestHold) || 2*held < end-start {
		return nil
	}
	return run
}
