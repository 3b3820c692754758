package packet

const (
	etherMPLS = 0x8847

	mplsLabelSize       = 4
	mplsBottom          = 0x01
	mplsControlWordSize = 4
)

// mpls decodes a label stack. Nothing names what it carries, so routers go by
// the next four bits (RFC 4928): an IP version, or 0 for a pseudowire's control word.
func (d *Decoder) mpls(b []byte, p *Packet) {
	size := 0
	for bottom := false; !bottom; size += mplsLabelSize {
		if len(b) <= size+mplsLabelSize {
			d.short(p)
			return
		}
		bottom = b[size+2]&mplsBottom != 0
	}
	var contents uint16
	switch b[size] >> 4 {
	case 4:
		contents = etherIPv4
	case 6:
		contents = etherIPv6
	case 0:
		contents, size = etherBridged, size+mplsControlWordSize
	}
	switch {
	case !d.header(LayerMPLS, b, size, p):
	case contents == 0:
		p.giveUp(EtherType, etherMPLS)
	default:
		d.carried(contents, b[size:], p)
	}
}
