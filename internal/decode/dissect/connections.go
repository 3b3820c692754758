package dissect

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// maxRemembered bounds the CM connections and the iWARP streams that are
// remembered. At the limit all are forgotten, which costs only detail.
const maxRemembered = 1 << 16

// connection is what a CM handshake says about the frames that follow it.
type connection struct {
	protocol               ulp.Service
	clientPort, serverPort uint16
	clientQP, serverQP     ib.QPN
	clientIP, serverIP     packet.Addr // from the RDMA-CM, which on InfiniBand has the only IP addresses
}

// owned is a communication ID or a QP number, with the host that chose it.
type owned struct {
	tunnel uint32
	host   packet.Addr
	number uint32
}

type connections struct{ byID, byQP map[owned]*connection }

// follow returns the connection of a packet, if its REQ was seen.
func (cs *connections) follow(p *packet.Packet, message cm.Message) *connection {
	if p.Kind != packet.KindRDMA && p.Kind != packet.KindCut {
		return nil
	}
	switch m := message.(type) {
	case nil:
		return cs.byQP[owned{p.Tunnel, p.Dst, uint32(p.DestQP)}]
	case *cm.REQ:
		c := cs.open(p, m.LocalCommID, m.ServiceID, m)
		if c.clientQP = m.LocalQPN; c.clientQP > ib.QPGeneralServices {
			cs.byQP[owned{p.Tunnel, p.Src, uint32(c.clientQP)}] = c
		}
		return c
	case *cm.SIDRREQ:
		return cs.open(p, m.RequestID, m.ServiceID, m)
	}
	local, remote := communicationIDs(message)
	c := cs.byID[owned{p.Tunnel, p.Dst, remote}]
	if c == nil {
		c = cs.byID[owned{p.Tunnel, p.Src, local}]
	}
	if rep, ok := message.(*cm.REP); ok && c != nil && c.serverQP == 0 && rep.LocalQPN > ib.QPGeneralServices {
		c.serverQP = rep.LocalQPN
		cs.byQP[owned{p.Tunnel, p.Src, uint32(c.serverQP)}] = c
	}
	return c
}

func (cs *connections) open(p *packet.Packet, id uint32, service cm.ServiceID, request ipAddressed) *connection {
	if cs.byID == nil || len(cs.byID) >= maxRemembered || len(cs.byQP) >= 2*maxRemembered {
		cs.byID, cs.byQP = map[owned]*connection{}, map[owned]*connection{}
	}
	ip, private, _ := request.IPHeader()
	c := &connection{
		protocol:   ulp.Identify(uint64(service), service.Port(), private),
		clientPort: ip.SrcPort, serverPort: service.Port(),
		clientIP: packet.AddrOfIP(ip.Src), serverIP: packet.AddrOfIP(ip.Dst),
	}
	cs.byID[owned{p.Tunnel, p.Src, id}] = c
	return c
}

func communicationIDs(message cm.Message) (local, remote uint32) {
	switch m := message.(type) {
	case *cm.REP:
		return m.LocalCommID, m.RemoteCommID
	case *cm.RTU:
		return m.LocalCommID, m.RemoteCommID
	case *cm.MRA:
		return m.LocalCommID, m.RemoteCommID
	case *cm.REJ:
		return m.LocalCommID, m.RemoteCommID
	case *cm.DREQ:
		return m.LocalCommID, m.RemoteCommID
	case *cm.DREP:
		return m.LocalCommID, m.RemoteCommID
	case *cm.LAP:
		return m.LocalCommID, m.RemoteCommID
	case *cm.APR:
		return m.LocalCommID, m.RemoteCommID
	case *cm.SIDRREP:
		return 0, m.RequestID
	}
	return 0, 0
}
