package icrc

import "encoding/binary"

// Bulk verifies many packets with one call of crc32, which is several times
// faster than a call each. A packet followed by its correct CRC leaves the
// register at zero, ready for the next, so a row of good packets ends at zero
// too. A row with bad ones does so once in 2^32, as a single bad packet does.
//
// The zero value is ready.
type Bulk struct {
	used    int
	spoiled bool // an earlier row had a bad packet
	// row fits the first-level cache. The extra block is for padding.
	row [rowLen + blockLen]byte
}

const rowLen = 16 << 10

// Add takes in a packet. It reports false for one that is longer than a row, or too short for its headers.
func (b *Bulk) Add(f Framing, packet []byte) bool {
	const usualBTH = ipv4Len + udpLen
	bthAt := usualBTH
	usual := f == FromIPv4 && len(packet) >= usualBTH+bthLen+Len && packet[0]&0x0F == ipv4Len/4
	if !usual {
		f, packet, bthAt = locate(f, packet)
	}
	size := lead + len(packet)
	if bthAt == 0 || size > rowLen {
		return false
	}
	if b.used+size > rowLen {
		b.endRow()
	}
	entry := b.row[b.used : b.used+size]
	b.used += size
	copy(entry[lead:], packet)
	binary.LittleEndian.PutUint32(entry[size-Len:], ^binary.LittleEndian.Uint32(packet[len(packet)-Len:]))
	if usual { // this is prepare, with offsets that the compiler knows
		head := (*[lead + usualBTH + bthLen]byte)(entry)
		binary.LittleEndian.PutUint32(head[:], 0xFFFFFFFF)
		maskIPv4(head[lead:])
		maskUDP(head[lead:], usualBTH)
		maskBTH(head[lead:], usualBTH)
	} else {
		prepare(f, entry, bthAt)
	}
	return true
}

func (b *Bulk) endRow() {
	row := b.row[:(b.used+blockLen-1)&^(blockLen-1)]
	clear(row[b.used:]) // trailing zeros keep a register of zero at zero, and any other away from it
	b.used, b.spoiled = 0, b.spoiled || sum(row) != ^uint32(0)
}

// AllGood reports whether every packet since the last call has its correct ICRC.
func (b *Bulk) AllGood() bool {
	b.endRow()
	good := !b.spoiled
	b.spoiled = false
	return good
}
