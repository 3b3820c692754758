package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

var acceptDelayed = Check{
	Name: "accept-delayed", Group: SettingUp, On: evidence.Connecting,
	Test: func(c *Case) Claim {
		harmless := c.Outcome == evidence.CutShort && c.Stall.Retries == 0
		return claim(c.ServerHoldsRequest(), evidence.Proven(c.Stall.Signal.Seen(), evidence.Missed)).noteIf(harmless)
	},
	Say: func(c *Case, t *Text) {
		s, server := c.Stall, c.Receiver()
		t.suspect(server)
		if c.Outcome == evidence.Recovered || s.Response.Seen() {
			t.say("the application on %v took %s to accept on %s", server, lasted(s.Cost()), service(c))
			t.cite(s.Response, "accepted, %s after the request", lasted(s.Cost()))
		} else {
			t.say("%v has the request for %s, but its application did not accept in %s", server, service(c), lasted(c.Waited()))
		}
		t.cite(s.First, "asks for %s", service(c))
		t.cite(s.Signal, "the server's %s has the request, and its application has not acted", byTransport(c, "kernel", "TCP"))
		if c.IWARP() && !s.Response.Seen() {
			t.note("a plain TCP service on that port, waiting for more bytes, would look the same")
		}
		t.next("on %v, see why the application is not reading its rdma_cm events: `gdb -p PID -batch -ex 'thread apply all bt'`", server)
	},
}
