// Package packet turns a frame into the flat, fixed-size summary that tracking
// works on. It unwraps links and tunnels and verifies the ICRC; the RDMA headers
// themselves are decoded by the layers packages.
package packet

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Kind says which fields of a Packet are meaningful.
type Kind uint8

// The kinds of packet.
const (
	KindOther       Kind = iota // nothing that bears on RDMA; see Packet.Wrapping
	KindRDMA                    // has a BTH
	KindTCP                     // may be iWARP
	KindUDP                     // other UDP
	KindNeighbor                // ARP or IPv6 neighbour discovery; see Packet.Neighbor
	KindICMP                    // other ICMP or ICMPv6; see Packet.ICMPError
	KindPause                   // PFC or global pause; see Packet.Pause
	KindSFlow                   // an sFlow datagram; see Decoder.Samples
	KindIPoIB                   // captured on an IPoIB interface, above the RDMA layer
	KindUnknownLink             // a link type that is not supported
	KindCut                     // RDMA, but the capture cut it before its headers end
	KindMalformed               // see Packet.Problem
)

// Fabric is what carries the BTH.
type Fabric uint8

// The fabrics.
const (
	InfiniBand Fabric = iota + 1
	RoCEv1
	RoCEv2
)

// CRC is the result of verifying the ICRC.
type CRC uint8

// The results. A cut packet is unchecked, as is one with IP options.
const (
	CRCUnchecked CRC = iota
	CRCGood
	CRCBad
)

// Flags are the one-bit facts about a packet.
type Flags uint16

// The flags.
const (
	AckRequested Flags = 1 << iota
	Truncated          // fewer bytes were captured than the headers' lengths announce
	HasGRH             // InfiniBand with a GRH, or RoCE v1
	HasVLAN            // Priority and VLAN are set
	HasMACs            // SrcMAC and DstMAC are both set
	Mirrored           // a mirror sent it through a tunnel
	Outgoing           // the capture says that its own host sent it
	Incoming           // the capture says that its own host received it
	FECN
	BECN
	BadVCRC
	Stamped     // a mirror's own timestamp has corrected Time
	HasDCHeader // a DC packet whose layout is known; see Packet.Headers
)

// MAC is an Ethernet address.
type MAC [6]byte

// Packet is what tracking needs to know of one frame. It is kept small because
// batches of them cross from the decoding core to the tracking core.
type Packet struct {
	Frame uint64
	Time  int64 // nanoseconds since 1970

	// Src and Dst are LIDs on InfiniBand, with or without a GRH, and IP
	// addresses or GIDs elsewhere.
	Src, Dst Addr

	// Payload is borrowed from the frame and may be shorter than PayloadLen. It
	// is what follows the RDMA headers without pad or ICRC, or the TCP payload, or
	// the whole ARP, ICMP, pause or sFlow message.
	Payload    []byte
	PayloadLen uint32 // from the headers' lengths, so right even when cut
	Size       uint32 // the IP packet, the RoCE v1 packet from its GRH, or the InfiniBand packet

	// Tunnel keeps overlay networks apart, since their addresses may repeat. It is an Overlay.
	Tunnel uint32

	DestQP ib.QPN
	PSN    ib.PSN
	MSN    uint32 // AETH
	ICRC   uint32 // as sent, or 0 if cut
	// Address, Key and Length come from the RETH or AtomicETH (length 8).
	// Without those, Key is the IETH's R_Key or the DETH's Q_Key.
	Key     uint32
	Address uint64
	Length  uint32
	SrcQP   ib.QPN // DETH

	TCP TCP

	SrcMAC, DstMAC   MAC
	SrcPort, DstPort uint16 // UDP or TCP
	IPID             uint16
	VLAN             uint16 // the innermost tag's ID
	PKey             ib.PKey
	Flags            Flags

	Kind         Kind
	Fabric       Fabric
	Opcode       bth.Opcode
	Syndrome     bth.Syndrome // AETH
	CRC          CRC
	TrafficClass uint8 // DSCP and ECN, or the GRH's traffic class
	HopLimit     uint8 // 0 on InfiniBand without a GRH
	Priority     uint8 // the VLAN priority, or the InfiniBand service level
	Problem      Problem
	// Interface differs between the interfaces of one capture, as far as a byte can.
	Interface uint8
}

// Has reports whether any of the flags is set.
func (p *Packet) Has(f Flags) bool { return p.Flags&f != 0 }

// TCP holds the fields of a TCP header that iWARP tracking needs.
type TCP struct {
	Seq, Ack uint32
	Window   uint16
	Flags    TCPFlags
}

// TCPFlags are the control bits of a TCP header.
type TCPFlags uint8

// The control bits.
const (
	FIN TCPFlags = 1 << iota
	SYN
	RST
	PSH
	ACK
)

// Congested reports whether a switch has marked an InfiniBand or RoCE packet.
func (p *Packet) Congested() bool {
	const congestionExperienced = 3
	return p.Has(FECN) || p.Fabric == RoCEv2 && p.TrafficClass&3 == congestionExperienced
}
