package dialogue

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// QP is one end of a connection. Its fields apply to what it sends from then on.
type QP struct {
	Path
	Peer      *QP
	Number    ib.QPN
	Transport bth.Transport
	PKey      ib.PKey
	// PSN is that of its next request.
	PSN ib.PSN
	MTU int
	// Key and Address are where its WRITEs, READs and atomics go.
	Key     uint32
	Address uint64
	// Credits is the syndrome of its ACKs.
	Credits bth.Syndrome
	// Port is its RDMA-CM port.
	Port uint16

	wire     *Wire
	commID   uint32
	messages uint32
	requests []*Packet
}

// Pair returns two RC QPs that are connected to each other, and have sent nothing yet.
// Their numbers, first PSNs and UDP port differ from those of other pairs.
func (w *Wire) Pair(a, b *Host) (client, server *QP) {
	w.pairs++
	n := w.pairs
	end := func(from, to *Host, side int) *QP {
		from.qps++
		q := &QP{
			Path: from.pathTo(to), Number: ib.QPN(0x10 + side<<16 + from.qps), PKey: ib.DefaultPKey,
			PSN: ib.PSN(0).Add(n*0x31000 + side*0x800000), MTU: 1024, Key: 0x1200, Address: 0x7F0000100000,
			Credits: bth.ACKNoCredits, wire: w, commID: uint32(2*n + side),
		}
		q.SrcPort += uint16(n % 0x4000)
		return q
	}
	client, server = end(a, b, 0), end(b, a, 1)
	client.Peer, server.Peer = server, client
	client.Port, server.Port = uint16(40000+n%20000), 7471
	return client, server
}

// Work is a work request.
type Work struct {
	// Operation is the one that a message of a single packet has.
	Operation bth.Operation
	Size      int
}

// segments gives the First, Middle and Last of the operations that can take several packets.
var segments = map[bth.Operation][3]bth.Operation{
	bth.SendOnly:           {bth.SendFirst, bth.SendMiddle, bth.SendLast},
	bth.SendOnlyImm:        {bth.SendFirst, bth.SendMiddle, bth.SendLastImm},
	bth.SendOnlyInvalidate: {bth.SendFirst, bth.SendMiddle, bth.SendLastInvalidate},
	bth.WriteOnly:          {bth.WriteFirst, bth.WriteMiddle, bth.WriteLast},
	bth.WriteOnlyImm:       {bth.WriteFirst, bth.WriteMiddle, bth.WriteLastImm},
	bth.ReadResponseOnly:   {bth.ReadResponseFirst, bth.ReadResponseMiddle, bth.ReadResponseLast},
}

var zeros [4096]byte

func (q *QP) packet(op bth.Operation, psn ib.PSN) Packet {
	return Packet{Path: q.Path, BTH: bth.BTH{Opcode: bth.NewOpcode(q.Transport, op), PKey: q.PKey, DestQP: q.Peer.Number, PSN: psn}}
}

// span is how many packets carry size bytes.
func (q *QP) span(size int) int { return max(1, (size+q.MTU-1)/q.MTU) }

// split cuts a message into packets.
func (q *QP) split(w Work, psn ib.PSN) []Packet {
	parts, divisible := segments[w.Operation]
	if !divisible {
		return []Packet{q.packet(w.Operation, psn)}
	}
	packets := make([]Packet, q.span(w.Size))
	for i := range packets {
		op := parts[1]
		switch {
		case len(packets) == 1:
			op = w.Operation
		case i == 0:
			op = parts[0]
		case i == len(packets)-1:
			op = parts[2]
		}
		packets[i] = q.packet(op, psn.Add(i))
		packets[i].body = []gopacket.SerializableLayer{gopacket.Payload(zeros[:min(q.MTU, w.Size-i*q.MTU)])}
	}
	return packets
}

// prepare gives a work request its PSNs, and returns its packets unsent.
func (q *QP) prepare(w Work) []Packet {
	packets := q.split(w, q.PSN)
	q.messages++
	for i := range packets {
		p := &packets[i]
		p.number, p.AckReq = q.messages, i == len(packets)-1 && q.Transport != bth.UC
		p.RETH, p.IETH = bth.RETH{Address: q.Address, RKey: q.Key, Length: uint32(w.Size)}, bth.IETH{RKey: q.Key}
		p.AtomicETH = bth.AtomicETH{Address: q.Address, RKey: q.Key, SwapAdd: 1}
	}
	q.PSN = q.PSN.Add(q.span(w.Size))
	return packets
}

func (q *QP) sendMessage(packets []Packet) []*Packet {
	message := make([]*Packet, len(packets))
	for i, p := range packets {
		p.message = message
		message[i] = q.wire.send(p)
	}
	return message
}

// Post sends a whole message, and returns its first packet.
func (q *QP) Post(w Work) *Packet {
	message := q.sendMessage(q.prepare(w))
	q.requests = append(q.requests, message...)
	return message[0]
}

// Send posts a SEND.
func (q *QP) Send(size int) *Packet { return q.Post(Work{bth.SendOnly, size}) }

// SendBytes posts a SEND of one packet with this content.
func (q *QP) SendBytes(data []byte) *Packet {
	p := q.Send(0)
	p.body = []gopacket.SerializableLayer{gopacket.Payload(data)}
	return p
}

// Write posts a WRITE.
func (q *QP) Write(size int) *Packet { return q.Post(Work{bth.WriteOnly, size}) }

// Read posts a READ.
func (q *QP) Read(size int) *Packet { return q.Post(Work{bth.ReadRequest, size}) }

// Atomic posts a FetchAdd.
func (q *QP) Atomic() *Packet { return q.Post(Work{bth.FetchAdd, 8}) }

// GoBack sends a request again, with all that followed it. It returns the first copy.
func (q *QP) GoBack(to *Packet) (first *Packet) {
	for _, p := range q.requests {
		if p.PSN.Before(to.PSN) {
			continue
		}
		if again := q.wire.Again(p); first == nil {
			first = again
		}
	}
	return first
}

func (q *QP) acknowledgement(psn ib.PSN, syndrome bth.Syndrome, msn uint32) Packet {
	p := q.packet(bth.Acknowledge, psn)
	p.AETH = bth.AETH{Syndrome: syndrome, MSN: msn}
	return p
}

// answer returns the packets that complete a message, given its last packet.
func (q *QP) answer(request *Packet, msn uint32) []Packet {
	work := Work{Operation: bth.Acknowledge}
	switch request.Opcode.Operation() {
	case bth.ReadRequest:
		work = Work{bth.ReadResponseOnly, int(request.RETH.Length)}
	case bth.FetchAdd, bth.CompareSwap:
		work.Operation = bth.AtomicAcknowledge
	}
	packets := q.split(work, request.PSN)
	for i := range packets {
		packets[i].AETH = bth.AETH{Syndrome: q.Credits, MSN: msn}
	}
	return packets
}

// Ack completes the message that a request is part of, with an ACK or with
// the responses to a READ or an atomic. It returns the first of those.
func (q *QP) Ack(request *Packet) *Packet {
	if !fetches(request) {
		request = request.Last()
	}
	return q.sendMessage(q.answer(request, request.number))[0]
}

// Acknowledge sends any AETH for any PSN.
func (q *QP) Acknowledge(psn ib.PSN, syndrome bth.Syndrome, msn uint32) *Packet {
	return q.wire.send(q.acknowledgement(psn, syndrome, msn))
}

// NAK refuses a request or, as a sequence error, asks for it.
func (q *QP) NAK(request *Packet, syndrome bth.Syndrome) *Packet {
	return q.Acknowledge(request.PSN, syndrome, request.number-1)
}

// RNR refuses a request for now.
func (q *QP) RNR(request *Packet, wait ib.RNRTimer) *Packet { return q.NAK(request, bth.NewRNR(wait)) }

// CNP tells the peer to slow down.
func (q *QP) CNP() *Packet {
	p := q.packet(0, 0)
	if p.Opcode, p.BECN = bth.OpcodeCNP, true; !q.Fabric.native() {
		p.Opcode, p.body = bth.OpcodeRoCECNP, []gopacket.SerializableLayer{gopacket.Payload(zeros[:16])}
	}
	return q.wire.send(p)
}

// Exchange posts n small SENDs, each of which the peer acknowledges.
func (q *QP) Exchange(n int) {
	for range n {
		q.Peer.Ack(q.Send(64))
	}
}
