package packet

const (
	ethernetSize = 14

	etherIPv4  = 0x0800
	etherARP   = 0x0806
	etherIPv6  = 0x86dd
	etherPause = 0x8808
	etherLLDP  = 0x88cc
	etherRoCE  = 0x8915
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

// network decodes what follows an EtherType.
func (d *Decoder) network(etherType uint16, b []byte, p *Packet) {
	etherType, b, ok := d.tags(etherType, b, p)
	if !ok {
		return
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
	case etherMPLS:
		d.mpls(b, p)
	default:
		p.giveUp(EtherType, etherType)
	}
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
