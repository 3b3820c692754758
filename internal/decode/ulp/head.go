package ulp

import "encoding/binary"

// HeadLen is how much of a message a [Protocol] may need. An NFS 4 call names its
// main operation after its chunk lists, its credentials and a file handle.
const HeadLen = 512

// Head is the captured start of a SEND. It reads as zeros past its end.
type Head struct {
	Bytes []byte
	// Size is the length on the wire of the message's first packet.
	Size int
	// Trace, unless nil, is told which bytes are read.
	Trace *Trace
}

// Trace is the part of a message that its parser depends on. None of it is user data.
type Trace struct {
	Read [HeadLen]bool
	// Keys and LittleKeys are the offsets of the memory keys among it, by byte order.
	Keys, LittleKeys []int
}

// Has reports whether the first n bytes were captured.
func (h *Head) Has(n int) bool { return n <= min(len(h.Bytes), HeadLen) }

// Header says that a range is the protocol's header, whichever of its fields are read.
func (h *Head) Header(at, size int) {
	if h.Trace != nil {
		for i := at; i < min(at+size, HeadLen); i++ {
			h.Trace.Read[i] = true
		}
	}
}

// Matches compares without tracing, since what does not match may be anything.
func (h *Head) Matches(at int, magic string) bool {
	return h.Has(at+len(magic)) && string(h.Bytes[at:at+len(magic)]) == magic
}

var zeros [8]byte

func (h *Head) field(at, size int) []byte {
	if !h.Has(at + size) {
		return zeros[:]
	}
	h.Header(at, size)
	return h.Bytes[at:]
}

// U8 reads a byte.
func (h *Head) U8(at int) uint8 { return h.field(at, 1)[0] }

// Big16 reads a big-endian number, as Big32 and Big64 do.
func (h *Head) Big16(at int) uint16 { return binary.BigEndian.Uint16(h.field(at, 2)) }

// Big32 is Big16 for four bytes.
func (h *Head) Big32(at int) uint32 { return binary.BigEndian.Uint32(h.field(at, 4)) }

// Big64 is Big16 for eight bytes.
func (h *Head) Big64(at int) uint64 { return binary.BigEndian.Uint64(h.field(at, 8)) }

// Little16 reads a little-endian number, as Little32 and Little64 do.
func (h *Head) Little16(at int) uint16 { return binary.LittleEndian.Uint16(h.field(at, 2)) }

// Little32 is Little16 for four bytes.
func (h *Head) Little32(at int) uint32 { return binary.LittleEndian.Uint32(h.field(at, 4)) }

// Little64 is Little16 for eight bytes.
func (h *Head) Little64(at int) uint64 { return binary.LittleEndian.Uint64(h.field(at, 8)) }

// Key reads a big-endian memory key.
func (h *Head) Key(at int) uint32 {
	if h.Trace != nil {
		h.Trace.Keys = append(h.Trace.Keys, at)
	}
	return h.Big32(at)
}

// LittleKey reads a little-endian memory key.
func (h *Head) LittleKey(at int) uint32 {
	if h.Trace != nil {
		h.Trace.LittleKeys = append(h.Trace.LittleKeys, at)
	}
	return h.Little32(at)
}

// Covers reports whether some bytes are a whole number of a disk's blocks, each a power of two from 512 up.
func Covers(bytes, blocks uint32) bool {
	const smallestBlock = 512
	if blocks == 0 || bytes%blocks != 0 {
		return false
	}
	block := bytes / blocks
	return block >= smallestBlock && block&(block-1) == 0
}
