package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var hopLimitTooLow = Check{
	Name: "hop-limit-too-low", Group: Silences, On: evidence.Silence | evidence.Connecting | evidence.Datagram,
	Test: func(c *Case) Claim { return claim(c.HopLimitRunsOut()) },
	Say: func(c *Case, t *Text) {
		if t.suspect(c.Sender()); c.Connection == nil {
			t.say("%v sends with a hop limit too low to reach %v through a router", c.Sender(), c.Receiver())
		} else {
			t.say("%v sends with hop limit %d, too low to reach %v through a router", c.Sender(), c.Wire().HopLimit, c.Receiver())
		}
		switch router, routed := c.Router(); {
		case c.ICMP(packet.TimeExceeded).Holds():
			t.cite(c.ICMP(packet.TimeExceeded).Witness, "%v reports that the hop limit ran out", c.At.Contacts[c.Pair].Reporter)
		case routed.Holds():
			t.cite(routed.Witness, "the packets go to the MAC of %v, a router", router)
		default:
			t.note("the addresses look like different subnets; on one LAN, a hop limit of 1 does no harm")
		}
		t.next("set ah_attr.grh.hop_limit to 64 or more, and check `ip route get %v` for a hoplimit on the route", c.Receiver())
	},
	Guess: func(*Case) (string, string) { return "a router drops the packets", "their hop limit is 1" },
}
