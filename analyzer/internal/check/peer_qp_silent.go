package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
)

var peerQPSilent = Check{
	Name: "peer-qp-silent", Group: Silences, On: evidence.Silence | evidence.Recovery,
	Test: func(c *Case) Claim {
		if c.Topic == evidence.Recovery {
			return claim(c.IgnoredAtFirst(), c.ReceiverWatched(), c.ReceiverWhole())
		}
		wrongMAC, _ := c.WrongMAC()
		z := c.Sizes()
		// The receiver's own port drops a packet that is too large for it after a capture there has seen it.
		fits := evidence.Proven(!c.Oversize(z).Holds() || c.InfiniBand(), evidence.NotOnWire)
		ignored := evidence.All(c.RetriesArrive(), c.RetriesAnswered().Not(), evidence.Is(!c.Corrupt().Holds()), evidence.Is(!c.There().Missing && !c.Stall.Missing), c.Persists())
		k := claim(evidence.All(ignored, wrongMAC.Not()), c.ReceiverWatched(), fits, c.InSequence())
		return k.favoured(c.HostAlive().Holds() || c.ReachableByIP().Holds())
	},
	Say: func(c *Case, t *Text) {
		if t.suspect(c.Receiver()); c.Topic == evidence.Recovery {
			sayIgnoredAtFirst(c, t)
			return
		}
		t.cite(c.There().First, "arrives")
		if t.cite(c.RetriesArrive().Witness, "arrives too, and draws no answer"); c.IWARP() {
			t.variant = "iWARP"
			t.say("packets from %v reach %v, whose TCP does not acknowledge them", c.Sender(), c.Receiver())
			t.note("a live host would acknowledge or reset, so its own firewall drops them, or its adapter or driver has stopped")
			t.next("on %v, check `nft list ruleset` and `dmesg`", c.Receiver())
			return
		}
		if t.say("requests from %v reach %v, whose QP %v ", c.Sender(), c.Receiver(), c.Peer().QP); c.NeverAnswered() {
			t.say("does not answer")
			t.note("a host drops without a word what is sent to a QP that does not exist, is not ready, or is connected to another address or partition")
		} else {
			t.say("has stopped answering")
			t.note("a QP that was reset, destroyed or put in error drops requests without a word")
		}
		if z := c.Sizes(); c.Oversize(z).Holds() && !c.InfiniBand() {
			t.maybe("the receiver's own port drops packets of this size", "they have %s, and a capture there sees them first", inBytes(z.Lost))
		}
		t.next("on %v, `rdma res show qp` should list lqpn %d in state RTR or RTS%s", c.Receiver(), uint32(c.Peer().QP), withRemoteQP(c))
		t.next("read that side's log: its first error, or its exit, is the cause")
	},
	Guess: func(c *Case) (string, string) {
		switch {
		case c.Topic == evidence.Recovery:
			return "the peer's QP was not ready yet", "only the very first request suffered; a barrier before sending cures that"
		case c.IWARP():
			return "the peer's host or adapter has stopped", "a live host whose application died would close or reset the connection"
		case c.NeverAnswered():
			return "the peer has no such QP, or it is not ready or is connected elsewhere", otherTraffic(c)
		}
		return "the peer's QP was reset, destroyed or put in error", otherTraffic(c)
	},
}

func withRemoteQP(c *Case) string {
	if c.Self().QP == 0 {
		return ""
	}
	return fmt.Sprintf(", with rqpn %d", uint32(c.Self().QP))
}

func sayIgnoredAtFirst(c *Case, t *Text) {
	t.say("requests from %v reached %s and were ignored for %s, until a retry got through", c.Sender(), target(c), lasted(c.Tally.Cost))
	if t.cite(c.IgnoredAtFirst().Witness, "arrives, and draws no answer"); c.Stall.First.PSN() == c.Requests().FirstPSN && c.SawStart().Holds() {
		t.note("only the very first request suffered: the QP was not yet ready to receive")
		t.next("have both sides move their QPs to RTR, and confirm that to each other, before either sends")
		return
	}
	t.next("on %v, look for drops in the adapter or the host: `ethtool -S INTERFACE | grep -E 'discard|drop'`, and `rdma statistic show`", c.Receiver())
}
