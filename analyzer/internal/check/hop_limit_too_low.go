package check

import (
	"net/netip"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// hopLimitTooLow holds if the packets cannot survive a router, and there is one.
func hopLimitTooLow(s *silence) *Finding {
	if s.wire.Fabric != packet.RoCEv2 || !s.neverWorked() {
		return nil
	}
	if h := s.Handshake; h != nil && s.role == track.Client && h.Saw(track.REQ) && h.Saw(track.REP) && h.Wire.HopLimit <= s.wire.HopLimit {
		return nil // the REQ got there with no more hops
	}
	icmp := s.At.Contacts[s.Route(s.role)]
	expired := icmp.ErrorAt.Time >= s.since.Time && icmp.Error.Kind == packet.TimeExceeded
	// An address that is resolved on the link needs no router.
	if !expired && (s.wire.HopLimit > 1 || s.At.Neighbors[s.receiver()].Claimed.Seen()) {
		return nil
	}
	router, routed := s.nextHop()
	if !expired && !routed && sameSubnet(s.sender().IP(), s.receiver().IP()) {
		return nil
	}
	f := s.explain(HopLimitTooLow, "%v sends with hop limit %d, too low to reach %v through a router", s.sender(), s.wire.HopLimit, s.receiver())
	switch {
	case expired:
		f.citeFrame(icmp.ErrorAt, "ICMP", "%v reports that the hop limit ran out", icmp.Reporter)
	case routed:
		f.citeFrame(s.At.Neighbors[router].Claimed, "ARP or ND", "the packets go to the MAC of %v, a router", router)
	default:
		f.likely().note("the addresses look like different subnets; on one LAN, a hop limit of 1 does no harm")
	}
	return f.next("set ah_attr.grh.hop_limit to 64 or more, and check `ip route get %v` for a hoplimit on the route", s.receiver())
}

// nextHop returns another address than the receiver's that owns the MAC to which the packets go.
func (s *silence) nextHop() (router packet.Addr, found bool) {
	if !s.wire.Has(packet.HasMACs) {
		return router, false
	}
	for addr, n := range s.At.Neighbors {
		if n.MAC == s.wire.DstMAC && addr != s.receiver() && addr.IP().Is4() == s.receiver().IP().Is4() && (!found || addr.Less(router)) {
			router, found = addr, true
		}
	}
	return router, found
}

// sameSubnet guesses with the usual prefix lengths, as the real ones are not on the wire.
func sameSubnet(a, b netip.Addr) bool {
	bits := 64
	if a.Is4() {
		bits = 24
	}
	prefix, err := a.Prefix(bits)
	return err == nil && prefix.Contains(b)
}
