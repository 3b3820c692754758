package redact

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

const (
	protocolTCP    = 6
	protocolUDP    = 17
	protocolICMPv6 = 58

	allOnes = 0xffff
)

// seal makes the copy's checksums as good or as bad as the original's, from the
// innermost out. Left as they were, they would also tell of what was removed.
func (r *redactor) seal(spans []packet.Span) {
	const greHasChecksum = 0x80
	for i, s := range slices.Backward(spans) {
		switch s.Layer {
		case packet.LayerICRC:
			r.sealICRC(spans[:i], s)
			if i+1 < len(spans) && spans[i+1].Layer == packet.LayerVCRC {
				r.sealVCRC(spans[:i], spans[i+1])
			}
		case packet.LayerUDP:
			if u16(r.data, s.Start+6) != 0 {
				r.sealTransport(spans[:i], s, 6, protocolUDP)
			}
		case packet.LayerTCP:
			r.sealTransport(spans[:i], s, 16, protocolTCP)
		case packet.LayerICMPv6:
			r.sealTransport(spans[:i], s, 2, protocolICMPv6)
		case packet.LayerICMP:
			r.sealTransport(spans[:i], s, 2, 0)
		case packet.LayerGRE:
			if r.data[s.Start]&greHasChecksum != 0 {
				r.sealTransport(spans[:i], s, 4, 0)
			}
		}
	}
}

func innermost(spans []packet.Span, layers ...packet.Layer) packet.Span {
	for _, s := range slices.Backward(spans) {
		if slices.Contains(layers, s.Layer) {
			return s
		}
	}
	return packet.Span{}
}

// sealICRC changes the ICRC by as much as the right one changes. A packet that
// was damaged on its way then stays as far from right as it was.
func (r *redactor) sealICRC(before []packet.Span, icrc packet.Span) {
	first, framing := innermost(before, packet.LayerLRH), bth.FromLRH
	switch r.packet.Fabric {
	case packet.RoCEv1:
		first, framing = innermost(before, packet.LayerGRH), bth.FromGRH
	case packet.RoCEv2:
		if first, framing = innermost(before, packet.LayerIPv4, packet.LayerIPv6), bth.FromIPv4; first.Layer == packet.LayerIPv6 {
			framing = bth.FromIPv6
		}
	}
	sent := binary.LittleEndian.Uint32(r.data[icrc.Start:])
	was, _ := r.crc.Compute(framing, r.original[first.Start:icrc.End])
	// An adapter that was to fill it in later leaves a constant.
	if sent == was || sent != 0 && sent != math.MaxUint32 {
		is, _ := r.crc.Compute(framing, r.data[first.Start:icrc.End])
		binary.LittleEndian.PutUint32(r.data[icrc.Start:], sent^was^is)
	}
}

func (r *redactor) sealVCRC(before []packet.Span, vcrc packet.Span) {
	crc := lrh.VCRC(r.data[innermost(before, packet.LayerLRH).Start:vcrc.Start])
	if r.packet.Has(packet.BadVCRC) {
		crc = ^crc
	}
	binary.LittleEndian.PutUint16(r.data[vcrc.Start:], crc)
}

// sealTransport sets the checksum at an offset in what an IP packet carries. A
// protocol other than 0 has it cover a pseudo-header too.
func (r *redactor) sealTransport(before []packet.Span, s packet.Span, at, protocol int) {
	ip := innermost(before, packet.LayerIPv4, packet.LayerIPv6)
	addressesAt, addressesEnd, end := 12, ipv4Size, ip.Start+u16(r.data, ip.Start+2)
	if ip.Layer == packet.LayerIPv6 {
		addressesAt, addressesEnd, end = 8, ipv6Size, ip.Start+ipv6Size+u16(r.data, ip.Start+4)
	}
	if end <= s.Start { // segmentation offload leaves the length out
		end = len(r.data)
	}
	pseudoHeader := func(frame []byte) uint64 {
		if protocol == 0 {
			return 0
		}
		return sum(uint64(protocol+end-s.Start), frame[ip.Start:][addressesAt:addressesEnd])
	}
	if b := upTo(r.data, end)[s.Start:]; len(b) >= at+2 {
		good := sum(pseudoHeader(r.original), upTo(r.original, end)[s.Start:]) == allOnes
		putChecksum(b, at, pseudoHeader(r.data), good)
	} else {
		clear(from(b, at))
	}
}

// sum adds b to an Internet checksum's running sum (RFC 1071).
func sum(total uint64, b []byte) uint64 {
	for ; len(b) >= 4; b = b[4:] {
		total += uint64(be.Uint32(b))
	}
	for i, c := range b {
		total += uint64(c) << (24 - 8*i)
	}
	for total > allOnes {
		total = total>>16 + total&allOnes
	}
	return total
}

func putChecksum(b []byte, at int, pseudoHeader uint64, good bool) {
	clear(b[at : at+2])
	checksum := ^uint16(sum(pseudoHeader, b))
	if !good {
		checksum ^= 0x0100
	}
	if checksum == 0 { // which in UDP would mean none
		checksum = allOnes
	}
	be.PutUint16(b[at:], checksum)
}
