package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var pfcPause = Check{
	Name: "pfc-pause", Group: Slowness, On: evidence.Silence | evidence.Recovery | evidence.Capture,
	Test: func(c *Case) Claim {
		if c.Topic == evidence.Capture {
			return when(c.At.PauseFrames.Count > 0 && c.PausesHeldNothing())
		}
		return when(c.Stall.Sign == record.Paused)
	},
	Say: func(c *Case, t *Text) {
		if c.Topic == evidence.Capture {
			t.say("the capture holds %s; no connection was seen to wait long for them", words.Count(c.At.PauseFrames.Count, "pause frame"))
			t.citeFrame(c.At.PauseFrames.First, "pause frame", "the first")
			return
		}
		s, class := c.Stall, c.Wire().Class()
		run := &c.At.Pauses[class]
		if t.citeFrame(s.Witness.Moment, "pause frame", "the pause begins"); c.Outcome == evidence.Recovered {
			t.say("pause frames on priority %d held up traffic between %v and %v for %s", class, c.Sender(), c.Receiver(), lasted(c.Tally.Cost))
			t.cite(s.Response, "traffic resumes, %s later", lasted(s.Cost()))
		} else {
			t.say("priority %d was paused for %s while %v waited for an answer from %v", class, lasted(run.Duration()), c.Sender(), c.Receiver())
			t.citeFrame(run.Last, "pause frame", "renewed %s without a break", times(run.Frames-1))
		}
		t.Suspects = append(t.Suspects, Suspect{Name: "the port with MAC " + run.From.String()})
		t.note("the pause frames come from %v; what makes that port pause is further on", run.From)
		t.next("follow the pauses to their origin: `ethtool -S INTERFACE | grep -E 'pause|xoff|pfc'` on the hosts, and the switches' PFC counters")
	},
}
