package check

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var slowCommand = Check{
	Name: "slow-command", Group: Slowness, On: evidence.Command,
	Test: func(c *Case) Claim {
		if c.Command.Trouble != evidence.Slow {
			return Claim{}
		}
		return claim(evidence.Is(true), c.SentLate(), c.ClockSteady(), c.Paired()).noteIf(!c.Troubling())
	},
	Say: func(c *Case, t *Text) {
		command, kind := c.Command, c.Command.Kind
		if command.Client > command.Server {
			t.variant = "client"
			t.suspect(c.Sender())
			t.say("%v took %s to hand over the data of its own command (%s)", c.Sender(), lasted(command.Client), command.Label())
			t.next("on %v, look for a busy CPU, a paused virtual machine, or page faults in registered memory", c.Sender())
		} else {
			t.suspect(c.Receiver())
			t.say("%v took %s to answer a command (%s)", c.Receiver(), lasted(command.Server), command.Label())
			lookAtServer(c, t)
		}
		if c.LikeClockStep() {
			t.say(", unless the capture's clock stepped")
		} else if c.SentLate().Holds() {
			t.say("; the network is not at fault")
		}
		if !c.ClockSteady().Holds() {
			t.maybe("the capture's clock stepped forward", "nothing else waited as long, and no storage message passed for %s", lasted(command.Silence))
		}
		if !c.SentLate().Holds() {
			t.maybe("its reply was lost, and sent again after a timeout", "a capture at %v would show both copies", c.Receiver())
		}
		t.cite(c.Stall.First, "%s", command.Label())
		t.cite(c.Stall.Response, "the reply, %s later: %s at the server, %s in the network, %s at the client", lasted(command.Took()),
			lasted(command.Server+command.ServerNotReady), lasted(command.Network), lasted(command.Client+command.ClientNotReady))
		if kind.Times.Count > 1 {
			t.note("of %s, %s waited 100 ms or more; the quickest took %s, and the median %s", words.Count(kind.Answered, command.Name()+" command"),
				words.Number(kind.Long.Count), lasted(time.Duration(kind.Times.Min)), lasted(time.Duration(kind.Times.Quantile(0.5))))
		}
	},
}
