package record

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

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

// WireOf returns how a packet is addressed.
func WireOf(p *packet.Packet) Wire {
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

// ECNCapable reports whether a switch may mark the packets.
func (w *Wire) ECNCapable() bool { return w.TrafficClass&3 != 0 }
