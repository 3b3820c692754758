package applog

import (
	"cmp"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

const (
	// clockSlack allows for logs that give whole seconds, and for hosts' clocks.
	clockSlack = 2 * time.Second
	// A fault is logged when its retries have run out: 8 tries at an ACK timeout of 22 take 137 s.
	longestRetries = 3 * time.Minute
	// An echo may wait for a watchdog, whose longest default is PyTorch's 30 minutes.
	longestWatchdog = 31 * time.Minute

	zoneStep     = 30 * time.Minute
	furthestZone = 14 * time.Hour
)

// Timing places an error's time beside the captures.
type Timing struct {
	// Timed is unset if the line has no time of day, or the captures no packet.
	Timed bool
	// Outside is how long after the nearest capture's end the error was logged;
	// negative if before its start, and 0 if during it.
	Outside time.Duration
	// Zone is set if the line names no zone and fits the captures only in this
	// one, which is not this machine's.
	Zone *time.Location

	// from and to span the error's repetitions on the report's clock.
	from, to time.Time
}

// meets reports whether what went on in a span of the report's time can have led to the error.
func (t Timing) meets(start, end time.Time, role Role) bool {
	return t.Timed && !t.to.Before(start) && Timing{Outside: max(0, t.from.Sub(end))}.mayShow(role)
}

// mayShow reports whether a capture at this time can show the fault behind an error.
func (t Timing) mayShow(role Role) bool {
	if role == Echo {
		return t.Outside >= 0 && t.Outside <= longestWatchdog
	}
	return t.Outside >= 0 && t.Outside <= longestRetries
}

// timing goes by the first repetition, unless the captures lie nearer to later ones.
func (e *Error) timing(r *analyzer.Report) Timing {
	t := timing(e.Time, r)
	if t.Outside < 0 {
		if t = timing(e.Last, r); t.Outside > 0 && !t.mayShow(e.Role) {
			return Timing{} // between two repetitions, and the times of the others are not kept
		}
	}
	if !t.Timed {
		return t
	}
	// The log's clock may be that of any of the captures.
	var behind, ahead time.Duration
	var near time.Time
	for _, c := range r.Captures {
		behind, ahead, near = min(behind, c.ClockOffset), max(ahead, c.ClockOffset), cmp.Or(near, c.Start)
	}
	zone := cmp.Or(t.Zone, time.Local)
	t.from, t.to = e.Time.near(near, zone).Add(-ahead-clockSlack), e.Last.near(near, zone).Add(clockSlack-behind)
	return t
}

func timing(s Stamp, r *analyzer.Report) Timing {
	own := timingIn(s, r, time.Local)
	if !own.Timed || s.hasZone || own.mayShow(Cause) {
		return own
	}
	for offset := time.Duration(0); offset <= furthestZone; offset += zoneStep {
		for _, offset := range []time.Duration{offset, -offset} {
			// Half of all times would fit some zone if the wait for a watchdog counted here.
			zone := time.FixedZone("", int(offset.Seconds()))
			if t := timingIn(s, r, zone); t.mayShow(Cause) {
				t.Zone = zone
				return t
			}
		}
	}
	return own
}

func timingIn(s Stamp, r *analyzer.Report, zone *time.Location) (best Timing) {
	for _, c := range r.Captures {
		if s.IsZero() || c.Start.IsZero() {
			continue
		}
		t := Timing{Timed: true}
		switch at := s.near(c.Start, zone); {
		case at.Before(c.Start.Add(-clockSlack)):
			t.Outside = at.Sub(c.Start)
		case at.After(c.End.Add(clockSlack)):
			t.Outside = at.Sub(c.End)
		}
		if !best.Timed || t.mayShow(Cause) && !best.mayShow(Cause) || t.mayShow(Cause) == best.mayShow(Cause) && t.Outside.Abs() < best.Outside.Abs() {
			best = t
		}
	}
	return best
}
