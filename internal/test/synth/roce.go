package synth

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	rocePort = 4791
	// roceTOS is DSCP 26, capable of ECN.
	roceTOS = 0x6A

	firstClientQP = 0x100
	firstServerQP = 0x10000

	sendLen = 64
	mtu     = 1024
)

var zeros [mtu]byte

type roceScratch struct {
	buf  gopacket.SerializeBuffer
	icrc bth.Checksummer
}

func newRoCEScratch() roceScratch { return roceScratch{buf: gopacket.NewSerializeBuffer()} }

// sendRoCE records a packet of headers h, whose payload is data inside the given layers.
func (t *tap) sendRoCE(r *route, h *bth.BTH, data []byte, layers ...gopacket.SerializableLayer) {
	if !t.open() || t.misses(r) {
		return
	}
	h.PKey = ib.DefaultPKey
	buf, options := t.roce.buf, gopacket.SerializeOptions{FixLengths: true}
	check(buf.Clear())
	check(gopacket.Payload(data).SerializeTo(buf, options))
	for i := len(layers) - 1; i >= 0; i-- {
		check(layers[i].SerializeTo(buf, options))
	}
	check(h.SerializeTo(buf, options))
	frame := t.datagram(r, buf.Bytes())
	t.roce.icrc.Seal(bth.FromIPv4, frame[ethernetLen:])
	t.record(r, frame)
}

// check guards serialisation of this package's own values, which no input affects.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// queuePair is an RC connection on which the client makes the requests.
type queuePair struct {
	out, back route
	// requests and responses are the QPs that each kind of packet is addressed to.
	requests, responses ib.QPN
	psn                 ib.PSN // of the next request
	msn                 uint32
}

// newQueuePair gives each n its own UDP port, unless there is only one host pair.
func newQueuePair(n, hosts int) queuePair {
	client, server := hostPair(n, hosts)
	port := uint16(0xC000)
	if hosts > 1 {
		port |= uint16(n * 7919 & 0x3FFF)
	}
	return queuePair{
		out:  route{client, server, port, rocePort, roceTOS, true},
		back: route{server, client, port, rocePort, roceTOS, false},
	}
}

// queuePairs numbers the two ends in different orders, so that QP numbers do
// not give the pairing away.
func queuePairs(count, hosts int, firstPSN func(n int) ib.PSN) []queuePair {
	all := make([]queuePair, count)
	for n := range all {
		q := newQueuePair(n, hosts)
		q.requests, q.responses, q.psn = ib.QPN(firstClientQP+n), ib.QPN(firstServerQP+n*37%count), firstPSN(n)
		all[n] = q
	}
	return all
}

func scattered(n int) ib.PSN { return ib.PSN(uint64(n) * 2654435761 & 0xFFFFFF) }

func (q *queuePair) request(t *tap, op bth.Operation, last bool, reth bth.RETH, length int) {
	t.sendRoCE(&q.out, &bth.BTH{Opcode: bth.NewOpcode(bth.RC, op), DestQP: q.requests, PSN: q.psn, AckReq: last, RETH: reth}, zeros[:length])
	q.psn = q.psn.Add(1)
}

func (q *queuePair) send(t *tap) { q.request(t, bth.SendOnly, true, bth.RETH{}, sendLen) }

func (q *queuePair) write(t *tap, packets int) {
	q.request(t, bth.WriteFirst, false, bth.RETH{Address: 1 << 40, RKey: 0x1234, Length: uint32(packets * mtu)}, mtu)
	for range packets - 2 {
		q.request(t, bth.WriteMiddle, false, bth.RETH{}, mtu)
	}
	q.request(t, bth.WriteLast, true, bth.RETH{}, mtu)
}

func (q *queuePair) respond(t *tap, s bth.Syndrome, psn ib.PSN) {
	t.sendRoCE(&q.back, &bth.BTH{Opcode: bth.NewOpcode(bth.RC, bth.Acknowledge), DestQP: q.responses, PSN: psn, AETH: bth.AETH{Syndrome: s, MSN: q.msn}}, nil)
}

// complete acknowledges the message that was just sent.
func (q *queuePair) complete(t *tap) {
	q.msn++
	q.respond(t, bth.ACKNoCredits, q.psn.Add(-1))
}

func (q *queuePair) exchange(t *tap) {
	q.send(t)
	q.complete(t)
}
