package track

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Neighbor is what ARP or neighbour discovery showed about one address.
type Neighbor struct {
	// MAC is the latest that the address claimed, at Claimed. FormerMAC is another that it claimed before.
	MAC, FormerMAC packet.MAC
	Claimed        Moment
	// Asked are the requests for the address since it last spoke, and Asker sent the latest.
	Asked Copies
	Asker packet.Addr
}

type neighbors struct {
	byAddr map[packet.Addr]*Neighbor
}

// askInterval separates retries, which come a second apart, from one request seen on several interfaces.
const askInterval = 100 * time.Millisecond

func (ns *neighbors) add(t *Tracker, p *packet.Packet, at Moment) {
	message, ok := p.Neighbor()
	if !ok || message.Sender.IsZero() || message.Sender.IP().IsUnspecified() {
		return // a probe for a duplicate address is meant to go unanswered
	}
	if n := ns.of(t, message.Sender); n != nil {
		n.Asked = Copies{}
		if message.MAC != (packet.MAC{}) {
			if n.Claimed.Seen() && n.MAC != message.MAC {
				n.FormerMAC = n.MAC
			}
			n.MAC, n.Claimed = message.MAC, at
		}
	}
	if message.Reply || message.Target == message.Sender {
		return
	}
	if n := ns.of(t, message.Target); n != nil && (n.Asked.Count == 0 || at.Since(n.Asked.Last) >= askInterval) {
		n.Asked.First.keepFirst(at)
		n.Asked.Last, n.Asker = at, message.Sender
		n.Asked.Count++
	}
}

func (ns *neighbors) of(t *Tracker, addr packet.Addr) *Neighbor {
	n := ns.byAddr[addr]
	switch {
	case n != nil:
		return n
	case len(ns.byAddr) >= maxNeighbors:
		t.evicted[Neighbors]++
		return nil
	case ns.byAddr == nil:
		ns.byAddr = map[packet.Addr]*Neighbor{}
	}
	n = new(Neighbor)
	ns.byAddr[addr] = n
	return n
}
