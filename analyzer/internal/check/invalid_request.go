package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

var invalidRequest = Check{
	Name: "invalid-request", Group: Refusals, On: evidence.Refusal, Fallback: true,
	Test: func(c *Case) Claim {
		if c.FatalNAK(bth.NAKInvalidRequest, bth.NAKInvalidRD) == nil {
			return Claim{}
		}
		// What would show a more particular cause lies in the connection's past.
		return claim(evidence.Is(true), evidence.Proven(c.Stall.First.Seen(), evidence.Missed), c.RefusalIsPlain(), c.SawStart(), c.Whole())
	},
	Say: func(c *Case, t *Text) {
		const atomicAlignment = 8
		nak := c.Anomalies().FatalNAK
		request, verb := &nak.Request, nak.Request.Traits().Verb
		t.variant = refused(c)
		t.say("%s refused %s from %v as invalid", target(c), refused(c), c.Sender())
		citeRefusal(c, t)
		switch {
		case request.Seen() && verb == record.Atomic && request.Address%atomicAlignment != 0:
			t.say(": its address is not a multiple of 8")
			t.suspect(c.Sender())
			t.next("align the target of the atomic to 8 bytes")
			return
		case request.Seen() && verb == record.Send:
			t.maybe("the message is longer than the receive buffer", "the receiver would see %s", spell(status.WCLocLenErr))
			t.next("compare the message's size with the receive buffers posted on %v", c.Receiver())
		case request.Seen() && !nak.Accepted[verb]:
			if c.SawStart().Holds() && c.Whole().Holds() {
				t.say("; it has never accepted one")
			}
			t.maybe("the receiver's QP lacks "+accessFlag(verb)+" in qp_access_flags", "no %v was seen to work on it", verb)
			if verb != record.Write {
				t.maybe("the receiver's max_dest_rd_atomic is 0", "that refuses the very first READ or atomic")
			}
			t.next("on %v, check qp_access_flags and max_dest_rd_atomic in the calls to ibv_modify_qp", c.Receiver())
		default:
			t.next("read the completions, the asynchronous events and `dmesg` on %v", c.Receiver())
		}
		if t.suspect(c.Receiver(), c.Sender()); request.OpenReads > 1 {
			t.note("%d READs or atomics were open", request.OpenReads)
		}
	},
}
