package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

var pkeyMismatch = Check{
	Name: "pkey-mismatch", Group: Silences, On: evidence.Silence,
	Test: func(c *Case) Claim {
		if c.IWARP() || !c.Ignored() || c.Requests().Packets == 0 {
			return Claim{}
		}
		h := c.Handshake
		undeclared := h != nil && h.Offer.Known && c.Wire().PKey.Partition() != h.Offer.PKey.Partition()
		unseen := evidence.All(evidence.Is(c.InfiniBand() && c.NeverAnswered()), evidence.Unsure(evidence.NotOnWire))
		return claim(evidence.Any(evidence.Is(keysDiffer(c) || undeclared), unseen))
	},
	Say: func(c *Case, t *Text) {
		if own, peer := c.Wire().PKey, c.Peer(); keysDiffer(c) {
			t.say("%v uses P_Key %v and %v uses %v, which cannot match", c.Sender(), own, c.Receiver(), peer.Wire.PKey)
			t.suspect(c.Sender(), c.Receiver())
			t.citeFrame(peer.Last, "packet back", "P_Key %v", peer.Wire.PKey)
			t.note("two P_Keys match if their low 15 bits are equal and at least one has the full-member bit, 0x8000")
		} else {
			t.say("%v sends with P_Key %v, but the connection was set up for %v", c.Sender(), own, c.Handshake.Offer.PKey)
			t.suspect(c.Sender())
			t.cite(c.Message(record.REQ), "P_Key %v, for both QPs", c.Handshake.Offer.PKey)
		}
		t.next("on both hosts, `grep . /sys/class/infiniband/*/ports/*/pkeys/*` shows the tables; an index can mean a different key on each")
	},
	Guess: func(*Case) (string, string) {
		return "the peer's QP is in another partition", "its P_Key table is not on the wire"
	},
}

func keysDiffer(c *Case) bool {
	return c.Peer().Packets > 0 && !c.Wire().PKey.Matches(c.Peer().Wire.PKey)
}
