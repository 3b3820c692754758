package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
)

const whichIsLossless = "which class is lossless is not in the capture: see `mlnx_qos -i IF`, and set the same on both sides (NCCL_IB_TC, UCX_IB_TRAFFIC_CLASS, cma_roce_tos)"

// trafficClassMismatch notes directions that would be queued differently.
func trafficClassMismatch(s *Subject) *Finding {
	client, server := &s.From[track.Client].Sides[track.Client], &s.From[track.Server].Sides[track.Server]
	a, b := &client.Wire, &server.Wire
	if a.Fabric != packet.RoCEv2 || b.Fabric != packet.RoCEv2 {
		return nil
	}
	const ecnBits = 3
	var difference string
	switch {
	case a.DSCP() != b.DSCP():
		difference = fmt.Sprintf("%v sends with DSCP %d and %v with DSCP %d", client.Addr, a.DSCP(), server.Addr, b.DSCP())
	case a.Has(packet.HasVLAN) && b.Has(packet.HasVLAN) && a.Priority != b.Priority:
		difference = fmt.Sprintf("%v sends with VLAN priority %d and %v with %d", client.Addr, a.Priority, server.Addr, b.Priority)
	case (a.TrafficClass&ecnBits == 0) != (b.TrafficClass&ecnBits == 0) && client.Requests.Packets > 0 && server.Requests.Packets > 0:
		difference = fmt.Sprintf("only one of %v and %v sends ECN-capable packets", client.Addr, server.Addr)
	default:
		return farRewrites(s)
	}
	f := newFinding(TrafficClassMismatch, Note, "%s", difference)
	f.scene = s.Setup.sceneOf(track.Client)
	f.citeFrame(client.Last, "packet", "from the client").citeFrame(server.Last, "packet", "from the server")
	return f.next(whichIsLossless)
}

// lossyClass notes that the connections which lose packets are those with a DSCP of their own.
func lossyClass(g *group, gs *Groups) *Finding {
	if g.first.Check != PacketLoss || !g.ownClass(gs) {
		return nil
	}
	f := newFinding(TrafficClassMismatch, Note, "the connections that lose packets carry DSCP %d, and no healthy one does", g.common.dscp)
	f.Connections, f.Evidence, f.Time = g.first.Connections, g.first.Evidence[:1:1], g.first.Time
	return f.next(whichIsLossless)
}
