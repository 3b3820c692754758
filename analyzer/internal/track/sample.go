package track

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Marks are what tracking noticed about one packet.
type Marks uint8

// The marks.
const (
	MarkResent Marks = 1 << iota
	MarkAfterGap
	MarkLate
	MarkBadICRC
	MarkDuplicate
	MarkLost
	MarkCongested
)

// Sample is the summary of a packet that may become evidence.
type Sample struct {
	record.Moment
	Address uint64
	PSN     ib.PSN
	Payload uint32
	// Length is the whole message's, from the RETH. In an answer it is the MSN.
	Length   uint32
	Key      uint32
	Size     uint16 // the IP or InfiniBand packet
	Opcode   bth.Opcode
	Syndrome bth.Syndrome
	Marks    Marks
	AckReq   bool
	// OpenReads counts the READs and atomics that were open once this one was sent.
	OpenReads uint8
}

// Operation returns the packet's operation.
func (s *Sample) Operation() bth.Operation { return s.Opcode.Operation() }

// MSN returns an answer's message sequence number.
func (s *Sample) MSN() uint32 { return s.Length }

// BadICRC reports whether the packet failed its ICRC.
func (s *Sample) BadICRC() bool { return s.Marks&MarkBadICRC != 0 }

// set fills in a zero Sample. Field by field is three times faster here than a composite literal.
func (s *Sample) set(p *packet.Packet, at record.Moment) {
	s.Moment, s.Address, s.PSN, s.Payload, s.Length, s.Key = at, p.Address, p.PSN, p.PayloadLen, p.Length|p.MSN, p.Key
	s.Size, s.Opcode, s.Syndrome, s.AckReq = uint16(min(p.Size, 0xFFFF)), p.Opcode, p.Syndrome, p.Has(packet.AckRequested)
	if p.CRC == packet.CRCBad {
		s.Marks |= MarkBadICRC
	}
	const congestionExperienced = 3
	if p.Has(packet.FECN) || p.Fabric == packet.RoCEv2 && p.TrafficClass&3 == congestionExperienced {
		s.Marks |= MarkCongested
	}
}

// Wire is how one side addresses its packets.
type Wire struct {
	SrcMAC, DstMAC packet.MAC
	SrcPort        uint16 // UDP
	VLAN           uint16
	PKey           ib.PKey
	Flags          packet.Flags
	Fabric         packet.Fabric // 0 if the side sent nothing, and on iWARP
	TrafficClass   uint8
	HopLimit       uint8
	Priority       uint8
}

func wireOf(p *packet.Packet) Wire {
	return Wire{
		SrcMAC: p.SrcMAC, DstMAC: p.DstMAC, SrcPort: p.SrcPort, VLAN: p.VLAN, PKey: p.PKey, Flags: p.Flags,
		Fabric: p.Fabric, TrafficClass: p.TrafficClass, HopLimit: p.HopLimit, Priority: p.Priority,
	}
}

// Has reports whether the side's first packet had any of the flags.
func (w *Wire) Has(f packet.Flags) bool { return w.Flags&f != 0 }

// DSCP returns the traffic class without its ECN bits.
func (w *Wire) DSCP() uint8 { return w.TrafficClass >> 2 }

// Class returns the priority that pause frames would name: the VLAN tag's, or
// else the DSCP's under the usual mapping of eight values to a priority.
func (w *Wire) Class() uint8 {
	if w.Has(packet.HasVLAN) && w.Priority != 0 {
		return w.Priority & 7
	}
	return w.DSCP() >> 3
}
