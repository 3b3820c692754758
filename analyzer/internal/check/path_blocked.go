package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var refusingICMP = []packet.ICMPKind{packet.Unreachable, packet.Prohibited, packet.PortUnreachable}

var pathBlocked = Check{
	Name: "path-blocked", Group: Silences, On: evidence.Silence | evidence.Connecting | evidence.Datagram,
	Test: func(c *Case) Claim {
		if refused := c.ICMP(refusingICMP...); refused.Holds() || c.Connection == nil || c.Outcome == evidence.Recovered {
			return claim(refused, evidence.Is(c.Outcome != evidence.Recovered))
		}
		if _, down, prompt := c.PortDown(); down.Holds() {
			return claim(down, prompt)
		}
		_, blocked := c.Blocked()
		_, singled := c.SingledOut()
		_, otherPorts := c.OtherPortsPass()
		z := c.Sizes()
		notBySize := evidence.Proven(z.Suspicious.Truth == evidence.No || !z.Suspicious.Holds() && !c.Oversize(z).Holds(), evidence.Untried)
		k := claim(evidence.Any(blocked, singled), blocked, evidence.Is(!otherPorts.Holds()), c.BlockIsSeen(), notBySize, c.WaitedLongEnough())
		return k.favoured(!c.HostAlive().Holds() && !c.ReachableByIP().Holds())
	},
	Say: func(c *Case, t *Text) {
		if refused := c.ICMP(refusingICMP...); refused.Holds() {
			sayRefusedByICMP(c, refused, t)
			return
		}
		if outage, down, _ := c.PortDown(); down.Holds() {
			sayPortDown(c, outage, t)
			return
		}
		sender, blocked := c.Blocked()
		from, to := c.Sides[sender].Addr, c.Sides[sender.Peer()].Addr
		trait, singled := c.SingledOut()
		switch {
		case sender != c.Role:
			t.say("the answers of %v do not reach %v, though its requests arrive", from, to)
			t.cite(c.RetriesAnswered().Witness, "answered, as the copies before were")
		case !blocked.Holds():
			t.say("the path between %v and %v drops packets %s, while others get through", from, to, describeTrait(trait))
		case c.Topic == evidence.Connecting:
			t.say("connection requests from %v do not reach %v", from, to)
		default:
			t.say("packets from %v do not reach %v", from, to)
		}
		if singled.Holds() {
			t.variant = fmt.Sprint(trait)
			t.note("every dead QP sends packets %s, and no live one does", describeTrait(trait))
			t.cite(singled.Witness, "another kind still gets through")
		} else if sender == c.Role {
			noteSurvivor(c, t)
		}
		if sender == c.Role {
			t.cite(c.LastArrival(), "the last of this connection to arrive")
			t.cite(c.ReceiverCaptureEnd(), "the capture near %v goes on until here", to)
		}
		out, _ := c.Figures(c.Role)
		if home, _ := c.Figures(c.Role.Peer()); out.Lost > 1 && home.Lost > 1 {
			t.note("packets are lost in both directions, as when a link is down")
		}
		switch {
		case singled.Holds() && trait.Kind == evidence.Subnets:
			t.next("route between the two subnets, or have each adapter talk only to those in its own (NCCL_CROSS_NIC=0)")
		case singled.Holds():
			t.next("on the switches between, look for a filter, a PFC watchdog or a stuck queue that drops packets %s", describeTrait(trait))
		}
		if checkWay(c, from, to, t); sender != c.Role && !c.Accompanied() && !c.IWARP() {
			t.next("if the answers do arrive there, the sender discards them: in `rdma res show qp`, each side's rqpn must be the other's lqpn")
		}
	},
	Guess: func(c *Case) (string, string) {
		if c.HostAlive().Holds() || c.ReachableByIP().Holds() {
			return "these packets, or their answers, are dropped on the way", "a filter or a traffic class could single them out"
		}
		return "the link, the path or the peer's host is down or blocked", otherTraffic(c)
	},
}

func noteSurvivor(c *Case, t *Text) {
	other, own := c.Survivor(), c.Wire()
	if other == nil {
		return
	}
	switch t.citeFrame(other.Requests.Progress, "another QP", "still gets through"); {
	case own.Fabric != packet.RoCEv2:
	case other.Wire.DSCP() != own.DSCP():
		t.note("a QP with DSCP %d still gets through, and this one has DSCP %d", other.Wire.DSCP(), own.DSCP())
	case other.Wire.SrcPort == own.SrcPort:
		t.note("a QP with the same UDP port and class still gets through, so a filter singles out this one")
	}
}

func describeTrait(t evidence.Trait) string {
	switch t.Kind {
	case evidence.DSCP:
		return fmt.Sprintf("with DSCP %d", t.Value)
	case evidence.VLAN:
		return fmt.Sprintf("on VLAN %d", t.Value)
	}
	return "across subnets"
}

func sayRefusedByICMP(c *Case, refused evidence.Fact, t *Text) {
	contact := c.At.Contacts[c.Pair]
	kind := contact.Error.Kind
	t.say("RoCE packets from %v to %v are refused by %v: ICMP %v", c.Sender(), c.Receiver(), contact.Reporter, kind)
	t.suspect(contact.Reporter)
	if t.cite(refused.Witness, "%v", kind); kind == packet.PortUnreachable && contact.Reporter == c.Receiver() {
		t.next("on %v, check that the interface has an RDMA device (`rdma link`) and that the firewall allows UDP port 4791", c.Receiver())
	} else {
		t.next("on %v, check the route to %v and allow UDP port 4791", contact.Reporter, c.Receiver())
	}
}
