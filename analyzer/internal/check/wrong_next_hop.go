package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

var wrongNextHop = Check{
	Name: "wrong-next-hop", Group: Silences, On: evidence.Silence | evidence.Connecting,
	Test: func(c *Case) Claim { return claim(c.WrongMAC()) },
	Say: func(c *Case, t *Text) {
		n := c.At.Neighbors[c.Receiver()]
		t.say("%v sends to MAC %v, but %v is at %v", c.Sender(), c.Wire().DstMAC, c.Receiver(), n.MAC)
		t.suspect(c.Sender(), c.Receiver())
		if t.citeFrame(n.Claimed, "ARP or ND", "%v is at %v", c.Receiver(), n.MAC); n.FormerMAC == c.Wire().DstMAC {
			t.note("both MACs have answered for that address; a QP keeps the one that it was created with")
		}
		t.next("on %v, compare `ip neigh show %v` with the peer's port, then `ip neigh flush all` and reconnect", c.Sender(), c.Receiver())
		t.next("on a host with several ports in one subnet, set arp_ignore=1 and arp_announce=2")
	},
}
