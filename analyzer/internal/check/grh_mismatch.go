package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var grhMismatch = Check{
	Name: "grh-mismatch", Group: Silences, On: evidence.Silence,
	Test: func(c *Case) Claim {
		if !c.InfiniBand() || !c.Ignored() {
			return Claim{}
		}
		client, server := c.UsesGRH(record.Client), c.UsesGRH(record.Server)
		return claim(evidence.Any(evidence.All(client, server.Not()), evidence.All(client.Not(), server)))
	},
	Say: func(c *Case, t *Text) {
		with := record.Server
		if c.UsesGRH(record.Client).Holds() {
			with = record.Client
		}
		t.say("%v sends a GRH and %v uses none, so their QPs ignore each other", c.Sides[with].Addr, c.Sides[with.Peer()].Addr)
		t.suspect(c.Sides[with].Addr, c.Sides[with.Peer()].Addr)
		h := c.Handshake
		if h == nil || !h.Offer.Known {
			t.citeFrame(c.Peer().Last, "packet back", "differs in its GRH")
			t.next("set ah_attr.is_global to the same on both sides: 0 within a subnet")
			return
		}
		had := "had no GRH, so the server's QP uses none"
		if h.Wire.Has(packet.HasGRH) {
			had = "had a GRH, so the server's QP uses one"
		}
		t.cite(c.Message(record.REQ), "the path has hop limit %d, and any above 0 gives the client's QP a GRH; this packet %s", h.Offer.HopLimit, had)
		t.next("within a subnet, give the client's path record a hop limit of 0, or take the path from the SA (`saquery --src-to-dst SLID:DLID`)")
	},
}
