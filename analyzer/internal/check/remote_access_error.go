package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// The region's real bounds and rights are not on the wire, so the key's history tells the causes apart.
var remoteAccessError = Check{
	Name: "remote-access-error", Group: Refusals, On: evidence.Refusal,
	Test: func(c *Case) Claim {
		access := c.DeniedAccess()
		return claim(evidence.Is(access != nil), c.RefusalIsPlain(), evidence.Proven(access == nil || access.Plain, evidence.NotOnWire))
	},
	Say: func(c *Case, t *Text) {
		a := c.DeniedAccess()
		key, regions := fmt.Sprintf("%s %#x", byTransport(c, "R_Key", "STag"), a.Key), fmt.Sprintf("`rdma res show mr` on %v", c.Receiver())
		t.say("%v denied %s from %v", c.Receiver(), refused(c), c.Sender())
		t.variant = fmt.Sprint(c.IWARP(), a.Fault)
		citeRefusal(c, t)
		switch a.Fault {
		case evidence.ReadSink:
			t.say(": %v", c.Terminate().Cause)
			t.suspect(c.Receiver())
			t.next("on %v, register the buffer that a READ fills with IBV_ACCESS_REMOTE_WRITE too, as iWARP requires, and keep it until the READ completes", c.Receiver())
		case evidence.OutOfBounds:
			if t.suspect(c.Sender()); a.Plain {
				t.say(": it reaches outside the memory region")
			} else {
				t.say(": it reaches outside the range in which %s has worked", key)
				t.note("a region that was deregistered just then would look the same")
			}
			t.cite(a.Worked, "accepted; %s had worked from %#x to %#x", key, a.Low, a.High)
			t.next("check the offset and length against the region: %s", regions)
		case evidence.NoRights:
			if t.suspect(c.Receiver()); c.IWARP() {
				t.say(": the memory region does not allow it")
			} else {
				t.say(": %s works there for other operations", key)
			}
			t.cite(a.Worked, "accepted")
			t.next("on %v, register the region with %s", c.Receiver(), accessFlag(a.Verb))
		case evidence.Invalidated:
			t.say(": %s had been invalidated", key)
			t.suspect(c.Sender())
			t.cite(a.Invalidated, "invalidates the key")
			t.next("do not use a key after the SEND that invalidates it")
		case evidence.Deregistered:
			t.say(": %s worked for this before, and is no longer valid", key)
			t.suspect(c.Receiver())
			t.cite(a.Worked, "the last use that was accepted")
			t.next("on %v, find what deregistered or invalidated the region while the peer still used it", c.Receiver())
		default:
			sayUnknownKey(c, a, key, t)
			t.next("compare the key, the address and the length with %s, and check the flags given to ibv_reg_mr", regions)
		}
	},
}

func sayUnknownKey(c *Case, a *evidence.Access, key string, t *Text) {
	t.suspect(c.Sender(), c.Receiver())
	switch {
	case a.Fault == evidence.Unexplained && c.IWARP():
		t.say(": %v", c.Terminate().Cause)
		return
	case a.Fault == evidence.Unexplained:
		return
	case c.IWARP():
		t.say(": %s is not valid for it", key)
	case a.WholeHistory:
		t.say(": %s never worked", key)
	default:
		t.say(": %s was not seen to work before", key)
	}
	t.cite(a.Worked, "%s worked for this", key)
	t.cite(a.OtherWorked, "another key worked")
	if !a.Worked.Seen() {
		t.maybe("the key is wrong: a local key, another device's, stale, or in the wrong byte order", "it was not seen to be accepted")
	}
	t.maybe("the region was registered without "+accessFlag(a.Verb), "that would look the same")
	t.maybe(byTransport(c, "the address is outside the region", "the region has been deregistered"), "so would that")
}

func accessFlag(v record.Verb) string { return "IBV_ACCESS_REMOTE_" + v.String() }
