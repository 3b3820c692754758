package packet

const (
	erfSize          = 16
	erfExtensionSize = 8
	erfMoreBit       = 0x80
	erfEthernetPad   = 2

	erfEthernet          = 2
	erfColorEthernet     = 11
	erfDSMColorEthernet  = 16
	erfHashColorEthernet = 20
	erfInfiniBand        = 21
	erfIPv4              = 22
	erfIPv6              = 23
	erfInfiniBandLink    = 25
	erfMetadata          = 27
	erfPadding           = 48
)

// erf unwraps an ERF record. Its record length is ignored: inside pcap it may
// count padding that was never stored.
func (d *Decoder) erf(b []byte, p *Packet) {
	size, ok := erfHeaderSize(b)
	if !ok {
		d.short(p)
		return
	}
	d.mark(LayerERF, b[:size])
	kind, wireLen := b[8]&^erfMoreBit, int(be.Uint16(b[14:]))
	b = b[size:min(len(b), size+wireLen)]
	d.missing = wireLen - len(b)
	switch {
	case isERFEthernet(kind), kind == erfInfiniBand && isEthernet(b):
		d.ethernet(b, p)
	case kind == erfInfiniBand:
		d.infiniBand(b, true, p)
	case kind == erfIPv4, kind == erfIPv6:
		d.rawIP(b, p)
	case kind != erfInfiniBandLink && kind != erfMetadata && kind != erfPadding:
		p.Kind = KindUnknownLink
	}
}

func erfHeaderSize(b []byte) (size int, ok bool) {
	if len(b) < erfSize {
		return 0, false
	}
	size = erfSize
	for more := b[8]&erfMoreBit != 0; more; size += erfExtensionSize {
		if len(b) <= size {
			return 0, false
		}
		more = b[size]&erfMoreBit != 0
	}
	if isERFEthernet(b[8] &^ erfMoreBit) {
		size += erfEthernetPad
	}
	return size, size <= len(b)
}

func isERFEthernet(kind uint8) bool {
	return kind == erfEthernet || kind == erfColorEthernet || kind == erfDSMColorEthernet || kind == erfHashColorEthernet
}

// isEthernet recognises what "ibdump --erf 1" writes on an Ethernet port: frames
// labelled as InfiniBand. Where Ethernet has its type, InfiniBand has either
// BTH bits that are reserved and set in each of these types, or a GRH's length.
func isEthernet(b []byte) bool {
	if len(b) <= ethernetSize {
		return false
	}
	switch be.Uint16(b[12:]) {
	case etherIPv4:
		return b[ethernetSize]>>4 == 4 // and not a GRH that announces 2048 bytes
	case etherARP, etherVLAN, etherIPv6, etherPause, etherQinQ, etherLLDP, etherRoCE:
		return true
	}
	// Link protocols such as STP and LACP use addresses that start 01:80:c2.
	return b[0] == 0x01 && b[1] == 0x80 && b[2] == 0xc2
}
