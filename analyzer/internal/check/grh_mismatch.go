package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// grhMismatch holds if, on InfiniBand, one QP uses a GRH and the other does not.
// A Linux client adds one for any hop limit above 0; a Linux server does if the REQ packet had one.
func grhMismatch(s *silence) *Finding {
	if s.onEthernet() || s.Worked() && !s.episode.AckedBefore {
		return nil
	}
	client, clientKnown := s.usesGRH(track.Client)
	server, serverKnown := s.usesGRH(track.Server)
	if !clientKnown || !serverKnown || client == server {
		return nil
	}
	with := track.Server
	if client {
		with = track.Client
	}
	f := s.explain(GRHMismatch, "%v sends a GRH and %v uses none, so their QPs ignore each other", s.Sides[with].Addr, s.Sides[with.Peer()].Addr)
	if h := s.Handshake; h != nil && h.Offer.Known {
		had := "had no GRH, so the server's QP uses none"
		if h.Wire.Has(packet.HasGRH) {
			had = "had a GRH, so the server's QP uses one"
		}
		f.citeFrame(h.Copies(track.REQ).First, "REQ", "the path has hop limit %d, and any above 0 gives the client's QP a GRH; this packet %s",
			h.Offer.HopLimit, had)
		return f.next("within a subnet, give the client's path record a hop limit of 0, or take the path from the SA (`saquery -p`)")
	}
	f.citeFrame(s.peer().Last, "packet back", "differs in its GRH")
	return f.next("set ah_attr.is_global to the same on both sides: 0 within a subnet")
}

// usesGRH tells from a side's packets, or else from the handshake, whether its QP has a GRH.
func (s *silence) usesGRH(r track.Role) (uses, known bool) {
	h := s.Handshake
	switch side := &s.Sides[r]; {
	case side.Packets > 0:
		return side.Wire.Has(packet.HasGRH), true
	case h == nil || !h.Offer.Known:
		return false, false
	case r == track.Client:
		return h.Offer.HopLimit > 0, true
	}
	return h.Wire.Has(packet.HasGRH), true
}
