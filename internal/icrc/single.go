package icrc

import (
	"encoding/binary"
	"hash/crc32"
)

const (
	// copyLimit is the size up to which copying a packet beats a second crc32 call.
	copyLimit = 512
	// headLen is the least that is copied of a larger packet. It holds the longest headers.
	headLen = 96
	// room is the scratch space before the copy, for the padding and the lead.
	room = minFastLen
)

// Single computes one ICRC at a time. The zero value is ready.
type Single struct {
	scratch [room + copyLimit]byte
}

// Compute returns the ICRC that the packet should end with, or false if it is too short for its headers.
func (c *Single) Compute(f Framing, packet []byte) (icrc uint32, ok bool) {
	f, packet, bthAt := locate(f, packet)
	if bthAt == 0 {
		return 0, false
	}
	covered := packet[:len(packet)-Len]
	n := len(covered)
	if n > copyLimit {
		n = headLen + n%blockLen
	}
	*(*[room]byte)(c.scratch[:]) = [room]byte{}
	copy(c.scratch[room:room+n], covered)
	prepare(f, c.scratch[room-lead:], bthAt)

	length := max(minFastLen, (lead+n+blockLen-1)&^(blockLen-1))
	icrc = sum(c.scratch[room+n-length : room+n])
	if n < len(covered) {
		icrc = crc32.Update(icrc, crc32.IEEETable, covered[n:])
	}
	return icrc, true
}

// Verify reports whether the packet ends with its correct ICRC.
func (c *Single) Verify(f Framing, packet []byte) bool {
	icrc, ok := c.Compute(f, packet)
	return ok && icrc == binary.LittleEndian.Uint32(packet[len(packet)-Len:])
}
