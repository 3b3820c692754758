package rc

import (
	"unsafe"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/prefetch"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	// Stride is how many packets are fetched for at once. Tracking them takes about as long as a miss in the cache.
	Stride = 4
	// Reach is how many packets Prefetch looks at.
	Reach = 5 * Stride
)

type lookahead struct {
	hashes     [Stride]uint64
	now, later [Stride]*flow
	// expected is probably the flow of the packet in hand.
	expected *flow
}

// Prefetch comes before each Stride of packets. With thousands of flows, tracking mostly waits for
// memory: for the packet, which another core decoded, then for its slot in the table, then for
// its flow. So while some packets are tracked, those three are fetched for later ones.
func (t *Tracker) Prefetch(packets *[Reach]packet.Packet) {
	var spans [2*Stride + 1]prefetch.Span
	a := &t.ahead
	a.now = a.later
	for i := range Stride {
		f := t.flows.get(a.hashes[i])
		a.later[i], spans[i] = f, needs(&packets[Stride+i], f)
		p := &packets[2*Stride+i]
		a.hashes[i] = t.flows.hashOf(p.Src, p.Dst, p.Tunnel, p.DestQP)
		spans[Stride+i] = prefetch.Head(t.flows.home(a.hashes[i]), 1)
	}
	spans[2*Stride] = prefetch.Slice(packets[4*Stride:])
	prefetch.ForReading(spans[:])
}

// Expect says which packet of the Stride comes next.
func (t *Tracker) Expect(i int) { t.ahead.expected = t.ahead.now[i] }

// needs returns the memory that tracking a packet will use, if f is its flow.
func needs(p *packet.Packet, f *flow) prefetch.Span {
	switch {
	case p.DestQP == ib.QPGeneralServices:
		return prefetch.Slice(p.Payload)
	case f == nil:
		return prefetch.Span{}
	case p.Opcode.Operation().IsResponse():
		return prefetch.Head(f, unsafe.Offsetof(f.retryPSN))
	}
	return prefetch.Value(f)
}

// fetchOldest prepares for retiring the next handshakes, which have left the cache while they were in time-wait.
func (s *setups) fetchOldest() {
	next, after := s.closing[s.next], s.closing[(s.next+1)%ledger.TimeWait]
	if next == nil || after == nil || next.retired {
		return
	}
	prefetch.ForReading([]prefetch.Span{
		prefetch.Value(after), prefetch.Value(next.Handshake), prefetch.Value(next.flows[record.Client]), prefetch.Value(next.flows[record.Server]),
	})
}
