package align

import (
	"encoding/binary"
	"math/bits"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// class is the part that a packet plays. Packets of one class, flow and
// sequence number are attempts to deliver the same thing.
type class uint8

const (
	classRequest    class = iota // on a reliable connection
	classResponse                // READ response or atomic acknowledgement
	classAck                     // positive
	classNAK                     // of any kind
	classUnreliable              // UC and CNPs, which nothing answers or repeats
	classDatagram                // UD
	classMAD
	classSegment    // TCP that takes up sequence numbers
	classBareTCP    // TCP that does not
	classBackground // ARP, neighbour discovery and ICMP, good only for setting clocks
)

func (c class) isRDMA() bool      { return c <= classMAD }
func (c class) isConnected() bool { return c <= classUnreliable }
func (c class) isTCP() bool       { return c == classSegment || c == classBareTCP }

// identity is what two sightings of a packet have in common.
type identity struct {
	// print hashes the fields that no switch or router changes.
	print uint64
	// flow is the destination QP, or both TCP ports.
	flow uint32
	// seq is the PSN, the TCP sequence number, or a hash of a MAD's header.
	seq   uint32
	class class
	// distinctive is set if another run of the same program would not repeat the print.
	distinctive bool
}

// record is one sighting of a packet.
type record struct {
	print     uint64
	time      int64
	frame     uint64
	flow, seq uint32
	icrc      uint32
	turn
	direction uint16
	srcPort   uint16
	tag       uint16 // see tagOf

	trafficClass, hopLimit uint8
	depth                  uint8 // the highest sampling level that keeps it
	class                  class
	crc                    packet.CRC
	distinctive            bool
	// hidesResend is set if more was taken for its copies than the mirror makes.
	hidesResend bool
	// prompted is set if the other host had asked for packets, by a NAK or a READ.
	prompted bool
}

const (
	tagged        = 1 << 12
	vlanMask      = tagged - 1
	priorityShift = 13
)

// tagOf packs the VLAN tag as on the wire, with the drop bit saying that there is one.
func tagOf(p *packet.Packet) uint16 {
	if !p.Has(packet.HasVLAN) {
		return 0
	}
	return uint16(p.Priority)<<priorityShift | tagged | p.VLAN
}

// mix folds two words into one, as wyhash does.
func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^0xa0761d6478bd642f, b^0xe7037ed1a0b428db)
	return hi ^ lo
}

// keyOf names a direction. It leaves out the tunnel, since one capture may be
// taken inside an overlay and the other outside it.
func keyOf(src, dst packet.Addr) uint64 {
	return mix(mix(src.Hi, src.Lo), mix(dst.Lo, dst.Hi)+1)
}

var classOfOpcode = func() (table [256]class) {
	for i := range table {
		op := bth.Opcode(i)
		switch {
		case op.Transport() == bth.UD:
			table[i] = classDatagram
		case op.Transport() == bth.UC || op.Operation() == bth.NoOperation:
			table[i] = classUnreliable
		case op.Operation() == bth.Acknowledge:
			table[i] = classAck
		case op.Operation().IsResponse():
			table[i] = classResponse
		}
	}
	return table
}()

const (
	madHeaderLen = 24
	madClassCM   = 0x07
)

func (id *identity) setRDMA(key uint64, p *packet.Packet) {
	id.flow, id.seq = uint32(p.DestQP), uint32(p.PSN)
	id.class, id.distinctive = classOfOpcode[p.Opcode], p.IPID != 0
	id.print = mix(
		key^(uint64(p.Opcode)<<56|uint64(p.DestQP)<<32|uint64(p.Syndrome)<<24|uint64(p.PSN)),
		uint64(p.IPID)<<48|uint64(p.MSN)<<24|uint64(p.PayloadLen))
	switch {
	case id.class == classAck && !p.Syndrome.IsACK():
		id.class = classNAK
	case id.class == classDatagram && p.DestQP <= ib.QPGeneralServices && len(p.Payload) >= madHeaderLen:
		// A MAD is resent under a new PSN, with the same header.
		be := binary.BigEndian
		id.class = classMAD
		id.seq = uint32(mix(be.Uint64(p.Payload)^be.Uint64(p.Payload[16:]), be.Uint64(p.Payload[8:])))
		id.distinctive = id.distinctive || p.Payload[1] == madClassCM
	}
}

func (id *identity) setTCP(key uint64, p *packet.Packet) {
	id.flow, id.seq = uint32(p.SrcPort)<<16|uint32(p.DstPort), p.TCP.Seq
	id.class, id.distinctive = classBareTCP, true
	if p.PayloadLen > 0 || p.TCP.Flags&(packet.SYN|packet.FIN) != 0 {
		id.class = classSegment
	}
	id.print = mix(
		key^(uint64(p.TCP.Seq)<<32|uint64(p.TCP.Ack)),
		uint64(id.flow)<<32^uint64(p.IPID)<<16^uint64(p.PayloadLen)<<8^uint64(p.TCP.Flags))
}

func (id *identity) setBackground(key uint64, p *packet.Packet) {
	// The start of the message is enough, and survives a short snap length.
	var start [8]byte
	copy(start[:], p.Payload)
	*id = identity{class: classBackground, print: mix(key^uint64(p.IPID), binary.BigEndian.Uint64(start[:]))}
	id.seq = uint32(id.print)
}

// depth decides whether a sample holds the packet. Neighbours in a flow share
// it, so that a sample still shows which packet overtook which, and so do the
// copies of a packet that was sent again.
func (id *identity) depth(key uint64) uint8 {
	const psnsTogether, bytesTogether = 8, 16 << 10
	block := id.seq / psnsTogether
	if id.class.isTCP() {
		block = id.seq / bytesTogether
	}
	return uint8(bits.LeadingZeros64(mix(mix(key, uint64(id.flow)<<32|uint64(block)), key)))
}
