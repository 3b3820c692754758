package redact

import "github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"

const (
	ipv4Size = 20
	ipv6Size = 40
	udpSize  = 8
	icmpSize = 8
)

// header redacts a layer below the transport.
func (r *redactor) header(s packet.Span) {
	const pauseSize, geneveSize, tzspSize = 20, 8, 4
	switch b := r.data[s.Start:s.End]; s.Layer {
	case packet.LayerERF:
		erf(b)
	case packet.LayerSLL:
		r.linkAddress(b[6:14], u16(b, 4))
	case packet.LayerSLL2:
		r.linkAddress(b[12:20], u8(b, 11))
	case packet.LayerEthernet:
		r.change(mac, b, 0)
		r.change(mac, b, 6)
	case packet.LayerIPv4:
		r.ipv4(b)
	case packet.LayerIPv6, packet.LayerGRH:
		r.ipv6(b)
	case packet.LayerARP:
		r.arp(b)
	case packet.LayerICMP, packet.LayerICMPv6:
		r.icmp(s)
	case packet.LayerPause:
		clear(from(b, pauseSize))
	case packet.LayerGeneve:
		clear(from(b, geneveSize))
	case packet.LayerTZSP:
		clear(b[tzspSize : len(b)-1]) // Its tags become padding.
	case packet.LayerVLAN, packet.LayerVNTag, packet.LayerArista, packet.LayerMPLS, packet.LayerGRE, packet.LayerERSPAN, packet.LayerSpectrum,
		packet.LayerVXLAN, packet.LayerUDP, packet.LayerTCP, packet.LayerLRH, packet.LayerICRC, packet.LayerVCRC:
		// These name no host.
	default:
		r.cut(s.Start)
	}
}

// erf removes the ID of the capturing host, which is its MAC address.
func erf(b []byte) {
	const size, extension, hostID, more = 16, 8, 17, 0x80
	for b = b[size:]; len(b) >= extension; b = b[extension:] {
		if b[0]&^more == hostID {
			clear(b[2:extension])
		}
	}
}

// linkAddress redacts an address of the given size at the start of b.
func (r *redactor) linkAddress(b []byte, size int) {
	const ipoib = 20
	switch size {
	case sizes[mac]:
		r.apply(keep(size, field{0, mac}), b)
	case ipoib:
		r.apply(keep(size, field{4, gid}), b)
	default:
		clear(b)
	}
}

func (r *redactor) ipv4(b []byte) {
	const checksumAt, noOperation = 10, 1
	good := sum(0, b) == allOnes
	r.change(ipv4, b, 12)
	r.change(ipv4, b, 16)
	for i := range from(b, ipv4Size) {
		b[ipv4Size+i] = noOperation // Options may record a route.
	}
	if len(b) >= ipv4Size {
		putChecksum(b, checksumAt, 0, good)
	} else {
		clear(from(upTo(b, checksumAt+2), checksumAt))
	}
}

// ipv6 also serves for a GRH.
func (r *redactor) ipv6(b []byte) {
	const nextAt, routing, fragment, unit = 6, 43, 44, 8
	r.change(gid, b, 8)
	r.change(gid, b, 24)
	for kind, rest := u8(b, nextAt), from(b, ipv6Size); len(rest) >= unit; {
		size := unit + unit*int(rest[1])
		switch kind {
		case routing:
			r.apply(array(unit, gid, int(rest[1])/2), upTo(rest, size))
		case fragment:
			size = unit
		default:
			clear(upTo(rest, size)[2:]) // Options become padding.
		}
		kind, rest = int(rest[0]), from(rest, size)
	}
}

func (r *redactor) arp(b []byte) {
	const hardwareSizeAt, fixed = 4, 8
	size, rest := u8(b, hardwareSizeAt), from(b, fixed)
	for range 2 {
		r.linkAddress(upTo(rest, size), size)
		r.change(ipv4, rest, size)
		rest = from(rest, size+sizes[ipv4])
	}
	clear(rest)
}

// icmp keeps neighbour discovery, and the headers that an error quotes.
func (r *redactor) icmp(s packet.Span) {
	const quotedTransport = udpSize
	b := r.data[s.Start:s.End]
	if r.packet.Kind == packet.KindNeighbor {
		r.neighborDiscovery(b)
		return
	}
	kept, quote := icmpSize, from(b, icmpSize)
	quoted, isError := r.packet.ICMPError()
	switch {
	case !isError:
		kept = 4 // A redirect goes on with an address.
	case s.Layer == packet.LayerICMP:
		size := max(ipv4Size, 4*int(quote[0]&0xf))
		r.ipv4(upTo(quote, size))
		kept += size + quotedTransport
	default:
		r.ipv6(quote[:ipv6Size])
		kept += ipv6Size + quotedTransport
	}
	if quoted.Protocol == protocolUDP {
		clear(from(b, kept-2)) // The checksum is of the originals.
	} else if isError && quoted.Protocol != protocolTCP {
		clear(from(b, kept-quotedTransport))
	}
	if kept < len(b) {
		r.cut(s.Start + kept)
	}
}

func (r *redactor) neighborDiscovery(b []byte) {
	const targetAt, optionsAt, unit, source, target = 8, 24, 8, 1, 2
	r.change(gid, b, targetAt)
	options := from(b, optionsAt)
	for size := unit * u8(options, 1); size > 0; size = unit * u8(options, 1) {
		switch value := upTo(options, size)[2:]; {
		case options[0] != source && options[0] != target:
			clear(value)
		case size == unit:
			r.linkAddress(value, unit-2)
		default: // IPoIB's, after two bytes of padding
			r.linkAddress(from(value, 2), size-4)
		}
		options = from(options, size)
	}
	clear(options)
}
