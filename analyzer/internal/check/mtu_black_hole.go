package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var mtuBlackHole = Check{
	Name: "mtu-black-hole", Group: Silences, On: evidence.Silence,
	Test: func(c *Case) Claim {
		z := c.Sizes()
		return claim(z.Suspicious, z.Decisive).favoured(c.Oversize(z).Holds() || c.Stall.Missing)
	},
	Say: func(c *Case, t *Text) {
		s, z := c.Stall, c.Sizes()
		from, to := c.Sides[z.Sender].Addr, c.Sides[z.Sender.Peer()].Addr
		switch {
		case z.Sender != c.Role && z.Estimated && !z.Suspicious.Witness.Seen():
			t.say("the first READ from %v that needs full-size responses gets none from %v, though smaller packets came before", to, from)
		case z.Sender != c.Role:
			t.say("full-size READ responses do not get from %v to %v, while smaller packets do", from, to)
			t.cite(z.Suspicious.Witness, "only this short last response arrives")
		case s.Missing && s.LastRetry.Seen() && !s.LastRetry.Traits().Starts:
			t.say("only the short last packet of a message gets from %v to %v; the full-size ones before it do not", from, to)
		case s.Missing:
			t.say("the same packet from %v to %v is lost every time, while the small ones behind it arrive", from, to)
		default:
			t.say("packets of %s do not get from %v to %v, while smaller ones do", inBytes(z.Lost), from, to)
		}
		if z.Passed >= z.Lost {
			t.note("packets of %s got through before, so the route or a port's MTU has changed", inBytes(z.Passed))
		} else if z.Passed > 0 {
			t.note("the largest packet that was seen to get through had %s", inBytes(z.Passed))
		}
		if tooBig := c.ICMP(packet.TooBig); tooBig.Holds() {
			contact := c.At.Contacts[c.Pair]
			t.suspect(contact.Reporter)
			t.cite(tooBig.Witness, "%v says that the path's MTU is %d; RDMA adapters do not act on that", contact.Reporter, contact.Error.MTU)
		}
		t.cite(z.Decisive.Witness, "small packets still get through")
		if probeSize(c, z, t); !c.IWARP() {
			t.next("raise the MTU of every port on the path, or lower the QP's path MTU (`ib_write_bw -m 1024` against `-m 4096` confirms it)")
		}
	},
	Guess: func(c *Case) (string, string) {
		if z := c.Sizes(); !z.Estimated {
			return "the packets are too large for the path", "they have " + inBytes(z.Lost) + ", and none so large was seen to get through"
		}
		return "the packets that do not arrive are too large for the path", "no full-size one was seen to get through"
	},
}

func probeSize(c *Case, z evidence.Sizes, t *Text) {
	from, to, headers := c.Sides[z.Sender].Addr, c.Sides[z.Sender.Peer()].Addr, 20+8
	if to.IP().Is6() {
		headers = 40 + 8
	}
	if c.InfiniBand() {
		t.next("compare the path's MTU (`saquery --src-to-dst SLID:DLID`) with the one that the QP was given")
	} else {
		t.next("on %v, run `ping -M do -s %d%s %v`: if only smaller pings get replies, the path drops this size", from, z.Lost-headers, inClass(c, "-Q "), to)
	}
}
