package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

func pkeyMismatch(s *silence) *Finding {
	if s.Worked() && !s.episode.AckedBefore {
		return nil
	}
	own, peer := s.wire.PKey, s.peer()
	var f *Finding
	switch h := s.Handshake; {
	case peer.Packets > 0 && !own.Matches(peer.Wire.PKey):
		f = s.explain(PKeyMismatch, "%v uses P_Key %v and %v uses %v, which cannot match", s.sender(), own, s.receiver(), peer.Wire.PKey)
		f.citeFrame(peer.Last, "packet back", "P_Key %v", peer.Wire.PKey)
		f.note("two P_Keys match if their low 15 bits are equal and at least one has the full-member bit, 0x8000")
	case h != nil && h.Offer.Known && own.Partition() != h.Offer.PKey.Partition():
		f = s.explain(PKeyMismatch, "%v sends with P_Key %v, but the connection was set up for %v", s.sender(), own, h.Offer.PKey)
		f.citeFrame(h.Copies(track.REQ).First, "REQ", "P_Key %v, for both QPs", h.Offer.PKey)
	default:
		return nil
	}
	return f.next("on both hosts, `grep . /sys/class/infiniband/*/ports/*/pkeys/*` shows the tables; an index can mean a different key on each")
}
