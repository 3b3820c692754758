package icrc

// Bulk verifies many packets with one call of crc32, which is several times
// faster than a call each. A packet followed by its correct CRC leaves the
// register at zero, ready for the next, so a row of good packets ends at zero
// too. A row with bad ones does so once in 2^32, as a single bad packet does.
//
// The zero value is an empty row.
type Bulk struct {
	used int
	// row fits the first-level cache. The extra block is for padding.
	row [rowLen + blockLen]byte
}

const rowLen = 16 << 10

// Add appends a packet to the row. It reports false if there is no room, or the packet is too short for its headers.
func (b *Bulk) Add(f Framing, packet []byte) bool {
	f, packet, bthAt := locate(f, packet)
	end := b.used + lead + len(packet)
	if bthAt == 0 || end > rowLen {
		return false
	}
	entry := b.row[b.used:end]
	copy(entry[lead:], packet)
	prepare(f, entry, bthAt)
	invert(entry[len(entry)-Len:])
	b.used = end
	return true
}

// AllGood reports whether every packet of the row has its correct ICRC, and empties the row.
func (b *Bulk) AllGood() bool {
	row := b.row[:(b.used+blockLen-1)&^(blockLen-1)]
	clear(row[b.used:]) // trailing zeros keep a register of zero at zero, and any other away from it
	b.used = 0
	return sum(row) == ^uint32(0)
}
