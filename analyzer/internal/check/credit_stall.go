package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

var creditStall = Check{
	Name: "credit-stall", Group: Slowness, On: evidence.Recovery,
	Test: func(c *Case) Claim {
		// A missed request would leave a sender that was busy looking as if it had waited.
		return claim(evidence.Is(c.Stall.Sign == record.NoCredit && c.Tally.Cost >= tinyTimeout && c.Costly()), c.Whole())
	},
	Say: func(c *Case, t *Text) {
		s := c.Stall
		t.say("%v waited %s for end-to-end credits from %s", c.Sender(), lasted(c.Tally.Cost), target(c))
		t.suspect(c.Receiver())
		t.cite(s.Signal, "advertises 0 credits")
		t.cite(s.Response, "grants a credit, %s later", lasted(s.Cost()))
		t.cite(s.First, "follows within %s, so it had been waiting", lasted(s.First.Since(s.Response.Moment)))
		if h := c.Handshake; h != nil && h.Accept.Known && (!h.Accept.FlowControl || !h.Offer.FlowControl) {
			t.note("the handshake's flow-control bit is off, but it binds nothing: credits come from the ACKs")
		}
		t.next("on %v, keep more receives posted: each one is a credit", c.Receiver())
	},
}
