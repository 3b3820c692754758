package synth

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/storagetest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// nvmeQueue is a connection on which both sides make requests.
type nvmeQueue struct {
	host, target queuePair
	sent         int
}

func nvme(t *tap) {
	var all []nvmeQueue
	for n, q := range queuePairs(64, 4, scattered) {
		all = append(all, nvmeQueue{host: q, target: queuePair{out: q.back, back: q.out, requests: q.responses, responses: q.requests, psn: ib.PSN(n << 16)}})
	}
	inTurn(t, all, (*nvmeQueue).turn)
}

// turn sends a Read and, once the queue is full, completes the oldest.
func (q *nvmeQueue) turn(t *tap) {
	const depth, ids = 32, 128
	q.host.sendBytes(t, storagetest.NVMeRead(q.sent%ids))
	q.host.complete(t)
	if q.sent++; q.sent < depth {
		return
	}
	id := (q.sent - depth) % ids
	q.target.request(t, bth.WriteFirst, false, bth.RETH{Address: storagetest.Address, RKey: storagetest.Key(id), Length: storagetest.Length}, mtu)
	for range storagetest.Length/mtu - 2 {
		q.target.request(t, bth.WriteMiddle, false, bth.RETH{}, mtu)
	}
	q.target.request(t, bth.WriteLast, false, bth.RETH{}, mtu)
	q.target.msn++
	q.target.sendBytes(t, storagetest.NVMeCompletion(id, 0))
	q.target.complete(t)
}

func (q *queuePair) sendBytes(t *tap, message []byte) {
	t.sendRoCE(&q.out, &bth.BTH{Opcode: bth.NewOpcode(bth.RC, bth.SendOnly), DestQP: q.requests, PSN: q.psn, AckReq: true}, message)
	q.psn = q.psn.Add(1)
}
