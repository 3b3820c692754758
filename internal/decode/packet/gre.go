package packet

const (
	greSize      = 4
	greFieldSize = 4
	greChecksum  = 0x80
	greRouting   = 0x40
	greKey       = 0x20
	greSequence  = 0x10

	greERSPAN   = 0x88be // type I without a sequence number
	greERSPAN3  = 0x22eb
	greSpectrum = 0x8949

	// spectrumSize is the header of NVIDIA's switches, whose layout is not public.
	spectrumSize = 22
)

func (d *Decoder) gre(b []byte, p *Packet) {
	if len(b) < greSize {
		d.short(p)
		return
	}
	flags, version, protocol := b[0], b[1]&7, be.Uint16(b[2:])
	if version != 0 || flags&greRouting != 0 {
		p.giveUp(IPProtocol, protocolGRE)
		return
	}
	keyAt := greSize + greField(flags, greChecksum)
	size := keyAt + greField(flags, greKey) + greField(flags, greSequence)
	if !d.header(LayerGRE, b, size, p) {
		return
	}
	switch inner := b[size:]; {
	case protocol == greERSPAN3, protocol == greERSPAN && flags&greSequence != 0:
		d.erspan(protocol, inner, p)
	case protocol == etherBridged && flags&greKey != 0:
		d.overlay(NVGRE, b[keyAt:], etherBridged, inner, p)
	case protocol == greERSPAN, protocol == etherBridged:
		d.mirrored(inner, p)
	case protocol == greSpectrum:
		if d.header(LayerSpectrum, inner, spectrumSize, p) {
			d.mirrored(inner[spectrumSize:], p)
		}
	case protocol == etherMPLS:
		d.mpls(inner, p)
	case protocol == etherIPv4, protocol == etherIPv6:
		d.carried(protocol, inner, p)
	default:
		p.giveUp(GREProtocol, protocol)
	}
}

// greField returns the size of an optional field.
func greField(flags, field byte) int {
	if flags&field == 0 {
		return 0
	}
	return greFieldSize
}
