package redact

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// recentPackets is how far back, at least, a copy finds its original.
const recentPackets = 4096

// owner is whose a packet is. A connection of 0 is none.
type owner struct {
	capture, connection int
	fromClient          bool
}

// owners finds the connection of a mirror's second copy of a packet, which the
// analysis sets aside. It must be redacted as the first was, or it would pass for a resend.
type owners struct{ recent, older map[identity]owner }

type identity struct {
	src, dst packet.Addr
	qp       ib.QPN
	psn      ib.PSN
	icrc     uint32
	ports    [2]uint16
	tcp      packet.TCP
}

func (o *owners) of(e *analyzer.Event, p *packet.Packet) owner {
	id := identity{p.Src, p.Dst, p.DestQP, p.PSN, p.ICRC, [2]uint16{p.SrcPort, p.DstPort}, p.TCP}
	if e.Connection == 0 {
		if first, ok := o.recent[id]; ok {
			return first
		}
		return o.older[id]
	}
	if o.recent == nil || len(o.recent) == recentPackets {
		o.recent, o.older = make(map[identity]owner, recentPackets), o.recent
	}
	sender := owner{e.Capture, e.Connection, e.FromClient}
	o.recent[id] = sender
	return sender
}
