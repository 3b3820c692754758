package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// A server repeats its reply until a confirmation or data arrives.
var handshakeIncomplete = Check{
	Name: "handshake-incomplete", Group: SettingUp, On: evidence.Confirming,
	Test: func(c *Case) Claim {
		return claim(evidence.Is(c.Outcome != evidence.Recovered), evidence.Any(c.RetriesRanOut(), c.Persists()))
	},
	Say: func(c *Case, t *Text) {
		s, server, client := c.Stall, c.Sender(), c.Receiver()
		t.say("%v accepted, but did not hear the client confirm", server)
		t.cite(s.First, "accepts")
		switch asking := c.StillAsking(); {
		case s.Response.Seen():
			t.variant = "RTU"
			t.say(": its RTUs do not arrive")
			t.cite(s.Response, "sent %s; the client believes that it is connected", times(c.Handshake.Copies(record.RTU).Count))
			t.next("capture at %v to see whether the RTUs arrive; a first SEND from the client would also confirm the connection", server)
		case asking.Holds():
			t.variant = "REP"
			t.say(": its replies do not reach %v", client)
			t.cite(asking.Witness, "the client is still asking, so it has seen no reply")
			t.next("check the way back: on %v, `ip route get %v`, reverse-path filters and any firewall on %s", server, client, port(c))
		default:
			t.maybe("the client's application has not finished connecting", "it stopped repeating its request, so it has the reply")
			t.maybe("its confirmations are lost before this point", "none is in the capture")
			t.next("capture at %v to see whether it confirms", client)
		}
	},
}
