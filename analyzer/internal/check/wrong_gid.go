package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var wrongGID = Check{
	Name: "wrong-gid", Group: Silences, On: evidence.Silence | evidence.Connecting,
	Test: func(c *Case) Claim {
		switch {
		case c.InfiniBand() || c.IWARP() || !c.Ignored() || c.Outcome == evidence.Recovered:
			return Claim{}
		case otherVersion(c) != 0:
			return when(true)
		case c.Back().Seen():
			return Claim{}
		}
		// On one LAN a link-local address works, so that is only a sign.
		local := c.Sender().IP().IsLinkLocalUnicast() || c.Receiver().IP().IsLinkLocalUnicast()
		return claim(evidence.All(evidence.Proven(local && c.Topic == evidence.Silence, evidence.NotOnWire), c.Persists()), evidence.Unsure(evidence.NotOnWire))
	},
	Say: func(c *Case, t *Text) {
		switch own, other := c.Wire().Fabric, otherVersion(c); {
		case other == 0:
			t.say("%v does not answer, and the QP uses a link-local GID, which no router forwards", c.Receiver())
			if own == packet.RoCEv1 {
				t.note("RoCE v1 cannot cross a router at all")
			}
		case c.Peer().Packets > 0:
			t.say("%v sends %v and %v sends %v", c.Sender(), own, c.Receiver(), other)
			t.citeFrame(c.Peer().Last, "packet back", "%v", other)
		default:
			t.say("%v sends its data as %v after a %v handshake, and gets no answer", c.Sender(), own, other)
			t.cite(c.Message(record.REQ), "%v, which worked", other)
		}
		t.suspect(c.Sender())
		t.next("on both hosts, `ibv_devinfo -v | grep GID` lists the GIDs; the one to use is the RoCE v2 one of the routable address")
		t.next("unset NCCL_IB_GID_INDEX, since NCCL 2.21 and later choose for themselves; elsewhere pass the index, as UCX_IB_GID_INDEX or `ib_write_bw -x N`")
	},
	Guess: func(*Case) (string, string) {
		return "the two sides use different GID types or VLANs", "the capture has no RDMA packet that came back"
	},
}

// otherVersion returns the RoCE version of the peer's packets, or else of the handshake, if it is not the sender's.
func otherVersion(c *Case) packet.Fabric {
	other := c.Peer().Wire.Fabric
	if h := c.Handshake; other == 0 && h != nil && h.Saw(record.REQ) {
		other = h.Wire.Fabric
	}
	if own := c.Wire().Fabric; own == 0 || other == own {
		return 0
	}
	return other
}
