package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var commandUnanswered = Check{
	Name: "command-unanswered", Group: Slowness, On: evidence.Command,
	Test: func(c *Case) Claim {
		if c.Command.Trouble != evidence.Unanswered {
			return Claim{}
		}
		return claim(evidence.Is(true), c.ReplyAbsent(), c.ReplyCouldPass(), evidence.Proven(c.Outcome != evidence.CutShort, evidence.NotOnWire))
	},
	Say: func(c *Case, t *Text) {
		s, command, silent := c.Stall, c.Command, c.Receiver()
		t.suspect(silent)
		switch t.say("%v received a command (%s)", silent, command.Label()); {
		case c.Outcome == evidence.CutShort:
			t.say(" and had not replied when the capture ended, %s later", lasted(s.Cost()))
			t.note("the reply may yet have come; a longer capture would tell a slow server from a stuck one")
		case c.ReplyCouldPass().Holds():
			t.say(" and did not reply in %s; the network is not at fault", lasted(s.Cost()))
		default:
			t.say(", and neither a reply nor anything else came from it in %s", lasted(s.Cost()))
		}
		if !c.ReplyCouldPass().Holds() {
			t.maybe("the path failed just after the command arrived", "a capture at %v would show its reply being resent", silent)
		}
		t.cite(s.First, "%s, delivered and acknowledged", command.Label())
		if again := c.Reconnect(); again.Seen() && (c.Close().Seen() || command.Heartbeat) {
			t.cite(again, "%v connects again, %s after the command", c.Sender(), lasted(again.Since(command.Sent)))
			if command.Heartbeat {
				t.note("the reconnect is the effect: %v takes a keep-alive without a reply for a dead peer", c.Sender())
			}
		}
		if answered, slowest := command.All.Answered(); answered > 0 {
			t.note("%s had been answered, the slowest in %s", words.Count(answered, "command"), lasted(slowest))
		}
		lookAtServer(c, t)
	},
}

func lookAtServer(c *Case, t *Text) {
	t.next("look at %v: `dmesg`, its backing storage (`iostat -x 1`), and the stacks of the serving threads", c.Receiver())
}
