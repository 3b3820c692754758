package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var trafficClassMismatch = Check{
	Name: "traffic-class-mismatch", Group: Slowness, On: evidence.Connection | evidence.Hosts,
	Test: func(c *Case) Claim {
		if c.Topic == evidence.Hosts {
			_, follows := c.LossFollowsClass()
			return claim(follows)
		}
		_, _, rewrite := rewrittenClass(c)
		return when(rewrite != "" || classesDiffer(c) != "")
	},
	Say: func(c *Case, t *Text) {
		const whichIsLossless = "which class is lossless is not in the capture: see `dcb app show dev INTERFACE` and `dcb pfc show dev INTERFACE`, " +
			"and set the same on both sides (NCCL_IB_TC, UCX_IB_TRAFFIC_CLASS, RDMA_OPTION_ID_TOS)"
		switch {
		case c.Topic == evidence.Hosts:
			dscp, follows := c.LossFollowsClass()
			t.variant = "loss"
			t.say("the QPs that lose packets from %v to %v carry DSCP %d, and no healthy one does", c.Sender(), c.Receiver(), dscp)
			t.cite(follows.Witness, "on one of them")
			t.next(whichIsLossless)
		case classesDiffer(c) != "":
			t.say("%s", classesDiffer(c))
			t.citeFrame(c.Witness(record.Client).Last, "packet", "from the client")
			t.citeFrame(c.Witness(record.Server).Last, "packet", "from the server")
			t.next(whichIsLossless)
		default:
			sent, got, rewrite := rewrittenClass(c)
			t.variant = "rewritten"
			t.say("%s", rewrite)
			t.citeFrame(sent.Last, "packet", "as it leaves")
			t.citeFrame(got.Last, "packet", "as it arrives")
			t.next("set the switch ports on the path to trust and keep the class: after the rewrite, packets may be in a lossy queue")
		}
	},
}

// classesDiffer says how the two directions would be queued differently, or returns "".
func classesDiffer(c *Case) string {
	client, server := c.Witness(record.Client), c.Witness(record.Server)
	switch a, b := &client.Wire, &server.Wire; {
	case a.Fabric != packet.RoCEv2 || b.Fabric != packet.RoCEv2:
	case a.DSCP() != b.DSCP():
		return fmt.Sprintf("%v sends with DSCP %d and %v with DSCP %d", client.Addr, a.DSCP(), server.Addr, b.DSCP())
	case a.Has(packet.HasVLAN) && b.Has(packet.HasVLAN) && a.Priority != b.Priority:
		return fmt.Sprintf("%v sends with VLAN priority %d and %v with %d", client.Addr, a.Priority, server.Addr, b.Priority)
	case a.ECNCapable() != b.ECNCapable() && client.Requests.Packets > 0 && server.Requests.Packets > 0:
		return fmt.Sprintf("only one of %v and %v sends ECN-capable packets", client.Addr, server.Addr)
	}
	return ""
}

// rewrittenClass says how the path changed a side's class, or returns "".
func rewrittenClass(c *Case) (sent, got *record.Side, rewrite string) {
	for _, r := range record.Roles {
		sent, got, ok := c.Wires(r)
		if !ok || sent.Wire.Fabric != packet.RoCEv2 || got.Wire.Fabric != packet.RoCEv2 {
			continue
		}
		switch a, b := &sent.Wire, &got.Wire; {
		case a.DSCP() != b.DSCP():
			rewrite = fmt.Sprintf("rewrites DSCP %d to %d", a.DSCP(), b.DSCP())
		case a.Has(packet.HasVLAN) && b.Has(packet.HasVLAN) && a.Priority != b.Priority:
			rewrite = fmt.Sprintf("rewrites VLAN priority %d to %d", a.Priority, b.Priority)
		case a.ECNCapable() && !b.ECNCapable():
			rewrite = "clears the ECN bits"
		default:
			continue
		}
		return sent, got, fmt.Sprintf("the path from %v to %v %s", sent.Addr, c.Sides[r.Peer()].Addr, rewrite)
	}
	return nil, nil, ""
}
