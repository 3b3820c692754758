package check

import "github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"

// wrongNextHop holds if the packets go to another MAC than the one that the receiver's address last claimed.
func wrongNextHop(s *silence) *Finding {
	n := s.At.Neighbors[s.receiver()]
	if !s.wire.Has(packet.HasMACs) || !n.Claimed.Seen() || n.MAC == s.wire.DstMAC {
		return nil
	}
	if s.Worked() && s.Progress.Time > n.Claimed.Time {
		return nil // that MAC has worked since, as a bond's or a router's does
	}
	if _, routed := s.nextHop(); routed && n.FormerMAC != s.wire.DstMAC && !sameSubnet(s.sender().IP(), s.receiver().IP()) {
		return nil // a mirror that shows both sides of a router
	}
	f := s.explain(WrongNextHop, "%v sends to MAC %v, but %v is at %v", s.sender(), s.wire.DstMAC, s.receiver(), n.MAC)
	f.citeFrame(n.Claimed, "ARP or ND", "%v is at %v", s.receiver(), n.MAC)
	if n.FormerMAC == s.wire.DstMAC {
		f.note("both MACs have answered for that address; a QP keeps the one that it was created with")
	} else {
		f.likely()
	}
	f.next("on %v, compare `ip neigh show %v` with the peer's port, then `ip neigh flush all` and reconnect", s.sender(), s.receiver())
	return f.next("on a host with several ports in one subnet, set arp_ignore=1 and arp_announce=2")
}
