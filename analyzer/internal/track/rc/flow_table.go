package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// flowKey leaves out the UDP port, the RoCE version and the GRH, all of which may change within a flow.
type flowKey struct {
	src, dst packet.Addr
	tunnel   uint32
	qp       ib.QPN
}

func keyOf(p *packet.Packet) flowKey { return flowKey{p.Src, p.Dst, p.Tunnel, p.DestQP} }

func (k *flowKey) hostPair() record.HostPair {
	return record.HostPair{Src: k.src, Dst: k.dst, Tunnel: k.tunnel}
}

// is compares field by field, since == on a struct of this size is a call.
func (k *flowKey) is(src, dst packet.Addr, tunnel uint32, qp ib.QPN) bool {
	return k.qp == qp && k.src == src && k.dst == dst && k.tunnel == tunnel
}

type flowTable struct{ table[flow] }

func (t *flowTable) hash(k *flowKey) uint64 { return t.hashOf(k.src, k.dst, k.tunnel, k.qp) }

func (t *flowTable) hashOf(src, dst packet.Addr, tunnel uint32, qp ib.QPN) uint64 {
	return ledger.Mix(src.Lo^t.seed+(src.Hi^uint64(tunnel))*t.seed, dst.Lo^t.seed+(dst.Hi^uint64(qp))*t.seed)
}

func (t *flowTable) find(k flowKey) *flow {
	hash := t.hash(&k)
	for i := hash & t.mask(); ; i = (i + 1) & t.mask() {
		if s := &t.slots[i]; s.value == nil || s.hash == hash && s.value.key.is(k.src, k.dst, k.tunnel, k.qp) {
			return s.value
		}
	}
}
