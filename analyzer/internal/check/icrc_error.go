package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

var icrcError = Check{
	Name: "icrc-error", Group: Silences, On: evidence.Silence | evidence.Connecting | evidence.Recovery,
	Test: func(c *Case) Claim {
		if c.Topic == evidence.Recovery {
			return claim(c.Damaged())
		}
		return claim(evidence.All(c.Corrupt(), evidence.Is(c.Outcome != evidence.Recovered)))
	},
	Say: func(c *Case, t *Text) {
		bad := c.Corrupt().Witness
		if c.Topic == evidence.Recovery {
			bad = c.Damaged().Witness
		}
		t.cite(bad, "bad ICRC")
		onTheWay := !c.At.Holds(bad.Frame)
		switch {
		case c.Topic == evidence.Recovery:
			t.say("packets from %v to %v were corrupted on the way %s and sent again, which cost %s", c.Sender(), c.Receiver(), times(c.Tally.Count), lasted(c.Tally.Cost))
		case onTheWay:
			t.say("packets leave %v intact and reach %v with a bad ICRC, so it ignores them", c.Sender(), c.Receiver())
		case c.Stall.Answered:
			t.say("the answers from %v have a bad ICRC, so %v ignores them", c.Receiver(), c.Sender())
		default:
			t.say("the packets from %v have a bad ICRC, so %v ignores them", c.Sender(), c.Receiver())
			t.note("every copy fails; a mirror that rewrites headers would show the same, but its packets would be answered")
		}
		switch sent, got, ok := c.Wires(c.Role); {
		case ok && sent.Wire.SrcPort != got.Wire.SrcPort:
			t.note("the path rewrites UDP source port %d to %d, which the ICRC covers", sent.Wire.SrcPort, got.Wire.SrcPort)
			t.next("take RoCE out of NAT: it may change no address or port")
		case onTheWay:
			t.next("the Ethernet FCS held, so look inside the devices on the path: one rewrites or damages what it forwards")
		default:
			t.next("capture at the sender too: good there and bad here means that the path rewrites the packets (NAT does) or corrupts them")
		}
		t.next("on %v, watch the adapter's ICRC counter in `rdma statistic show`: rx_icrc_encapsulated on NVIDIA's", c.Receiver())
	},
	Guess: func(*Case) (string, string) {
		return "the packets are corrupted after this point", "a receiver ignores a bad ICRC"
	},
}
