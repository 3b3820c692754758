package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// No finding gives the key: it is a password.
var mkeyMismatch = Check{
	Name: "mkey-mismatch", Group: TheFabric, On: evidence.Management | evidence.Subnet,
	Test: func(c *Case) Claim { return when(badKeyTrap(c) != nil) },
	Say: func(c *Case, t *Text) {
		trap := badKeyTrap(c)
		n := trap.Issuer.Node
		t.variant = n.Label
		t.suspectNode(trap.Issuer)
		sender := "the capturing host"
		switch {
		case !c.Sender().IsZero():
			sender = nodeAt(c, c.Sender())
		case c.Topic == evidence.Subnet || c.Exchange.Routing != record.RoutedOutward:
			sender = "a directed route"
		}
		t.say("%v refuses SMPs from %s for their M_Key", n, sender)
		quoted := evidence.Asked(&record.MADRequest{Class: mad.ClassSMP, Method: trap.Event.Method, Attribute: trap.Event.Attribute})
		citeTrap(t, trap, "bad M_Key, in a %s", quoted)
		t.note("it sent %s about that", words.Count(len(c.Traps(n, mad.TrapBadMKey)), "trap"))
		t.next("give the sender the key that the port has: m_key in opensm.conf, or -y for the diagnostic tools")
		t.next("if the key is lost, reset the node; or, if m_key_lease_period was not 0, let the lease run out with no manager running")
	},
}

func badKeyTrap(c *Case) *record.Notice {
	switch {
	case c.Topic == evidence.Management:
		return c.BadKeyTrap()
	case len(c.Site.BadKeys) > 0:
		return c.Site.BadKeys[0]
	}
	return nil
}
