package check

import (
	"cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
)

var connectUnanswered = Check{
	Name: "connect-unanswered", Group: SettingUp, On: evidence.Connecting, Fallback: true,
	Test: func(c *Case) Claim {
		return claim(evidence.Is(c.Outcome != evidence.Recovered), c.RetriesRanOut(), c.Whole())
	},
	Say: func(c *Case, t *Text) {
		s, server := c.Stall, c.Receiver()
		if t.say("%v did not answer a %s for %s", server, byTransport(c, "request", cmp.Or(s.First.Name, s.Retry.Name)), service(c)); s.Retries > 0 {
			t.say(", sent %s", times(s.Retries+1))
		}
		if c.IWARP() && !c.Stream.Proven {
			t.note(onlyThePort)
		}
		arrives, others := c.RetriesArrive(), c.OtherRequestsAnswered()
		switch t.variant = byTransport(c, "", "iWARP"); {
		case arrives.Holds():
			t.variant += "arrives"
			t.suspect(server)
			t.cite(arrives.Witness, "arrives at %v, and draws no answer", server)
			t.maybe("the server's listen backlog is full", "a full backlog drops a request without a word; a missing listener would refuse it")
			t.maybe("RDMA is down on the server, or its own firewall drops the packets", "a capture on the host sees them before either")
			t.next("on %v, check `rdma link`, `nft list ruleset` and the backlog given to rdma_listen", server)
		case others.Holds():
			t.suspect(server)
			t.cite(others.Witness, "the server answers other requests from this client")
			t.maybe("the server's listen backlog is full", "its CM is alive, and a full backlog drops a REQ without a word")
			t.next("on %v, raise the backlog given to rdma_listen, and spread out reconnects", server)
		default:
			citeOtherTraffic(c, t)
			t.maybe("RDMA is down on the server, or its listen backlog is full", "a missing listener would refuse the request")
			if c.InfiniBand() {
				t.next("check the path with `ibtracert` and the port with `ibstat` on %v", server)
			} else {
				t.next("try `rping -s` on %v and `rping -c -a %[1]v` on %v, and check firewalls for %s", server, c.Sender(), port(c))
			}
		}
	},
}
