package align

import (
	"encoding/binary"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	// edgePackets is how much of each end of a file is kept to see whether another continues it.
	edgePackets = 256
	// A sequence continues if it moves by no more than a window of packets in flight.
	psnWindow, tcpWindow = 1 << 12, 1 << 24
	// A longer step than psnStep could as well be another run that started near by.
	psnStep = 64
)

// position is how far one flow had come.
type position struct {
	flow  uint64 // a hash of direction, QP or ports, and class
	seq   uint32
	class class
}

// edges holds the first and last positions in a file.
type edges struct {
	head  []position
	tail  []position // a ring until sealed
	count uint
}

func positionOf(key uint64, flow uint32, c class, seq uint32) position {
	if c == classBareTCP {
		c = classSegment
	}
	return position{flow: key + uint64(flow)<<8 + uint64(c), seq: seq, class: c}
}

func (e *edges) add(key uint64, id *identity, p *packet.Packet) {
	switch id.class {
	case classMAD:
		e.addMAD(p)
	case classBackground:
		e.push(position{flow: id.print, class: classBackground})
	case classNAK, classDatagram:
	default:
		e.push(positionOf(key, id.flow, id.class, id.seq))
	}
}

// addMAD records what ties a MAD to later packets: its transaction, or the
// CM's communication IDs and the QP and PSN that the peer is told to send to.
func (e *edges) addMAD(p *packet.Packet) {
	const (
		req, rep       = 0x10, 0x13
		reqQP, reqPSN  = 32, 44
		repQP, repPSN  = 12, 20
		neededBodySize = reqPSN + 4
	)
	be := binary.BigEndian
	hosts := keyOf(p.Src, p.Dst) ^ keyOf(p.Dst, p.Src)
	body := p.Payload[madHeaderLen:]
	if p.Payload[1] != madClassCM || len(body) < neededBodySize {
		e.push(position{flow: mix(hosts, be.Uint64(p.Payload[8:])), class: classBackground})
		return
	}
	expect := func(qp, psn int) {
		before := ib.PSN(be.Uint32(body[psn:]) >> 8).Add(-1)
		e.push(positionOf(keyOf(p.Dst, p.Src), be.Uint32(body[qp:])>>8, classRequest, uint32(before)))
	}
	ids := []uint32{be.Uint32(body), be.Uint32(body[4:])}
	attribute := be.Uint16(p.Payload[16:])
	switch attribute {
	case req:
		ids = ids[:1]
		expect(reqQP, reqPSN)
	case rep:
		expect(repQP, repPSN)
	}
	for _, id := range ids {
		if id != 0 {
			e.push(position{flow: mix(hosts, uint64(id)), seq: uint32(attribute), class: classMAD})
		}
	}
}

func (e *edges) push(p position) {
	if e.count < edgePackets {
		e.head, e.tail = append(e.head, p), append(e.tail, p)
	} else {
		e.tail[e.count%edgePackets] = p
	}
	e.count++
}

func (e *edges) seal() {
	if e.count > edgePackets {
		oldest := e.count % edgePackets
		e.tail = slices.Concat(e.tail[oldest:], e.tail[:oldest])
	}
}

// seam counts the flows at the start of a file by how they follow on from the
// end of another: directly, at about the same place, or not at all.
type seam struct {
	continued, repeated, broken, fresh int
	// certain is set if one continues a number that is random in each run.
	certain bool
	// resends is set if one goes back to something that had been sent.
	resends bool
}

func seamOf(tail map[uint64]position, head []position) seam {
	var s seam
	seen := make(map[uint64]bool, len(head))
	for _, next := range head {
		switch last, known := tail[next.flow]; {
		case seen[next.flow]:
		case known:
			s.count(last, next)
		case next.class != classBackground:
			s.fresh++
		}
		seen[next.flow] = true
	}
	return s
}

func (s *seam) count(last, next position) {
	step, window := int64(ib.PSN(next.seq).Sub(ib.PSN(last.seq))), int64(psnWindow)
	if next.class == classSegment {
		step, window = int64(int32(next.seq-last.seq)), tcpWindow
	}
	s.resends = s.resends || step < 0
	switch {
	case abs(step) > window, step < 0 && next.class == classAck: // acknowledgements never go back
		s.broken++
	case next.class == classMAD, next.class == classSegment:
		s.continued++
		s.certain = true
	case step > 0 && step <= psnStep:
		s.continued++
	case next.class != classBackground:
		s.repeated++
	}
}
