// Package iwarptest writes iWARP for tests. It shares no code with the decoder,
// so that the two can check each other.
package iwarptest

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

var be = binary.BigEndian

// The flags of an MPA frame.
const (
	Markers = 0x80
	CRC     = 0x40
	Reject  = 0x20
)

// The flags in the IRD word, and those in the ORD word.
const (
	PeerToPeer = 0x8000
	ReadySend  = 0x4000

	ReadyWrite = 0x8000
	ReadyRead  = 0x4000
)

// MPA is a request or reply. It is of revision 2 unless Revision1 is set.
type MPA struct {
	Flags     byte
	Revision1 bool
	IRD, ORD  uint16
	Private   []byte
}

// Request encodes m as a request.
func (m MPA) Request() []byte { return m.encode("MPA ID Req Frame") }

// Reply encodes m as a reply.
func (m MPA) Reply() []byte { return m.encode("MPA ID Rep Frame") }

func (m MPA) encode(key string) []byte {
	b, private := append([]byte(key), m.Flags, 1), m.Private
	if !m.Revision1 {
		b[16], b[17] = m.Flags|0x10, 2
		private = append(be.AppendUint16(be.AppendUint16(nil, m.IRD), m.ORD), private...)
	}
	return append(be.AppendUint16(b, uint16(len(private))), private...)
}

func tagged(opcode byte, stag uint32, offset uint64, payload []byte) []byte {
	return append(be.AppendUint64(be.AppendUint32([]byte{0xC1, 0x40 | opcode}, stag), offset), payload...)
}

func untagged(opcode byte, invalidate, queue, msn uint32, payload []byte) []byte {
	b := []byte{0x41, 0x40 | opcode}
	for _, word := range []uint32{invalidate, queue, msn, 0} {
		b = be.AppendUint32(b, word)
	}
	return append(b, payload...)
}

// Write returns the DDP segment of a whole WRITE.
func Write(stag uint32, offset uint64, payload []byte) []byte {
	return tagged(0, stag, offset, payload)
}

// ReadResponse returns the DDP segment of a whole READ response.
func ReadResponse(payload []byte) []byte { return tagged(2, sinkSTag, 0, payload) }

const sinkSTag = 0x5100

// ReadRequest returns the DDP segment of a READ request.
func ReadRequest(msn, stag uint32, offset uint64, size uint32) []byte {
	body := be.AppendUint32(be.AppendUint64(be.AppendUint32(nil, sinkSTag), 0), size)
	return untagged(1, 0, 1, msn, be.AppendUint64(be.AppendUint32(body, stag), offset))
}

// Send returns the DDP segment of a whole SEND.
func Send(msn uint32, payload []byte) []byte { return untagged(3, 0, 0, msn, payload) }

// SendInvalidate returns the DDP segment of a whole SEND that withdraws an STag.
func SendInvalidate(msn, stag uint32, payload []byte) []byte {
	return untagged(4, stag, 0, msn, payload)
}

// Unfinished returns a DDP segment without its mark as the last of a message.
func Unfinished(segment []byte) []byte {
	return append([]byte{segment[0] &^ 0x40}, segment[1:]...)
}

// Terminate returns a Terminate as the RFCs lay it out. It quotes the headers of the offending segment, if any.
func Terminate(layer, errorType, code byte, offender []byte) []byte {
	body := []byte{layer<<4 | errorType, code, 0, 0}
	if offender != nil {
		size := 18
		body[2] = 0xC0
		switch {
		case offender[0]&0x80 != 0:
			size = 14
		case offender[1]&0x0F == 1:
			size, body[2] = 18+28, 0xE0
		}
		body = append(be.AppendUint16(body, uint16(len(offender))), offender[:size]...)
	}
	return untagged(7, 0, 2, 1, body)
}

// SiwTerminate returns a Terminate as Linux's siw sends it from a little-endian host.
func SiwTerminate(layer, errorType, code byte, offender []byte) []byte {
	b := Terminate(errorType, layer, code, offender)
	b[20] = b[20]>>7 | b[20]>>5&2 | b[20]>>3&4
	return b
}

// Framer wraps the DDP segments of one direction in MPA.
type Framer struct {
	CRC, Markers bool
	sent         int
}

// Frame returns the bytes of the next FPDU.
func (f *Framer) Frame(segment []byte) []byte {
	plain := append(be.AppendUint16(nil, uint16(len(segment))), segment...)
	plain = append(plain, make([]byte, -len(plain)&3+4)...)
	var out []byte
	start := 0
	for word := range slices.Chunk(plain, 4) {
		if f.Markers && (f.sent+len(out))%512 == 0 {
			out = be.AppendUint32(out, uint32(len(out)-start))
			if len(out) == 4 {
				start = 4
			}
		}
		out = append(out, word...)
	}
	if f.CRC {
		body := out[:len(out)-4]
		binary.LittleEndian.PutUint32(out[len(body):], crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
	}
	f.sent += len(out)
	return out
}
