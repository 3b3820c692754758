package bth

import (
	"encoding/binary"
	"hash/crc32"
)

// Framing names the header at which the bytes given to a Checksummer begin.
type Framing uint8

// The framings.
const (
	FromLRH  Framing = iota // InfiniBand, with or without a GRH
	FromGRH                 // RoCE v1
	FromIPv4                // RoCE v2
	FromIPv6                // RoCE v2, without extension headers
)

const (
	lrhLen  = 8
	grhLen  = 40
	ipv4Len = 20
	ipv6Len = 40
	udpLen  = 8

	// hash/crc32 is fastest on whole blocks, and then only from minFastLen up.
	blockLen   = 16
	minFastLen = 64
	// copyLimit is the size up to which copying a packet beats a second crc32 call.
	copyLimit = 512
	// headLen is the least that is copied of a larger packet. It holds the longest headers.
	headLen = 96
	// room is the scratch space before the copy, for the padding and the stand-in LRH.
	room = minFastLen
)

// Checksummer computes invariant CRCs without allocating. The zero value is
// ready; keep and reuse it, in one goroutine at a time.
//
// Every method takes a packet from the header that the Framing names to the end
// of the ICRC: without a VCRC, Ethernet padding or FCS.
type Checksummer struct {
	scratch [room + copyLimit]byte
}

// Verify reports whether the packet ends with its correct ICRC.
func (c *Checksummer) Verify(f Framing, packet []byte) bool {
	icrc, ok := c.Compute(f, packet)
	return ok && icrc == binary.LittleEndian.Uint32(packet[len(packet)-ICRCLen:])
}

// Seal overwrites the packet's last four bytes with its ICRC. It reports false,
// and changes nothing, if the packet is too short for its headers.
func (c *Checksummer) Seal(f Framing, packet []byte) bool {
	icrc, ok := c.Compute(f, packet)
	if ok {
		binary.LittleEndian.PutUint32(packet[len(packet)-ICRCLen:], icrc)
	}
	return ok
}

// Compute returns the ICRC that the packet should end with, or false if the
// packet is too short for its headers.
func (c *Checksummer) Compute(f Framing, packet []byte) (icrc uint32, ok bool) {
	if len(packet) < lrhLen+BaseLen+ICRCLen {
		return 0, false
	}
	if f == FromLRH && packet[1]&3 == 3 { // a GRH follows, and then none of the LRH counts
		f, packet = FromGRH, packet[lrhLen:]
	}
	bthAt := bthOffset(f, packet[0])
	covered := packet[:len(packet)-ICRCLen]
	if bthAt == 0 || len(covered) < bthAt+BaseLen {
		return 0, false
	}
	n := len(covered)
	if n > copyLimit {
		n = headLen + n%blockLen
	}
	head := c.scratch[room : room+n]
	*(*[room]byte)(c.scratch[:]) = [room]byte{}
	copy(head, covered)
	maskVariantFields(f, head, bthAt)

	// A CRC register of zero ignores leading zeros, so padding is free. Inverting
	// the first four bytes then stands in for the usual start value of all ones.
	length := n
	if f == FromLRH {
		binary.LittleEndian.PutUint32(head, ^binary.LittleEndian.Uint32(head))
	} else { // eight bytes of ones take the LRH's place, the first four inverted
		binary.LittleEndian.PutUint32(c.scratch[room-4:], 0xFFFFFFFF)
		length += 4
	}
	length = max(minFastLen, (length+blockLen-1)&^(blockLen-1))
	const zeroRegister = 0xFFFFFFFF // Update inverts its argument
	icrc = crc32.Update(zeroRegister, crc32.IEEETable, c.scratch[room+n-length:room+n])
	if n < len(covered) {
		icrc = crc32.Update(icrc, crc32.IEEETable, covered[n:])
	}
	return icrc, true
}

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
		d[1], d[8], d[10], d[11] = 0xFF, 0xFF, 0xFF, 0xFF // TOS, TTL, header checksum
	case FromGRH, FromIPv6:
		d[0] |= 0x0F
		d[1], d[2], d[3], d[7] = 0xFF, 0xFF, 0xFF, 0xFF // traffic class, flow label, hop limit
	}
	if f == FromIPv4 || f == FromIPv6 {
		d[bthAt-2], d[bthAt-1] = 0xFF, 0xFF // UDP checksum
	}
	d[bthAt+4] = 0xFF // FECN and BECN
}
