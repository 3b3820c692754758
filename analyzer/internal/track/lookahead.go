package track

import "github.com/ibdump-analyze/ibdump-analyze/internal/packet"

// lookahead is how many packets have their flows fetched together: about as many loads as a processor overlaps.
const lookahead = 32

// AddAll is Add for each packet, and faster. With thousands of flows, tracking
// mostly waits for memory, one miss after another. Touching the next few packets'
// flows first lets those misses overlap. It changes no result.
func (t *Tracker) AddAll(packets []packet.Packet) {
	var hashes [lookahead]uint64
	var flows [lookahead]*flow
	for len(packets) > 0 {
		next := packets[:min(lookahead, len(packets))]
		packets = packets[len(next):]
		if t.flows.count > 0 {
			mask := uint64(len(t.flows.slots) - 1)
			for i := range next {
				p := &next[i]
				hashes[i] = t.flows.hashOf(p.Src, p.Dst, p.Tunnel, p.DestQP)
				t.warmth += t.flows.slots[hashes[i]&mask].hash
			}
			for i := range next {
				if flows[i] = t.flows.guess(hashes[i]); flows[i] != nil {
					t.warmth += flows[i].touch()
				}
			}
		}
		for i := range next {
			t.expected = flows[i]
			t.Add(&next[i])
		}
	}
}

// touch reads a word from each cache line that an ordinary packet needs. The sum only keeps the compiler from dropping the reads.
func (f *flow) touch() uint64 {
	r := &f.requests
	return uint64(f.key.qp) + uint64(f.final) + f.answers + r.Packets + r.Verbs[Read].Bytes + uint64(r.First.Frame) +
		uint64(f.window.count) + f.window.first[0].Address + uint64(f.wire.SrcPort)
}
