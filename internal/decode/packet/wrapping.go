package packet

import "fmt"

// Wrapping is the number at which decoding gave up on a frame. RDMA may be behind it.
type Wrapping struct {
	Field  WrappingField
	Number uint16
}

// WrappingField is a header field that says what comes next.
type WrappingField uint8

// The fields.
const (
	EtherType WrappingField = iota + 1 // 0 stands for every IEEE 802.3 frame, which has a length there
	IPProtocol
	GREProtocol
	UDPPort // the destination's
)

// Wrapping returns where decoding gave up, in the innermost packet that it
// reached. It reports false for a frame that was understood, cut or malformed.
func (p *Packet) Wrapping() (Wrapping, bool) {
	switch {
	case p.Kind == KindUDP:
		return Wrapping{UDPPort, p.DstPort}, true
	case p.Kind == KindOther && p.Key != 0:
		return Wrapping{WrappingField(p.Key >> 16), uint16(p.Key)}, true
	}
	return Wrapping{}, false
}

// giveUp keeps the wrapping in a field that only RDMA needs, so that a Packet is no larger for it.
func (p *Packet) giveUp(field WrappingField, number uint16) {
	const leastEtherType = 0x0600
	if field == EtherType && number < leastEtherType {
		number = 0
	}
	p.Key = uint32(field)<<16 | uint32(number)
}

// String returns text such as "EtherType 0x88e5 (MACsec)" or "UDP port 9999".
func (w Wrapping) String() string {
	var s string
	switch w.Field {
	case EtherType:
		if w.Number == 0 {
			return "IEEE 802.3 LLC"
		}
		s = fmt.Sprintf("EtherType 0x%04x", w.Number)
	case IPProtocol:
		s = fmt.Sprint("IP protocol ", w.Number)
	case GREProtocol:
		s = fmt.Sprintf("GRE protocol 0x%04x", w.Number)
	case UDPPort:
		s = fmt.Sprint("UDP port ", w.Number)
	default:
		return "no wrapping"
	}
	if name := w.Name(); name != "" {
		s += " (" + name + ")"
	}
	return s
}

// Name returns the protocol that the number is assigned to, or "".
func (w Wrapping) Name() string {
	switch w.Field {
	case EtherType, GREProtocol:
		return etherTypeNames[w.Number]
	case IPProtocol:
		return protocolNames[w.Number]
	case UDPPort:
		return portNames[w.Number]
	}
	return ""
}

var (
	etherTypeNames = map[uint16]string{
		etherIPv4: "IPv4", etherARP: "ARP", etherIPv6: "IPv6", etherPause: "pause", etherLLDP: "LLDP", etherRoCE: "RoCE v1",
		etherVLAN: "VLAN", etherQinQ: "QinQ", etherVNTag: "VN-Tag", etherArista: "Arista", etherMPLS: "MPLS",
		etherBridged: "bridged Ethernet", greERSPAN: "ERSPAN", greERSPAN3: "ERSPAN III", greSpectrum: "NVIDIA mirror",
		0x22e5: "Gigamon", 0x22f3: "TRILL", 0x8809: "LACP", 0x88e5: "MACsec", 0x88e7: "MAC in MAC", 0x88f7: "PTP",
		0x8903: "FabricPath", 0x8906: "FCoE", 0x8909: "Cisco metadata", 0x893f: "E-Tag", 0x894f: "NSH",
	}
	protocolNames = map[uint16]string{
		protocolICMP: "ICMP", protocolTCP: "TCP", protocolUDP: "UDP", protocolGRE: "GRE", protocolICMPv6: "ICMPv6",
		protocolIPv4: "IPv4", protocolIPv6: "IPv6", protocolEthernet: "Ethernet", protocolRouting: "routing header",
		2: "IGMP", 50: "IPsec ESP", 51: "IPsec AH", 89: "OSPF", 112: "VRRP", 115: "L2TP", 132: "SCTP", 137: "MPLS",
	}
	portNames = map[uint16]string{
		portVXLAN: "VXLAN", portLinuxVXLAN: "VXLAN", portGeneve: "Geneve", portTZSP: "TZSP", portSFlow: "sFlow",
		53: "DNS", 123: "NTP", 319: "PTP", 320: "PTP", 2055: "NetFlow", 2152: "GTP-U", 4500: "IPsec", 4739: "IPFIX",
		4754: "GRE in UDP", 4790: "VXLAN-GPE", 6635: "MPLS in UDP", 51820: "WireGuard",
	}
)
