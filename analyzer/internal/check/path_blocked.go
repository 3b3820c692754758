package check

import "github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"

// answersBlocked holds if each copy is answered here and the requester still repeats it.
func answersBlocked(s *silence) *Finding {
	e := s.episode
	if !e.AckedBefore || e.Unanswered >= unansweredRounds || e.Incomplete {
		return nil
	}
	f := s.explain(PathBlocked, "the answers of %v do not reach %v, which keeps resending", s.receiver(), s.sender())
	f.cite(e.Answer, "answered, as the copies before were")
	if e.LastResend.IsRead() && s.back().Largest > standardMTU && s.onEthernet() {
		f.suspect(MTUBlackHole, "the READ responses are too large for the path", "they have %d bytes", s.back().Largest)
	}
	if e.Gaps.Count > 0 && e.Gaps.Max < hardwareTimeoutFloor/16 {
		f.likely().suspect(ACKTimeoutTooShort, "the answers arrive, but too late", "the sender waits only %s", lasted(e.Gaps.Max))
	}
	f.next("check the way from %v to %v: routes, firewalls on UDP port 4791, and the switches' drop counters", s.receiver(), s.sender())
	return f.next("if the answers do arrive there, the sender discards them: compare QP numbers and GIDs in `rdma res show qp` on both")
}

// blockedByICMP holds if a router or the peer itself says that it refuses the packets.
func blockedByICMP(s *silence) *Finding {
	icmp := s.At.Contacts[s.Route(s.role)]
	kind := icmp.Error.Kind
	if icmp.ErrorAt.Time < s.since.Time || kind != packet.Unreachable && kind != packet.Prohibited && kind != packet.PortUnreachable {
		return nil
	}
	f := s.explain(PathBlocked, "RoCE packets from %v to %v are refused by %v: ICMP %v", s.sender(), s.receiver(), icmp.Reporter, kind)
	f.citeFrame(icmp.ErrorAt, "ICMP", "%v", kind)
	if kind == packet.PortUnreachable && icmp.Reporter == s.receiver() {
		return f.next("on %v, check that the interface has an RDMA device (`rdma link`) and that the firewall allows UDP port 4791", s.receiver())
	}
	return f.next("on %v, check the route to %v and allow UDP port 4791", icmp.Reporter, s.receiver())
}
