package dissect

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// plainLayers describe the headers around RDMA. The decoder has checked their lengths.
var plainLayers = map[packet.Layer]func([]byte) Field{
	packet.LayerERF:      erfLayer,
	packet.LayerSLL:      sllLayer,
	packet.LayerSLL2:     sll2Layer,
	packet.LayerEthernet: ethernetLayer,
	packet.LayerVLAN:     vlanLayer,
	packet.LayerVNTag:    vnTagLayer,
	packet.LayerArista:   aristaLayer,
	packet.LayerMPLS:     mplsLayer,
	packet.LayerIPv4:     ipv4Layer,
	packet.LayerIPv6:     ipv6Layer,
	packet.LayerGRE:      greLayer,
	packet.LayerERSPAN:   erspanLayer,
	packet.LayerSpectrum: spectrumLayer,
	packet.LayerTZSP:     tzspLayer,
	packet.LayerVXLAN:    vxlanLayer,
	packet.LayerGeneve:   geneveLayer,
	packet.LayerUDP:      udpLayer,
	packet.LayerTCP:      tcpLayer,
}

var (
	erfTypes    = map[uint8]string{2: "Ethernet", 21: "InfiniBand", 22: "IPv4", 23: "IPv6", 25: "InfiniBand link", 27: "metadata", 48: "padding"}
	packetTypes = map[uint8]string{0: "incoming", 1: "broadcast", 2: "multicast", 3: "for another host", 4: "outgoing"}
	ecnNames    = [...]string{"not capable", "capable 1", "capable 0", "congestion experienced"}
)

func uint16At(name string, b []byte, at int) Field { return field(name, at, 2, dec(be.Uint16(b[at:]))) }
func uint32At(name string, b []byte, at int) Field { return field(name, at, 4, dec(be.Uint32(b[at:]))) }
func macAt(name string, b []byte, at int) Field    { return field(name, at, 6, str(packet.MAC(b[at:]))) }

func ipAt(name string, b []byte, at, size int) Field {
	ip, _ := netip.AddrFromSlice(b[at : at+size])
	return field(name, at, size, str(ip))
}

func etherTypeAt(b []byte, at int) Field {
	n := be.Uint16(b[at:])
	return field("Type", at, 2, hexa(n).means(packet.Wrapping{Field: packet.EtherType, Number: n}.Name()))
}

func protocol(n uint8) Value {
	return dec(n).means(packet.Wrapping{Field: packet.IPProtocol, Number: uint16(n)}.Name())
}

func namedAt(name string, b []byte, at int, names map[uint8]string) Field {
	return field(name, at, 1, dec(b[at]).means(names[b[at]]))
}

func erfLayer(b []byte) Field {
	kind := b[8] & 0x7f
	return group("ERF", 0, len(b),
		field("Type", 8, 1, dec(kind).means(erfTypes[kind])),
		field("Flags", 9, 1, hexa(b[9])),
		field("Interface", 9, 1, dec(b[9]&3)),
		uint16At("Record length", b, 10),
		uint16At("Loss counter", b, 12),
		uint16At("Wire length", b, 14),
	)
}

func cookedAddress(b []byte, at int, length uint8) Field {
	const room = 8
	size := int(min(length, room))
	return field("Address", at, size, raw(b[at:at+size]))
}

func sllLayer(b []byte) Field {
	return group("SLL", 0, len(b),
		namedAt("Packet type", b, 1, packetTypes), uint16At("Hardware type", b, 2), cookedAddress(b, 6, b[5]), etherTypeAt(b, 14))
}

func sll2Layer(b []byte) Field {
	return group("SLL", 0, len(b), etherTypeAt(b, 0), uint32At("Interface", b, 4),
		uint16At("Hardware type", b, 8), namedAt("Packet type", b, 10, packetTypes), cookedAddress(b, 12, b[11]))
}

func ethernetLayer(b []byte) Field {
	return group("Ethernet", 0, len(b), macAt("Destination", b, 0), macAt("Source", b, 6), etherTypeAt(b, 12))
}

func vlanLayer(b []byte) Field {
	return group("VLAN", 0, len(b),
		field("Priority", 0, 1, dec(b[0]>>5)),
		field("Drop eligible", 0, 1, flag(b[0]&0x10 != 0)),
		field("ID", 0, 2, dec(be.Uint16(b)&0xfff)),
		etherTypeAt(b, 2),
	)
}

func ecn(class uint8) Value { return dec(class & 3).means(ecnNames[class&3]) }

func ipv4Layer(b []byte) Field {
	return group("IPv4", 0, len(b),
		field("DSCP", 1, 1, dec(b[1]>>2)),
		field("ECN", 1, 1, ecn(b[1])),
		uint16At("Length", b, 2),
		field("ID", 4, 2, hexa(be.Uint16(b[4:]))),
		field("Do not fragment", 6, 1, flag(b[6]&0x40 != 0)),
		field("More fragments", 6, 1, flag(b[6]&0x20 != 0)),
		field("Fragment offset", 6, 2, dec(be.Uint16(b[6:])<<3)),
		field("TTL", 8, 1, dec(b[8])),
		field("Protocol", 9, 1, protocol(b[9])),
		ipAt("Source", b, 12, 4),
		ipAt("Destination", b, 16, 4),
	)
}

func ipv6Layer(b []byte) Field {
	class := uint8(be.Uint16(b) >> 4)
	fields := []Field{
		field("DSCP", 0, 2, dec(class>>2)),
		field("ECN", 1, 1, ecn(class)),
		field("Flow label", 1, 3, hexa(be.Uint32(b)&0xfffff)),
		uint16At("Payload length", b, 4),
		field("Next header", 6, 1, protocol(b[6])),
		field("Hop limit", 7, 1, dec(b[7])),
		ipAt("Source", b, 8, 16),
		ipAt("Destination", b, 24, 16),
	}
	return group("IPv6", 0, len(b), append(fields, segmentFields(b)...)...)
}

func udpLayer(b []byte) Field {
	return group("UDP", 0, len(b), uint16At("Source port", b, 0), uint16At("Dest port", b, 2), uint16At("Length", b, 4))
}

func tcpLayer(b []byte) Field {
	return group("TCP", 0, len(b),
		uint16At("Source port", b, 0),
		uint16At("Dest port", b, 2),
		uint32At("Seq", b, 4),
		uint32At("Ack", b, 8),
		field("Flags", 13, 1, hexa(b[13]).means(tcpFlags(b[13]))),
		uint16At("Window", b, 14),
	)
}

func tcpFlags(bits uint8) string {
	var set []string
	for i, name := range [...]string{"FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR"} {
		if bits&(1<<i) != 0 {
			set = append(set, name)
		}
	}
	return strings.Join(set, " ")
}

var controlNames = map[packet.Layer]string{
	packet.LayerARP: "ARP", packet.LayerICMP: "ICMP", packet.LayerICMPv6: "ICMPv6", packet.LayerPause: "Pause",
}

func controlLayers(layer packet.Layer, b []byte, p *packet.Packet) []Field {
	var fields []Field
	if (layer == packet.LayerICMP || layer == packet.LayerICMPv6) && len(b) >= 2 {
		fields = append(fields, field("Type", 0, 1, dec(b[0])), field("Code", 1, 1, dec(b[1])))
	}
	if n, ok := p.Neighbor(); ok {
		fields = append(fields, note("Reply", flag(n.Reply)), note("Sender", str(n.Sender)),
			note("Sender MAC", str(n.MAC)), note("Target", str(n.Target)))
	}
	if e, ok := p.ICMPError(); ok {
		fields = append(fields, icmpErrorFields(e)...)
	}
	if pause, ok := p.Pause(); ok {
		fields = append(fields, note("Global", flag(pause.Global)))
		for class, quanta := range pause.Quanta {
			if pause.Classes&(1<<class) != 0 {
				fields = append(fields, note(fmt.Sprintf("Priority %d quanta", class), dec(quanta)))
			}
		}
	}
	if fields == nil {
		return nil
	}
	return []Field{group(controlNames[layer], 0, len(b), fields...)}
}

func icmpErrorFields(e packet.ICMPError) []Field {
	fields := []Field{note("Error", str(e.Kind))}
	if e.Kind == packet.TooBig {
		fields = append(fields, note("MTU", dec(e.MTU)))
	}
	return append(fields, group("Quoted", 0, 0,
		note("Source", str(e.Src)),
		note("Destination", str(e.Dst)),
		note("Protocol", protocol(e.Protocol)),
		note("Source port", dec(e.SrcPort)),
		note("Dest port", dec(e.DstPort)),
	))
}
