package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// mixedRoCEVersions holds if the data uses another RoCE version than the handshake or the peer, and never gets an answer through.
func mixedRoCEVersions(s *silence) *Finding {
	if !s.onEthernet() || s.Worked() && !s.episode.AckedBefore {
		return nil
	}
	own, peer := s.wire.Fabric, s.peer()
	var f *Finding
	switch h := s.Handshake; {
	case peer.Packets > 0 && peer.Wire.Fabric != own:
		f = s.explain(WrongGID, "%v sends %v and %v sends %v", s.sender(), own, s.receiver(), peer.Wire.Fabric)
		f.citeFrame(peer.Last, "packet back", "%v", peer.Wire.Fabric)
	case h != nil && h.Wire.Fabric != own && h.Saw(track.REQ):
		f = s.explain(WrongGID, "%v sends its data as %v after a %v handshake, and gets no answer", s.sender(), own, h.Wire.Fabric)
		f.citeFrame(h.Copies(track.REQ).First, "REQ", "%v, which worked", h.Wire.Fabric)
	default:
		return nil
	}
	return s.adviseOnGID(f)
}

// linkLocalGID holds if a link-local address has never drawn an RDMA packet. On one LAN such addresses work, so it is only likely.
func linkLocalGID(s *silence) *Finding {
	local := s.sender().IP().IsLinkLocalUnicast() || s.receiver().IP().IsLinkLocalUnicast()
	if !s.onEthernet() || !local || s.back().Seen() {
		return nil
	}
	f := s.explain(WrongGID, "%v never answered, and the QP uses a link-local GID, which no router forwards", s.receiver()).likely()
	if s.wire.Fabric == packet.RoCEv1 {
		f.note("RoCE v1 cannot cross a router at all")
	}
	f.suspect(PeerQPSilent, "the peer has no such QP, or it is not ready", "if the hosts share a LAN, the address is fine")
	f.suspect(PathBlocked, "the requests or the answers are dropped on the way", "%s", s.otherTraffic())
	return s.adviseOnGID(f)
}

func (s *silence) adviseOnGID(f *Finding) *Finding {
	f.next("on both hosts, `ibv_devinfo -v | grep GID` lists the GIDs; choose the RoCE v2 one of the routable address")
	return f.next("pass its index as NCCL_IB_GID_INDEX, UCX_IB_GID_INDEX or `ib_write_bw -x N`")
}
