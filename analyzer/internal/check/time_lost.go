package check

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// TimeLost is the time that one kind of wait took from a connection.
type TimeLost struct {
	Cause    string
	Count    int
	Duration time.Duration
}

// addTimeLost adds the time of a case, by the same facts that its finding rests on.
func addTimeLost(list []TimeLost, c *Case) []TimeLost {
	t := &c.Tally
	add := func(cause string, count int, lost time.Duration) {
		i := slices.IndexFunc(list, func(l TimeLost) bool { return l.Cause == cause })
		if lost <= 0 {
			return
		} else if i < 0 {
			i, list = len(list), append(list, TimeLost{Cause: cause})
		}
		list[i].Count, list[i].Duration = list[i].Count+count, list[i].Duration+lost
	}
	switch sign := c.Stall.Sign; {
	case c.Topic&(evidence.Connecting|evidence.Confirming) != 0:
		add("set-up", t.Count, t.Cost)
	case c.Topic&(evidence.Silence|evidence.Recovery) == 0:
	case sign == record.ZeroWindow:
		add("shut windows", t.Count, t.Cost)
	case c.NotReady().Holds():
		add("RNR waits", t.Count, t.Cost)
	case sign == record.NoCredit:
		add("credits", t.Count, t.Cost)
	case sign == record.Paused:
		add("pauses", t.Count, t.Cost)
	case c.Topic == evidence.Silence && t.Timeouts > 0:
		add("timeouts", t.Count, t.Cost)
	default:
		add("timeouts", t.Timeouts, t.TimedOut)
		add(byTransport(c, "go-back-N", "fast resends"), max(t.Count-t.Timeouts, 1), t.Cost-t.TimedOut)
	}
	return list
}
