package track

import (
	"iter"
	"math/rand/v2"

	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// flowKey leaves out the UDP port, the RoCE version and the GRH, all of which may change within a flow.
type flowKey struct {
	src, dst packet.Addr
	tunnel   uint32
	qp       ib.QPN
}

func keyOf(p *packet.Packet) flowKey { return flowKey{p.Src, p.Dst, p.Tunnel, p.DestQP} }

func (k *flowKey) route() RouteKey { return RouteKey{k.src, k.dst, k.tunnel} }

// flowTable is a hash table with linear probing. It is looked up for every
// packet, and takes a third of the time of a Go map with this key.
type flowTable struct {
	slots []flowSlotEntry
	count int
	seed  uint64 // random, so that a capture cannot be made to collide
}

type flowSlotEntry struct {
	hash uint64
	flow *flow
}

func (t *flowTable) hash(k *flowKey) uint64 { return t.hashOf(k.src, k.dst, k.tunnel, k.qp) }

func (t *flowTable) hashOf(src, dst packet.Addr, tunnel uint32, qp ib.QPN) uint64 {
	return mix(src.Lo^t.seed+(src.Hi^uint64(tunnel))*t.seed, dst.Lo^t.seed+(dst.Hi^uint64(qp))*t.seed)
}

// home returns the slot where the search for a hash begins.
func (t *flowTable) home(hash uint64) *flowSlotEntry { return &t.slots[hash&uint64(len(t.slots)-1)] }

// guess returns the flow with that hash, without looking at the flow itself.
func (t *flowTable) guess(hash uint64) *flow {
	mask := uint64(len(t.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		if s := &t.slots[i]; s.hash == hash || s.flow == nil {
			return s.flow
		}
	}
}

func (k *flowKey) matches(p *packet.Packet) bool {
	return k.qp == p.DestQP && k.src == p.Src && k.dst == p.Dst && k.tunnel == p.Tunnel
}

func (t *flowTable) find(k flowKey) *flow {
	if t.count == 0 {
		return nil
	}
	hash, mask := t.hash(&k), uint64(len(t.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		s := &t.slots[i]
		if s.flow == nil || s.hash == hash && s.flow.key == k {
			return s.flow
		}
	}
}

func (t *flowTable) insert(f *flow) {
	if t.slots == nil {
		t.slots, t.seed = make([]flowSlotEntry, 64), rand.Uint64()|1
	}
	if t.count++; 3*t.count > 2*len(t.slots) {
		old := t.slots
		t.slots = make([]flowSlotEntry, 2*len(old))
		for _, s := range old {
			if s.flow != nil {
				t.place(s)
			}
		}
	}
	t.place(flowSlotEntry{t.hash(&f.key), f})
}

func (t *flowTable) place(s flowSlotEntry) {
	mask := uint64(len(t.slots) - 1)
	i := s.hash & mask
	for t.slots[i].flow != nil {
		i = (i + 1) & mask
	}
	t.slots[i] = s
}

// remove takes out a flow that is in the table, and moves back the entries that had probed past it.
func (t *flowTable) remove(f *flow) {
	mask := uint64(len(t.slots) - 1)
	hole := t.hash(&f.key) & mask
	for t.slots[hole].flow != f {
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; t.slots[i].flow != nil; i = (i + 1) & mask {
		if home := t.slots[i].hash & mask; (i-home)&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = flowSlotEntry{}
	t.count--
}

// all yields the flows in an order that differs from run to run.
func (t *flowTable) all() iter.Seq[*flow] {
	return func(yield func(*flow) bool) {
		for _, s := range t.slots {
			if s.flow != nil && !yield(s.flow) {
				return
			}
		}
	}
}
