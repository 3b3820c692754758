package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var commandUnanswered = Check{
	Name: "command-unanswered", Group: Slowness, On: evidence.Command,
	Test: func(c *Case) Claim { return claim(evidence.Is(true), c.ReplyAbsent(), c.ReplyCouldPass()) },
	Say: func(c *Case, t *Text) {
		s, silent := c.Stall, c.Receiver()
		if t.suspect(silent); c.ReplyCouldPass().Holds() {
			t.say("%v received a command (%s) and did not reply in %s; the network is not at fault", silent, c.Command.Name, lasted(s.Cost()))
		} else {
			t.say("%v received a command (%s), and neither a reply nor anything else came from it in %s", silent, c.Command.Name, lasted(s.Cost()))
			t.maybe("the path failed just after the command arrived", "a capture at %v would show its reply being resent", silent)
		}
		if t.cite(s.First, "%s, delivered and acknowledged", c.Command.Name); c.Commands.Answered > 0 {
			t.note("%s had been answered, the slowest in %s", words.Count(c.Commands.Answered, "command"), lasted(c.Commands.Slowest))
		}
		t.next("look at %v: `dmesg`, the state of its backing storage, and the stacks of the serving threads", silent)
	},
}
