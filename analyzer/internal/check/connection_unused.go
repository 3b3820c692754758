package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

var connectionUnused = Check{
	Name: "connection-unused", Group: SettingUp, On: evidence.Connection,
	Test: func(c *Case) Claim {
		established, idle := c.Unused()
		if !established.Seen() || idle < evidence.SlowApplication && !c.Close().Seen() {
			return Claim{}
		}
		return claim(evidence.Is(true), c.Whole())
	},
	Say: func(c *Case, t *Text) {
		established, idle := c.Unused()
		if idle < evidence.SlowApplication {
			t.say("connected to %v, then closed at once, with no traffic", c.Receiver())
		} else {
			t.say("connected to %v, then no traffic for %s", c.Receiver(), lasted(idle))
		}
		t.cite(established, "established")
		t.cite(c.Close(), "closed by the %v", c.Close().From)
		switch h := c.Handshake; {
		case h != nil && h.Accept.Known && h.Accept.ResponderResources == 0 && h.Offer.InitiatorDepth > 0:
			t.variant = "no READs"
			t.say("; the server allows no READ or atomic")
			t.cite(c.Message(record.REP), "responder resources 0, where the client asked for %d", h.Offer.InitiatorDepth)
			t.note("a READ or atomic that the client posts never leaves its adapter, and never completes")
			t.next("if the client uses READs or atomics, have the server accept with responder_resources of 1 or more")
			return
		case h == nil && !c.Stream.Reply.PeerToPeer && idle >= evidence.SlowApplication:
			t.note("without peer-to-peer mode the client must send first; a server that expects to start waits for ever")
		}
		t.note("if traffic was expected, look for a local error: a failed post or completion never reaches the wire")
	},
}
