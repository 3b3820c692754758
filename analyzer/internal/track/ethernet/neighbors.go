package ethernet

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// askInterval separates retries, which come a second apart, from one request seen on several interfaces.
const askInterval = 100 * time.Millisecond

// AddNeighbor takes in an ARP or neighbour discovery message.
func (t *Tracker) AddNeighbor(p *packet.Packet, at record.Moment) {
	message, ok := p.Neighbor()
	if !ok || message.Sender.IsZero() || message.Sender.IP().IsUnspecified() {
		return // a probe for a duplicate address is meant to go unanswered
	}
	if n := t.neighbor(message.Sender); n != nil {
		n.Asked = record.Copies{}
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
	if n := t.neighbor(message.Target); n != nil && (n.Asked.Count == 0 || at.Since(n.Asked.Last) >= askInterval) {
		n.Asked.First.KeepFirst(at)
		n.Asked.Last, n.Asker = at, message.Sender
		n.Asked.Count++
	}
}

func (t *Tracker) neighbor(addr packet.Addr) *record.Neighbor {
	n := t.neighbors[addr]
	switch {
	case n != nil:
		return n
	case len(t.neighbors) >= MaxNeighbors:
		t.evicted++
		return nil
	case t.neighbors == nil:
		t.neighbors = map[packet.Addr]*record.Neighbor{}
	}
	n = new(record.Neighbor)
	t.neighbors[addr] = n
	return n
}
