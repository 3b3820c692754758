package packet

const (
	ipv4Size = 20
	ipv6Size = 40
	udpSize  = 8
	tcpSize  = 20

	ipv4MoreFragments  = 0x2000
	ipv4FragmentOffset = 0x1fff

	protocolHopByHop    = 0
	protocolICMP        = 1
	protocolIPv4        = 4
	protocolTCP         = 6
	protocolUDP         = 17
	protocolIPv6        = 41
	protocolRouting     = 43
	protocolFragment    = 44
	protocolGRE         = 47
	protocolICMPv6      = 58
	protocolDestOptions = 60
	protocolEthernet    = 143

	portRoCE = 4791
)

// datagram is an IP packet whose header has been read.
type datagram struct {
	bytes      []byte // from the IP header on, without link padding; may be cut
	headerSize int
	protocol   uint8
	plain      bool // no options or extension headers, for which the ICRC rule is not known
	fragment   bool // the first fragment of several
}

func (d *Decoder) ipv4(b []byte, p *Packet) {
	if len(b) < ipv4Size {
		d.short(p)
		return
	}
	headerSize, size := 4*int(b[0]&0xf), int(be.Uint16(b[2:]))
	if b[0]>>4 != 4 || headerSize < ipv4Size {
		p.malformed(BadIPHeader)
		return
	}
	if size == 0 { // segmentation offload leaves the length to the adapter
		size = len(b) + d.missing
	}
	if size < headerSize {
		p.malformed(BadIPLength)
		return
	}
	p.TrafficClass, p.IPID, p.HopLimit = b[1], be.Uint16(b[4:]), b[8]
	p.Src, p.Dst = addrOf4(b[12:]), addrOf4(b[16:])
	fragment, protocol := be.Uint16(b[6:]), b[9]
	if b = d.bound(b, size, p); len(b) < headerSize {
		return
	}
	d.mark(LayerIPv4, b[:headerSize])
	if fragment&ipv4FragmentOffset == 0 {
		d.transport(&datagram{b, headerSize, protocol, headerSize == ipv4Size, fragment&ipv4MoreFragments != 0}, p)
	}
}

func (d *Decoder) ipv6(b []byte, p *Packet) {
	if len(b) < ipv6Size {
		d.short(p)
		return
	}
	if b[0]>>4 != 6 {
		p.malformed(BadIPHeader)
		return
	}
	size := ipv6Size + int(be.Uint16(b[4:]))
	if size == ipv6Size { // segmentation offload, or a jumbogram
		size = len(b) + d.missing
	}
	p.TrafficClass, p.HopLimit = uint8(be.Uint16(b)>>4), b[7]
	p.Src, p.Dst = addrOf16(b[8:]), addrOf16(b[24:])
	ip := datagram{bytes: d.bound(b, size, p), headerSize: ipv6Size, protocol: b[6]}
	first, whole := ip.skipExtensions()
	if !whole {
		d.overrun(BadIPLength, p)
		return
	}
	ip.plain = ip.headerSize == ipv6Size
	if segments := Segments(b[:ip.headerSize]); len(segments) > 0 {
		p.Dst = addrOf16(segments) // the header's own is only the next stop
	}
	d.mark(LayerIPv6, b[:ip.headerSize])
	if first {
		d.transport(&ip, p)
	}
}

// skipExtensions moves past IPv6 extension headers. It reports whether the
// transport header follows, as it does not in later fragments.
func (ip *datagram) skipExtensions() (first, whole bool) {
	const unit = 8
	for {
		switch ip.protocol {
		case protocolHopByHop, protocolRouting, protocolFragment, protocolDestOptions:
		default:
			return true, ip.headerSize <= len(ip.bytes)
		}
		if len(ip.bytes) < ip.headerSize+unit {
			return false, false
		}
		header, isFragment := ip.bytes[ip.headerSize:], ip.protocol == protocolFragment
		ip.protocol = header[0]
		ip.headerSize += unit
		switch {
		case !isFragment:
			ip.headerSize += unit * int(header[1])
		case be.Uint16(header[2:])>>3 != 0:
			return false, true
		default:
			ip.fragment = header[3]&1 != 0
		}
	}
}

func (d *Decoder) transport(ip *datagram, p *Packet) {
	b := ip.bytes[ip.headerSize:]
	switch {
	case ip.protocol == protocolUDP:
		d.udp(ip, b, p)
	case ip.protocol == protocolGRE:
		d.gre(b, p)
	case ip.protocol == protocolIPv4:
		d.carried(etherIPv4, b, p)
	case ip.protocol == protocolIPv6:
		d.carried(etherIPv6, b, p)
	case ip.protocol == protocolEthernet:
		d.carried(etherBridged, b, p)
	case ip.fragment: // the length of what it carries is not known
	case ip.protocol == protocolTCP:
		d.tcp(b, p)
	case ip.protocol == protocolICMP:
		d.message(KindICMP, LayerICMP, b, p)
	case ip.protocol == protocolICMPv6:
		kind := KindICMP
		if len(b) >= ndSize && (b[0] == ndSolicitation || b[0] == ndAdvertisement) {
			kind = KindNeighbor
		}
		d.message(kind, LayerICMPv6, b, p)
	default:
		p.giveUp(IPProtocol, uint16(ip.protocol))
	}
}

func (d *Decoder) udp(ip *datagram, b []byte, p *Packet) {
	if len(b) < udpSize {
		d.overrun(BadIPLength, p)
		return
	}
	d.mark(LayerUDP, b[:udpSize])
	p.SrcPort, p.DstPort = be.Uint16(b), be.Uint16(b[2:])
	size, room := int(be.Uint16(b[4:])), len(b)+d.missing
	switch {
	case p.DstPort == portRoCE && ip.fragment:
		p.Fabric = RoCEv2
		p.malformed(Fragmented)
	case p.DstPort == portRoCE && (size < udpSize || size > room):
		p.Fabric = RoCEv2
		p.malformed(BadUDPLength)
	case p.DstPort == portRoCE:
		d.roce2(ip, size-udpSize, p)
	case !d.overUDP(b[udpSize:], p):
		d.mark(LayerPayload, b[udpSize:])
		p.Kind, p.Payload, p.PayloadLen = KindUDP, b[udpSize:], uint32(room-udpSize)
	}
}

// overUDP decodes a UDP payload that holds other packets, and reports false for any other.
func (d *Decoder) overUDP(b []byte, p *Packet) bool {
	switch p.DstPort {
	case portVXLAN:
		return d.vxlan(VXLAN, b, p)
	case portLinuxVXLAN:
		return d.vxlan(LinuxVXLAN, b, p)
	case portGeneve:
		return d.geneve(b, p)
	case portTZSP:
		return d.tzsp(b, p)
	}
	return d.sflow(b, p)
}

func (d *Decoder) tcp(b []byte, p *Packet) {
	if len(b) < tcpSize {
		d.overrun(BadIPLength, p)
		return
	}
	headerSize, size := 4*int(b[12]>>4), len(b)+d.missing
	if headerSize < tcpSize || headerSize > size {
		p.malformed(BadTCPHeader)
		return
	}
	p.Kind = KindTCP
	p.SrcPort, p.DstPort = be.Uint16(b), be.Uint16(b[2:])
	p.TCP = TCP{Seq: be.Uint32(b[4:]), Ack: be.Uint32(b[8:]), Flags: TCPFlags(b[13]), Window: be.Uint16(b[14:])}
	captured := min(headerSize, len(b)) // cut options lose nothing that is needed
	p.Payload, p.PayloadLen = b[captured:], uint32(size-headerSize)
	d.mark(LayerTCP, b[:captured])
	d.mark(LayerPayload, p.Payload)
}
