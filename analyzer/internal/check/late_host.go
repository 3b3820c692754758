package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// What a host does while it is silent is on no wire, so this is never certain.
var lateHost = Check{
	Name: "late-host", Group: Slowness, On: evidence.Collective,
	Test: func(c *Case) Claim { return claim(evidence.Is(c.Late != nil), evidence.Unsure(evidence.NotOnWire)) },
	Say: func(c *Case, t *Text) {
		l, host := c.Late, c.Sender()
		round := &l.Example
		t.variant, t.count = host.String(), l.Rounds
		t.say("a job of %d hosts waits for %v, which starts %s after the others in %s", l.Ranks, host, lasted(round.Delay), words.Count(l.Rounds, "round"))
		if t.suspect(host); l.First.Moment != round.Late.Moment { // what is cited first gives the finding its time
			citeStart(t, l.First, "the first late start of %v", host)
		}
		citeStart(t, round.Usual, "%v starts a round, after the job has been silent for %s", round.Usual.Host, lasted(round.Rest))
		citeStart(t, round.Late, "%v starts that round %s late, and nothing had just reached it", host, lasted(round.Delay))
		citeStart(t, round.Released, "%v goes on, only once %v has started", round.Released.Host, host)
		citeStart(t, l.Last, "the last late start of %v", host)
		if l.Others == 0 {
			t.note("if it started with the others, the job would take up to %.0f%% less time", 100*l.Share)
		} else {
			t.note("if it and %s started with the rest, the job would take up to %.0f%% less time", words.Count(l.Others, "other late host"), 100*l.Share)
		}
		t.note("the time passes inside the host, or in a wait for something that is not in the capture")
		t.next("on %v, compare with another host: the GPU's clocks and throttling (on NVIDIA's, `nvidia-smi -q -d PERFORMANCE`), the CPU's load, the data loader, and its share of the work", host)
	},
}

func citeStart(t *Text, s evidence.Start, format string, args ...any) {
	name := "small request"
	if s.Data {
		name = "data"
	}
	t.citeFrame(s.Moment, name, format, args...)
}
