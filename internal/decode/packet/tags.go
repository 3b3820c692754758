package packet

const (
	etherVLAN     = 0x8100
	etherQinQ     = 0x88a8
	etherVNTag    = 0x8926
	etherEarlyTag = 0x9100 // QinQ before it was standardised
	etherArista   = 0xd28b

	// A tag's size includes the EtherType that ends it.
	vlanSize     = 4
	vnTagSize    = 6
	arista48Size = 12
	arista64Size = 14

	aristaTimestamp = 1 // a subtype
)

// tagOf says which tag b starts with, if an EtherType announces one.
func tagOf(etherType uint16, b []byte) (_ Layer, size int) {
	switch etherType {
	case etherVLAN, etherQinQ, etherEarlyTag:
		return LayerVLAN, vlanSize
	case etherVNTag:
		return LayerVNTag, vnTagSize
	case etherArista:
		return LayerArista, aristaSize(b)
	}
	return 0, 0
}

// aristaSize is 0 for Arista's other headers. The version's other digits give the time scale and the hardware.
func aristaSize(b []byte) int {
	switch {
	case len(b) < 4:
		return arista48Size // too short for any
	case be.Uint16(b) != aristaTimestamp:
	case b[3]>>4 == 1:
		return arista64Size
	case b[3]>>4 == 2:
		return arista48Size
	}
	return 0
}

// tags moves past the tags that follow an EtherType, and returns the last one's.
func (d *Decoder) tags(etherType uint16, b []byte, p *Packet) (_ uint16, rest []byte, ok bool) {
	for count := 0; ; count++ {
		layer, size := tagOf(etherType, b)
		switch {
		case size == 0:
			return etherType, b, true
		case count == MaxVLANTags:
			p.malformed(TunnelTooDeep)
			return 0, nil, false
		case !d.header(layer, b, size, p):
			return 0, nil, false
		case layer == LayerVLAN:
			p.setVLAN(be.Uint16(b), b[0]>>5)
		case layer == LayerArista:
			p.stamp(be.Uint32(b[size-6:]))
		}
		etherType, b = be.Uint16(b[size-2:]), b[size:]
	}
}

func (p *Packet) setVLAN(id uint16, priority uint8) {
	p.VLAN, p.Priority = id&0x0fff, priority
	p.Flags |= HasVLAN
}
