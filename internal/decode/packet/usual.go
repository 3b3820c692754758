package packet

import "github.com/ibdump-analyze/ibdump-analyze/internal/icrc"

// usual decodes the frame that nearly every RoCE packet comes in: untagged
// Ethernet, plain IPv4 and UDP, whole and with lengths that agree. It gives what
// the general path would in a third of the instructions, and reports false, with
// nothing changed, for any other frame.
func (d *Decoder) usual(b []byte, p *Packet) bool {
	const headers = ethernetSize + ipv4Size + udpSize
	if len(b) < headers {
		return false
	}
	h := (*[headers]byte)(b)
	ip, udp := h[ethernetSize:], h[ethernetSize+ipv4Size:]
	size := int(be.Uint16(ip[2:]))
	if be.Uint16(udp[2:]) != portRoCE || be.Uint16(h[12:]) != etherIPv4 || ip[0] != 4<<4|ipv4Size/4 || ip[9] != protocolUDP ||
		be.Uint16(ip[6:])&(ipv4MoreFragments|ipv4FragmentOffset) != 0 ||
		size < ipv4Size+udpSize || ethernetSize+size > len(b) || int(be.Uint16(udp[4:])) != size-ipv4Size {
		return false
	}
	p.DstMAC, p.SrcMAC, p.Flags = MAC(h[:]), MAC(h[6:]), HasMACs
	p.TrafficClass, p.IPID, p.HopLimit, p.Size = ip[1], be.Uint16(ip[4:]), ip[8], uint32(size)
	p.Src, p.Dst = addrOf4(ip[12:]), addrOf4(ip[16:])
	p.SrcPort, p.DstPort, p.Fabric = be.Uint16(udp), portRoCE, RoCEv2
	if transport := b[headers : ethernetSize+size]; d.transportHeaders(transport, len(transport), p) {
		d.verify(icrc.FromIPv4, b[ethernetSize:ethernetSize+size], p)
	}
	return true
}
