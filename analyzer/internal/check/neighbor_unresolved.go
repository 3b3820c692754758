package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

// Any LAN has addresses that nobody answers for, so it takes an RDMA peer, or a capture in which there is nothing else to see.
var neighborUnresolved = Check{
	Name: "neighbor-unresolved", Group: SettingUp, On: evidence.Neighbor,
	Test: func(c *Case) Claim {
		counts, peer := c.Counts(), c.Back().Seen()
		k := claim(evidence.Is(peer || counts.RDMA() == 0 || c.SpeaksRDMA(c.Sender())), evidence.Unsure(evidence.NotOnWire))
		return k.noteIf(!c.OnlyAsksForNeighbors())
	},
	Say: func(c *Case, t *Text) {
		s := c.Stall
		t.say("nothing answers when %v asks for the MAC address of %v", c.Sender(), c.Receiver())
		t.suspect(c.Receiver())
		t.cite(s.First, "who has %v?", c.Receiver())
		t.cite(s.LastRetry, "asked %s in %s", times(s.Retries+1), lasted(s.Cost()))
		if c.Back().Seen() {
			t.note("that host had been an RDMA peer; the capture shows no request that waited for it")
		} else {
			t.note("no RDMA packet can leave before this is answered, so the capture cannot show that it was for RDMA")
		}
		t.next("check the address, and that both hosts are up on the same VLAN: `ip neigh show %v` and `ip route get %[1]v` on %v", c.Receiver(), c.Sender())
	},
}
