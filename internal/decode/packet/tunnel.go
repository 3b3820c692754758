package packet

const (
	greSize      = 4
	greFieldSize = 4
	greChecksum  = 0x80
	greRouting   = 0x40
	greKey       = 0x20
	greSequence  = 0x10

	greERSPAN  = 0x88be // type I without a sequence number, type II with one
	greERSPAN3 = 0x22eb
	greBridged = 0x6558

	erspan2Size        = 8
	erspan2TagStripped = 2
	erspan3Size        = 12
	erspan3ExtraSize   = 8
	erspan3FrameType   = 0x7c00
	erspan3HasExtra    = 0x0001

	vxlanSize   = 8
	vxlanHasVNI = 0x08

	overlayBit = 1 << 24
)

// enter forgets the outer packet, keeping only the given flags of it.
func (d *Decoder) enter(keep Flags, p *Packet) bool {
	if d.depth++; d.depth > MaxTunnelDepth {
		p.malformed(TunnelTooDeep)
		return false
	}
	*p = Packet{Frame: p.Frame, Time: p.Time, Interface: p.Interface, Tunnel: p.Tunnel, Flags: p.Flags & keep}
	return true
}

// enterMirror also forgets the direction, which was the collector's.
func (d *Decoder) enterMirror(p *Packet) bool {
	p.Flags |= Mirrored
	return d.enter(Mirrored, p)
}

func (d *Decoder) enterOverlay(network uint32, p *Packet) bool {
	p.Tunnel = overlayBit | network
	return d.enter(Mirrored|Incoming|Outgoing, p)
}

func isVXLAN(b []byte) bool { return len(b) >= vxlanSize && b[0]&vxlanHasVNI != 0 }

func (d *Decoder) vxlan(b []byte, p *Packet) {
	d.mark(LayerVXLAN, b[:vxlanSize])
	if d.enterOverlay(be.Uint32(b[4:])>>8, p) {
		d.ethernet(b[vxlanSize:], p)
	}
}

func (d *Decoder) gre(b []byte, p *Packet) {
	if len(b) < greSize {
		d.short(p)
		return
	}
	flags, version, protocol := b[0], b[1]&7, be.Uint16(b[2:])
	if version != 0 || flags&greRouting != 0 {
		return
	}
	size := greSize
	for _, field := range [...]byte{greChecksum, greKey, greSequence} {
		if flags&field != 0 {
			size += greFieldSize
		}
	}
	if len(b) < size {
		d.short(p)
		return
	}
	d.mark(LayerGRE, b[:size])
	switch b = b[size:]; {
	case protocol == greERSPAN && flags&greSequence != 0:
		d.erspan2(b, p)
	case protocol == greERSPAN3:
		d.erspan3(b, p)
	// With a key, bridged Ethernet is an overlay (NVGRE) and no mirror.
	case protocol == greERSPAN, protocol == greBridged && flags&greKey == 0:
		if d.enterMirror(p) {
			d.ethernet(b, p)
		}
	}
}

func (d *Decoder) erspan2(b []byte, p *Packet) {
	if len(b) < erspan2Size {
		d.short(p)
		return
	}
	d.mark(LayerERSPAN, b[:erspan2Size])
	if !d.enterMirror(p) {
		return
	}
	if b[2]>>3&3 == erspan2TagStripped {
		p.setVLAN(be.Uint16(b), b[2]>>5)
	}
	d.ethernet(b[erspan2Size:], p)
}

func (d *Decoder) erspan3(b []byte, p *Packet) {
	size := erspan3Size
	if len(b) >= size && b[11]&erspan3HasExtra != 0 {
		size += erspan3ExtraSize
	}
	if len(b) < size {
		d.short(p)
		return
	}
	d.mark(LayerERSPAN, b[:size])
	if !d.enterMirror(p) {
		return
	}
	if be.Uint16(b[10:])&erspan3FrameType == 0 {
		d.ethernet(b[size:], p)
	} else {
		d.rawIP(b[size:], p)
	}
}
