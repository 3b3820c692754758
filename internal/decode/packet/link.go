package packet

const (
	ethernetSize = 14
	vlanSize     = 4

	etherIPv4     = 0x0800
	etherARP      = 0x0806
	etherVLAN     = 0x8100
	etherIPv6     = 0x86dd
	etherPause    = 0x8808
	etherQinQ     = 0x88a8
	etherLLDP     = 0x88cc
	etherRoCE     = 0x8915
	etherEarlyTag = 0x9100 // QinQ before it was standardised
)

func (d *Decoder) ethernet(b []byte, p *Packet) {
	if len(b) < ethernetSize {
		d.short(p)
		return
	}
	d.mark(LayerEthernet, b[:ethernetSize])
	p.DstMAC, p.SrcMAC = MAC(b), MAC(b[6:])
	p.Flags |= HasMACs
	d.network(be.Uint16(b[12:]), b[ethernetSize:], p)
}

func isTag(etherType uint16) bool {
	return etherType == etherVLAN || etherType == etherQinQ || etherType == etherEarlyTag
}

// network decodes what follows an EtherType.
func (d *Decoder) network(etherType uint16, b []byte, p *Packet) {
	for tags := 0; isTag(etherType); tags++ {
		if tags == MaxVLANTags {
			p.malformed(TunnelTooDeep)
			return
		}
		if len(b) < vlanSize {
			d.short(p)
			return
		}
		d.mark(LayerVLAN, b[:vlanSize])
		p.setVLAN(be.Uint16(b), b[0]>>5)
		etherType, b = be.Uint16(b[2:]), b[vlanSize:]
	}
	switch etherType {
	case etherIPv4:
		d.ipv4(b, p)
	case etherIPv6:
		d.ipv6(b, p)
	case etherRoCE:
		d.roce1(b, p)
	case etherARP:
		if _, ok := parseARP(b); ok {
			d.message(KindNeighbor, LayerARP, b, p)
		}
	case etherPause:
		if _, ok := parsePause(b); ok {
			d.message(KindPause, LayerPause, b, p)
		}
	}
}

func (p *Packet) setVLAN(id uint16, priority uint8) {
	p.VLAN, p.Priority = id&0x0fff, priority
	p.Flags |= HasVLAN
}

// message ends the packet with a control message that is decoded on demand.
func (d *Decoder) message(kind Kind, layer Layer, b []byte, p *Packet) {
	d.mark(layer, b)
	p.Kind, p.Payload, p.PayloadLen = kind, b, uint32(len(b))
}

const (
	sllSize  = 16
	sll2Size = 20

	sllToHost   = 0
	sllOutgoing = 4

	hardwareInfiniBand = 32
)

// cooked is what both versions of the Linux cooked header say.
type cooked struct {
	protocol, hardware uint16
	packetType         uint8
	addressLen         uint8
	address            MAC
}

func (d *Decoder) sll(b []byte, p *Packet) {
	if len(b) < sllSize {
		d.short(p)
		return
	}
	d.mark(LayerSLL, b[:sllSize])
	d.cooked(cooked{be.Uint16(b[14:]), be.Uint16(b[2:]), b[1], b[5], MAC(b[6:])}, b[sllSize:], p)
}

func (d *Decoder) sll2(b []byte, p *Packet) {
	if len(b) < sll2Size {
		d.short(p)
		return
	}
	d.mark(LayerSLL2, b[:sll2Size])
	p.Interface += b[7] // the low byte of the interface index
	d.cooked(cooked{be.Uint16(b), be.Uint16(b[8:]), b[10], b[11], MAC(b[12:])}, b[sll2Size:], p)
}

func (d *Decoder) cooked(h cooked, b []byte, p *Packet) {
	switch h.packetType {
	case sllToHost:
		p.Flags |= Incoming
	case sllOutgoing:
		p.Flags |= Outgoing
	}
	if int(h.addressLen) == len(h.address) {
		p.SrcMAC = h.address
	}
	d.network(h.protocol, b, p)
	// ARP, ICMP and TCP over IPoIB are still evidence, so they keep their kinds.
	if h.hardware == hardwareInfiniBand && (p.Kind == KindOther || p.Kind == KindUDP) {
		p.Kind = KindIPoIB
	}
}

func (d *Decoder) rawIP(b []byte, p *Packet) {
	if len(b) > 0 && b[0]>>4 == 6 {
		d.ipv6(b, p)
	} else {
		d.ipv4(b, p)
	}
}
