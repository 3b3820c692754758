package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

var handshakeRetried = Check{
	Name: "handshake-retried", Group: SettingUp, On: evidence.Connecting | evidence.Confirming | evidence.Closing,
	Test: func(c *Case) Claim {
		k := claim(evidence.Is(c.Outcome == evidence.Recovered && !c.ServerHoldsRequest().Holds()), c.CarriedData(), c.RepliedPromptly())
		if c.Topic == evidence.Closing {
			// A DREQ that is repeated after trouble which the capture missed is only its effect.
			k.Needs = append(k.Needs, evidence.Any(c.TransferEnded(), evidence.Unsure(evidence.Missed)), evidence.Unsure(evidence.NotOnWire))
			return k.noteIf(!c.TransferEnded().Holds())
		}
		return k
	},
	Say: func(c *Case, t *Text) {
		const findDrops = "if it recurs, look for drops on the path (`ethtool -S INTERFACE | grep -E 'discard|drop'`)"
		s := c.Stall
		if t.cite(s.Response, "answers"); c.Topic == evidence.Closing {
			t.variant = "DREQ"
			t.say("disconnecting from %v took %s: the DREQ had to be repeated", c.Receiver(), lasted(s.Cost()))
			t.note("a message was lost, or the application on %v was slow to disconnect, which holds back the DREP", c.Receiver())
			return
		}
		_, dropped := c.Lost(s.First)
		if t.variant = "the " + s.First.Name; !dropped {
			t.variant += " or its answer"
		}
		t.say("connecting to %v took %s longer: %s was lost, and a retry repaired it", c.Sides[record.Server].Addr, lasted(s.Cost()), t.variant)
		if s.Retries == 0 {
			t.maybe("the server's application was slow to accept", "neither the repeated REQ nor an MRA is in the capture")
		}
		if dropped || c.Topic == evidence.Confirming {
			t.next(findDrops)
			return
		}
		t.note("a server whose listen backlog is full drops a %s in the same way", s.First.Name)
		t.next(findDrops + " and at the server's backlog")
	},
}
