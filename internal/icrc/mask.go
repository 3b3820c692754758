// Package icrc computes the invariant CRC of InfiniBand and RoCE packets, one at
// a time or many at once. A packet runs from the header that its Framing names to
// the end of its ICRC.
//
// Both ways start the CRC register at zero, where leading zeros change nothing,
// and invert the first four bytes in place of the usual start value of all ones.
package icrc

import (
	"encoding/binary"
	"hash/crc32"
)

// Framing names the header at which a packet begins.
type Framing uint8

// The framings.
const (
	FromLRH Framing = iota
	FromGRH
	FromIPv4
	FromIPv6
)

// Len is the size of an ICRC.
const Len = 4

const (
	lrhLen  = 8
	grhLen  = 40
	ipv4Len = 20
	ipv6Len = 40
	udpLen  = 8
	bthLen  = 12

	// lead is what comes before the first header: eight bytes of ones take the
	// LRH's place, and the first four of those are zeros once inverted.
	lead = 4
	// hash/crc32 is fastest on whole blocks, and then only from minFastLen up.
	blockLen   = 16
	minFastLen = 64
)

// sum returns the CRC of data from a register of zero.
func sum(data []byte) uint32 {
	const zeroRegister = 0xFFFFFFFF // Update inverts its argument
	return crc32.Update(zeroRegister, crc32.IEEETable, data)
}

// locate drops an LRH that does not count, and finds the BTH. That is at 0 if the packet is too short for its headers.
func locate(f Framing, packet []byte) (_ Framing, _ []byte, bthAt int) {
	if len(packet) < lrhLen+bthLen+Len {
		return f, packet, 0
	}
	if f == FromLRH && packet[1]&3 == 3 { // a GRH follows
		f, packet = FromGRH, packet[lrhLen:]
	}
	if bthAt = bthOffset(f, packet[0]); len(packet) < bthAt+bthLen+Len {
		bthAt = 0
	}
	return f, packet, bthAt
}

// prepare turns a copy of a packet's headers, which follows lead bytes of room in b, into the CRC's input.
func prepare(f Framing, b []byte, bthAt int) {
	maskVariantFields(f, b[lead:], bthAt)
	if f == FromLRH {
		binary.LittleEndian.PutUint32(b, 0)
		invert(b[lead:])
	} else {
		binary.LittleEndian.PutUint32(b, 0xFFFFFFFF)
	}
}

func invert(word []byte) { binary.LittleEndian.PutUint32(word, ^binary.LittleEndian.Uint32(word)) }

// bthOffset returns where the BTH begins, or 0 if the packet cannot hold one.
func bthOffset(f Framing, firstByte byte) int {
	switch f {
	case FromLRH:
		return lrhLen
	case FromGRH:
		return grhLen
	case FromIPv4:
		if n := int(firstByte&0x0F) * 4; n >= ipv4Len {
			return n + udpLen
		}
	case FromIPv6:
		return ipv6Len + udpLen
	}
	return 0
}

// maskVariantFields sets to ones every field that the network may rewrite.
func maskVariantFields(f Framing, d []byte, bthAt int) {
	switch f {
	case FromLRH:
		d[0] |= 0xF0 // virtual lane
	case FromIPv4:
		maskIPv4(d)
	case FromGRH, FromIPv6:
		d[0] |= 0x0F
		d[1], d[2], d[3], d[7] = 0xFF, 0xFF, 0xFF, 0xFF // traffic class, flow label, hop limit
	}
	if f == FromIPv4 || f == FromIPv6 {
		maskUDP(d, bthAt)
	}
	maskBTH(d, bthAt)
}

func maskIPv4(d []byte)           { d[1], d[8], d[10], d[11] = 0xFF, 0xFF, 0xFF, 0xFF } // TOS, TTL, header checksum
func maskUDP(d []byte, bthAt int) { d[bthAt-2], d[bthAt-1] = 0xFF, 0xFF }               // checksum
func maskBTH(d []byte, bthAt int) { d[bthAt+4] = 0xFF }                                 // FECN and BECN
