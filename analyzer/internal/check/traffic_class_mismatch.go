package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

const whichIsLossless = "which class is lossless is not in the capture: see `mlnx_qos -i INTERFACE`, " +
	"and set the same on both sides (NCCL_IB_TC, UCX_IB_TRAFFIC_CLASS, cma_roce_tos)"

// ecnBits are those of the traffic class that are not DSCP.
const ecnBits = 3

// trafficClassMismatch notes directions that would be queued differently.
func trafficClassMismatch(s *Subject) *Finding {
	client, server := &s.From[track.Client].Sides[track.Client], &s.From[track.Server].Sides[track.Server]
	a, b := &client.Wire, &server.Wire
	if a.Fabric != packet.RoCEv2 || b.Fabric != packet.RoCEv2 {
		return nil
	}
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

// farRewrites notes a traffic class that the path changed.
func farRewrites(s *Subject) *Finding {
	for _, r := range track.Roles {
		far := &s.Far[r]
		if far.Crossing == nil || far.Sent.Connection == nil || far.Received.Connection == nil {
			continue
		}
		sent, got := &far.Sent.Sides[r], &far.Received.Sides[r]
		a, b := &sent.Wire, &got.Wire
		var f *Finding
		switch {
		case a.Fabric != packet.RoCEv2 || b.Fabric != packet.RoCEv2:
			continue
		case a.DSCP() != b.DSCP():
			f = newFinding(TrafficClassMismatch, Note, "the path from %v to %v rewrites DSCP %d to %d", far.Src, far.Dst, a.DSCP(), b.DSCP())
		case a.Has(packet.HasVLAN) && b.Has(packet.HasVLAN) && a.Priority != b.Priority:
			f = newFinding(TrafficClassMismatch, Note, "the path from %v to %v rewrites VLAN priority %d to %d", far.Src, far.Dst, a.Priority, b.Priority)
		case a.TrafficClass&ecnBits != 0 && b.TrafficClass&ecnBits == 0:
			f = newFinding(TrafficClassMismatch, Note, "the path from %v to %v clears the ECN bits", far.Src, far.Dst)
		default:
			continue
		}
		f.variant = "rewritten"
		f.citeFrame(sent.Last, "packet", "as it leaves").citeFrame(got.Last, "packet", "as it arrives")
		return f.next("set the switch ports on the path to trust and keep the class: after the rewrite, packets may be in a lossy queue")
	}
	return nil
}
