package ulp

import (
	"encoding/binary"
	"math"
)

// Terms are what one side promised in the handshake. A limit of 0 is none.
type Terms struct {
	// MaxReceive is the largest message that it takes, and MaxOpen the most commands that it takes at once.
	MaxReceive, MaxOpen uint32
}

// TermsOf reads the private data of a request or a reply.
func TermsOf(s Service, stage Stage, private []byte) (t Terms) {
	switch d := data(private); {
	case s == RPC && isRPC(d):
		t.MaxReceive = uint32(d.big(7, 1)+1) * 1024
	case s == NVMe && stage == Reply && d.little(nvmeFormat, 2) == 0 && d.little(nvmeReplySize, 2) > 0:
		// Targets differ on whether the size counts from 0, so this is the larger reading.
		t.MaxOpen = uint32(d.little(nvmeReplySize, 2)) + 1
	}
	return t
}

// CapsuleSize returns the largest command that an NVMe controller takes on its I/O queues,
// from a part of its description that begins at an offset. It is 0 if the part lacks that.
func CapsuleSize(part []byte, offset uint64) uint32 {
	const at, size, unit = 1792, 4, 16 // IOCCSZ
	if offset > at || at+size-offset > uint64(len(part)) {
		return 0
	}
	return uint32(min(unit*uint64(binary.LittleEndian.Uint32(part[at-offset:])), math.MaxUint32))
}
