package track

import (
	"unsafe"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/prefetch"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// stride is how many packets are fetched for at once. Tracking them takes about as long as a miss in the cache.
const stride = 4

// AddAll is Add for each packet, and faster. With thousands of flows, tracking mostly waits for
// memory: for the packet, which another core decoded, then for its slot in the table, then for
// its flow. So while some packets are tracked, those three are fetched for later ones.
func (t *Tracker) AddAll(packets []packet.Packet) {
	var (
		hashes [stride]uint64
		flows  [2][stride]*flow
		spans  [2*stride + 1]prefetch.Span
	)
	for turn := 0; len(packets) >= 5*stride; turn ^= 1 {
		for i := range stride {
			f := t.flows.get(hashes[i])
			flows[turn^1][i], spans[i] = f, needs(&packets[stride+i], f)
			p := &packets[2*stride+i]
			hashes[i] = t.flows.hashOf(p.Src, p.Dst, p.Tunnel, p.DestQP)
			spans[stride+i] = prefetch.Head(t.flows.home(hashes[i]), 1)
		}
		spans[2*stride] = prefetch.Slice(packets[4*stride : 5*stride])
		prefetch.ForReading(spans[:])
		for i := range stride {
			t.expected = flows[turn][i]
			t.Add(&packets[i])
		}
		packets = packets[stride:]
	}
	for i := range packets {
		t.Add(&packets[i])
	}
}

// needs returns the memory that tracking a packet will use, if f is its flow.
func needs(p *packet.Packet, f *flow) prefetch.Span {
	switch {
	case p.DestQP == ib.QPGeneralServices:
		return prefetch.Slice(p.Payload)
	case f == nil:
		return prefetch.Span{}
	case p.Opcode.Operation().IsResponse():
		return prefetch.Head(f, unsafe.Offsetof(f.cursor))
	}
	return prefetch.Value(f)
}

// fetchOldest prepares for retiring the next handshakes, which have left the cache while they lingered.
func (s *setups) fetchOldest() {
	next, after := s.closing[s.next], s.closing[(s.next+1)%lingering]
	if next == nil || after == nil || next.retired {
		return
	}
	prefetch.ForReading([]prefetch.Span{
		prefetch.Value(after), prefetch.Value(next.Handshake), prefetch.Value(next.flows[Client]), prefetch.Value(next.flows[Server]),
	})
}
