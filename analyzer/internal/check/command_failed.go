package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var commandFailed = Check{
	Name: "command-failed", Group: Refusals, On: evidence.Command,
	Test: func(c *Case) Claim { return claim(evidence.Is(c.Command.Trouble == evidence.ErrorStatus), c.Paired()) },
	Say: func(c *Case, t *Text) {
		command := c.Command
		protocol := command.All.Protocol
		t.variant = ulp.StatusName(protocol, command.Op, command.Status)
		t.say("%v answered a command (%s) with an error: %s", c.Receiver(), command.Label(), t.variant)
		t.cite(c.Stall.First, "%s", command.Label())
		t.cite(c.Stall.Response, "%s, %s later", t.variant, lasted(command.Took()))
		if answered, _ := command.All.Answered(); answered > 1 {
			t.note("%s of %s failed", words.Number(c.Tally.Count), words.Count(answered, "answered command"))
		}
		if protocol.Status(command.Op, command.Status).Fault == ulp.ClientFault {
			t.suspect(c.Sender(), c.Receiver())
			t.next("the status faults the command itself: compare what %v sends with what %v is set up to take", c.Sender(), c.Receiver())
			return
		}
		t.suspect(c.Receiver())
		t.next("on %v, read `dmesg` and check the health and free space of the backing storage", c.Receiver())
	},
}
