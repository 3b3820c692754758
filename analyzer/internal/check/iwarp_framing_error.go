package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
)

// A receiver ends the connection over a broken frame, so one that it did not mind was good on the wire.
var iwarpFramingError = Check{
	Name: "iwarp-framing-error", Group: Refusals, On: evidence.Refusal | evidence.Connection,
	Test: func(c *Case) Claim {
		switch {
		case c.Topic == evidence.Connection:
			_, survived := c.SurvivedFraming()
			return when(survived != nil)
		case c.Terminate() != nil:
			return claim(c.Terminated(blamesFraming), c.RefusalIsPlain())
		}
		broken := c.Framing()
		return claim(evidence.Is(broken != nil && broken.Frame == c.Stall.First.Frame), evidence.Unsure(evidence.NotOnWire))
	},
	Say: func(c *Case, t *Text) {
		broken := c.Framing()
		switch term := c.Terminate(); {
		case c.Topic == evidence.Connection:
			sender, broken := c.SurvivedFraming()
			t.count = int(broken.Count)
			t.say("the capture shows a broken frame from %v (%v), and no sign that %v minded", c.Sides[sender].Addr, broken.Fault, c.Sides[sender.Peer()].Addr)
			t.cite(broken.Event, "%v", broken.Fault)
			t.note("a receiver ends the connection over such a frame, so this one was probably good on the wire")
			return
		case term == nil:
			t.variant, t.count = broken.Fault.String(), int(broken.Count)
			t.say("%v closed the connection after a broken frame from %v: %v", c.Receiver(), c.Sender(), broken.Fault)
			t.cite(broken.Event, "%v", broken.Fault)
			t.cite(c.Stall.Response, "closed without a Terminate, %s later", lasted(c.Stall.Response.Since(broken.Moment)))
		default:
			t.variant = term.Cause.String()
			t.say("%v ended the connection over a broken frame from %v: %v", c.Receiver(), c.Sender(), term.Cause)
			if side := &c.Stream.Sides[c.Role]; broken != nil {
				t.cite(broken.Event, "%v, in the capture too", broken.Fault)
			} else if side.CRCsChecked > 0 && side.InStep && term.Cause == iwarp.CRCMismatch {
				t.note("every CRC that could be checked here is good, so the damage came after this point, or the receiver is wrong")
			}
			citeRefusal(c, t)
		}
		if t.suspect(c.Sender()); broken != nil && broken.Fault.Kind == iwarp.BadVersion {
			t.next("the adapter or driver of %v speaks a version from before the RFCs; update it, or set it to version 1", c.Sender())
		} else if !citeMPA(c, 0, t) {
			t.next("make sure that %v does not change a buffer before its send completes", c.Sender())
			t.next("try without offloads (`ethtool -K INTERFACE tso off gso off gro off`), and look for a proxy or firewall that alters TCP data")
		}
	},
}

func blamesFraming(t *record.Termination) bool {
	return t.Cause == iwarp.CRCMismatch || t.Cause == iwarp.MarkerMismatch
}
