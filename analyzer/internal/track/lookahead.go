package track

import (
	"unsafe"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/prefetch"
	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// lead is how many packets earlier each step of fetching begins: about the time that one cache miss takes.
const lead = 4

// AddAll is Add for each packet, and faster. With thousands of flows, tracking mostly waits for
// memory: for the packet, which another core decoded, then for its slot in the table, then for
// its flow. So while one packet is tracked, those three are fetched for later ones.
func (t *Tracker) AddAll(packets []packet.Packet) {
	var ahead [4 * lead]struct {
		hash uint64
		flow *flow
	}
	const ring = uint(len(ahead))
	for i := range packets {
		if n := i + 4*lead; n < len(packets) {
			prefetch.Value(&packets[n])
		}
		if n := i + 2*lead; n < len(packets) && t.flows.count > 0 {
			p, a := &packets[n], &ahead[uint(n)%ring]
			a.hash = t.flows.hashOf(p.Src, p.Dst, p.Tunnel, p.DestQP)
			prefetch.Value(t.flows.home(a.hash))
		}
		if n := i + lead; n < len(packets) && t.flows.count > 0 {
			a := &ahead[uint(n)%ring]
			a.flow = t.flows.get(a.hash)
			fetchFor(&packets[n], a.flow)
		}
		t.expected = ahead[uint(i)%ring].flow
		t.Add(&packets[i])
	}
}

func fetchFor(p *packet.Packet, f *flow) {
	switch {
	case p.DestQP == ib.QPGeneralServices:
		prefetch.Bytes(p.Payload)
	case f == nil:
	case p.Opcode.Operation().IsResponse():
		prefetch.Head(f, unsafe.Offsetof(f.cursor))
	default:
		prefetch.Value(f)
	}
}
