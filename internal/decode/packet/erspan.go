package packet

const (
	erspan2Version     = 1
	erspan2Size        = 8
	erspan2TagStripped = 2

	erspan3Version   = 2
	erspan3Size      = 12
	erspan3ExtraSize = 8
	erspan3FrameType = 0x7c00
	erspan3Clock     = 0x0006
	erspan3IEEE1588  = 0x0004 // the other clocks count from no known time
	erspan3HasExtra  = 0x0001
)

// erspan goes by the header's own version, since some switches send type III under type II's GRE protocol.
func (d *Decoder) erspan(protocol uint16, b []byte, p *Packet) {
	switch {
	case len(b) == 0:
		d.short(p)
	case b[0]>>4 == erspan3Version, b[0]>>4 != erspan2Version && protocol == greERSPAN3:
		d.erspan3(b, p)
	default:
		d.erspan2(b, p)
	}
}

func (d *Decoder) erspan2(b []byte, p *Packet) {
	if !d.header(LayerERSPAN, b, erspan2Size, p) || !d.enterMirror(p) {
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
	if !d.header(LayerERSPAN, b, size, p) || !d.enterMirror(p) {
		return
	}
	flags := be.Uint16(b[10:])
	if flags&erspan3Clock == erspan3IEEE1588 {
		p.stamp(be.Uint32(b[4:]))
	}
	if flags&erspan3FrameType == 0 {
		d.ethernet(b[size:], p)
	} else {
		d.rawIP(b[size:], p)
	}
}
