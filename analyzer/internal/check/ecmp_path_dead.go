package check

import (
	"fmt"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var ecmpPathDead = Check{
	Name: "ecmp-path-dead", Group: Silences, On: evidence.Silence | evidence.Connecting,
	Test: func(c *Case) Claim {
		if c.Outcome == evidence.Recovered {
			return Claim{}
		}
		_, blocked := c.Blocked()
		_, others := c.OtherPortsPass()
		return claim(evidence.All(others, blocked), c.PortSeenThere(), evidence.Proven(!c.Sizes().Suspicious.Holds(), evidence.Untried))
	},
	Say: func(c *Case, t *Text) {
		sender, _ := c.Blocked()
		from, to, dead := c.Sides[sender].Addr, c.Sides[sender.Peer()].Addr, c.BlockedWire().SrcPort
		other, passes := c.OtherPortsPass()
		t.variant = fmt.Sprint(from, to)
		t.say("packets from %v to %v with UDP source port %d do not arrive, while those from other ports do", from, to, dead)
		t.cite(passes.Witness, "arrives meanwhile, from port %d", other)
		t.cite(c.RetriesAnswered().Witness, "answered, as the copies before were")
		if ports := c.DeadPorts(); len(ports) > 1 {
			const maxListed = 8
			var list []string
			for _, port := range ports[:min(len(ports), maxListed)] {
				list = append(list, strconv.Itoa(int(port)))
			}
			if len(ports) > maxListed {
				list = append(list, "more")
			}
			t.note("the source ports that do not get through are %s", words.List(list))
		}
		if !c.PortSeenThere().Holds() {
			t.maybe("they arrive on a link that is not captured", "no packet from this port ever shows near %v, as with one leg of a bond", to)
		}
		t.next("on %v, `traceroute -U%s --sport=%d -p 4791 %v` follows the same path, and stops at the dead hop", from, inClass(c, "-t "), dead, to)
		t.next("until it is repaired, reconnecting picks another source port, and so perhaps another path")
	},
	Guess: func(c *Case) (string, string) {
		return fmt.Sprintf("the path that UDP source port %d takes is dead", c.Wire().SrcPort), "other ports may take other paths"
	},
}
