package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var reordering = Check{
	Name: "reordering", Group: Slowness, On: evidence.Recovery | evidence.Connection,
	Test: func(c *Case) Claim {
		if c.Topic == evidence.Connection {
			_, late := c.HarmlesslyLate()
			return when(late.Count > 0)
		}
		return claim(c.Overtaken())
	},
	Say: func(c *Case, t *Text) {
		if c.Topic == evidence.Connection {
			sender, late := c.HarmlesslyLate()
			t.count = int(late.Count)
			t.say("%s from %v came out of order, at no cost", words.Count(late.Count, byTransport(c, "packet", "segment")), c.Sides[sender].Addr)
			t.citeFrame(late.First, byTransport(c, "request", "TCP data"), "comes after a later one, and is not asked for again")
			t.note("adaptive routing and per-packet balancing do this, and so does a sniffer or mirror with several queues")
			return
		}
		late, _ := c.Overtaken()
		t.say("packets from %v to %v were overtaken %s, and the sender resent %s that had not been lost",
			c.Sender(), c.Receiver(), times(c.Tally.Count), words.Count(c.Tally.Retransmitted, "packet"))
		t.cite(late.Witness, "the original arrives after all, behind later packets")
		t.cite(c.Stall.Signal, "the receiver takes the gap for loss")
		t.next("keep a QP's packets on one path: check the switches for adaptive routing or per-packet balancing, and bonds for round-robin")
	},
	Guess: func(*Case) (string, string) {
		return "the packets were only overtaken", "the NAK is the same, and only the receiver sees the original arrive"
	},
}
