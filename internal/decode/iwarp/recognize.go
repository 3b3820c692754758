package iwarp

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// prefixSize covers an FPDU's length and its two control bytes.
const prefixSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Recognize reports whether a TCP segment proves its stream to be iWARP: it
// begins with an MPA key, or with an FPDU whose framing can be confirmed. Other
// TCP is turned away after a look at four bytes.
func Recognize(p *packet.Packet) bool {
	b := p.Payload
	if len(b) < len(requestKey) {
		return false
	}
	if b[0] == requestKey[0] {
		if ok, _ := StartsHandshake(b); ok {
			return true
		}
	}
	return conforms(b) && confirmed(b, int(p.PayloadLen))
}

// conforms reports whether b begins as an FPDU of version 1 must.
func conforms(b []byte) bool {
	const reservedAndVersion, ddpVersion1, rdmapVersion1 = 0x3F, 0x01, 0x40
	if len(b) < prefixSize || b[2]&reservedAndVersion != ddpVersion1 || b[3]&0xF0 != rdmapVersion1 {
		return false
	}
	op := int(b[3] & 0x0F)
	if op >= len(opcodes) || opcodes[op].tagged != (b[2]&flagTagged != 0) || int(be.Uint16(b)) < headerSize(b[2]) {
		return false
	}
	const queueAt = lengthSize + 6
	return opcodes[op].tagged || len(b) < queueAt+4 || be.Uint32(b[queueAt:]) == opcodes[op].queue
}

// confirmed looks for more than a header's few fixed bits, which other data
// would match now and then. The segment has length bytes, of which b were captured.
func confirmed(b []byte, length int) bool {
	size := frameSize(b)
	if size > len(b) {
		// Cut, or continued. A tagged header holds too little to go by.
		return size == length && b[2]&flagTagged == 0 && len(b) >= lengthSize+untaggedSize
	}
	if crc := binary.LittleEndian.Uint32(b[size-crcSize:]); crc != 0 {
		return crc == crc32.Checksum(b[:size-crcSize], castagnoli)
	}
	return size == length || conforms(b[size:])
}

// maxCandidates bounds the CRCs computed for one segment, whatever it holds.
const maxCandidates = 8

// findFrame returns where an FPDU begins in a segment of a stream known to be
// iWARP, or -1. Senders try to start segments with one, so there a header is enough.
func findFrame(b []byte, length int) int {
	if conforms(b) {
		return 0
	}
	for at, tried := 1, 0; at < len(b) && tried < maxCandidates; at++ {
		if !conforms(b[at:]) {
			continue
		}
		if confirmed(b[at:], length-at) {
			return at
		}
		tried++
	}
	return -1
}
