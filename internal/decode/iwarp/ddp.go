package iwarp

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// HeadLen is how many bytes of a message's payload are offered to a handler.
const HeadLen = ulp.HeadLen

const (
	lengthSize      = 2 // MPA's, before the DDP header
	crcSize         = 4
	taggedSize      = 14
	untaggedSize    = 18
	readRequestSize = 28

	flagTagged = 0x80
	flagLast   = 0x40
)

// Opcode is an RDMAP operation.
type Opcode uint8

// The opcodes.
const (
	Write Opcode = iota
	ReadRequest
	ReadResponse
	Send
	SendInvalidate
	SendSolicited
	SendSolicitedInvalidate
	TerminateOp
	Immediate
	ImmediateSolicited
	AtomicRequest
	AtomicResponse
)

var opcodes = [...]struct {
	name   string
	tagged bool
	queue  uint32
}{
	Write:                   {name: "WRITE", tagged: true},
	ReadRequest:             {name: "READ request", queue: 1},
	ReadResponse:            {name: "READ response", tagged: true},
	Send:                    {name: "SEND"},
	SendInvalidate:          {name: "SEND with invalidate"},
	SendSolicited:           {name: "SEND, solicited"},
	SendSolicitedInvalidate: {name: "SEND with invalidate, solicited"},
	TerminateOp:             {name: "Terminate", queue: 2},
	Immediate:               {name: "Immediate data"},
	ImmediateSolicited:      {name: "Immediate data, solicited"},
	AtomicRequest:           {name: "Atomic request", queue: 1},
	AtomicResponse:          {name: "Atomic response", queue: 3},
}

// String gives a name such as "READ request".
func (o Opcode) String() string {
	if int(o) < len(opcodes) {
		return opcodes[o].name
	}
	return fmt.Sprintf("RDMAP opcode %d", uint8(o))
}

// IsSend reports whether o is one of the four kinds of SEND.
func (o Opcode) IsSend() bool { return o >= Send && o <= SendSolicitedInvalidate }

// Invalidates reports whether o is a SEND that withdraws an STag.
func (o Opcode) Invalidates() bool { return o == SendInvalidate || o == SendSolicitedInvalidate }

// Header is the DDP and RDMAP header of one segment of a message.
type Header struct {
	Opcode Opcode
	Tagged bool
	// Last marks the end of the message.
	Last bool
	// STag names the target buffer if Tagged, and otherwise what a SEND invalidates.
	STag uint32
	// Offset is into that buffer if Tagged, and otherwise into the message.
	Offset uint64
	// Queue and MSN are set unless Tagged.
	Queue, MSN uint32
	// Read is set if HasRead: in a READ request that was captured whole.
	HasRead bool
	Read    Read
}

// Read is the body of a READ request. The source is the responder's memory.
type Read struct {
	SinkOffset, SourceOffset uint64
	SinkSTag, SourceSTag     uint32
	Size                     uint32
}

// FPDU is one DDP segment in its MPA frame.
type FPDU struct {
	Origin
	// End is the sequence number that follows it.
	End uint32
	Header
	// Length is that of all that follows the DDP header, pad and CRC aside.
	Length uint32
	// Head is up to HeadLen captured bytes of that, in the first segment of an untagged message.
	Head []byte
}

// String gives text such as "WRITE, STag 0x1200, offset 0x40" or "SEND, MSN 3".
func (h Header) String() string {
	switch {
	case h.Tagged:
		return fmt.Sprintf("%s, STag %#x, offset %#x", h.Opcode, h.STag, h.Offset)
	case h.HasRead:
		return fmt.Sprintf("%s, %d bytes, STag %#x, offset %#x", h.Opcode, h.Read.Size, h.Read.SourceSTag, h.Read.SourceOffset)
	case h.Opcode == TerminateOp:
		return h.Opcode.String()
	}
	return fmt.Sprintf("%s, MSN %d", h.Opcode, h.MSN)
}

func headerSize(control byte) int {
	if control&flagTagged != 0 {
		return taggedSize
	}
	return untaggedSize
}

// parse reads a DDP header and any READ request after it. It reports whether b was long enough for the first.
func (h *Header) parse(b []byte) bool {
	if len(b) == 0 || len(b) < headerSize(b[0]) {
		return false
	}
	*h = Header{Opcode: Opcode(b[1] & 0x0F), Tagged: b[0]&flagTagged != 0, Last: b[0]&flagLast != 0, STag: be.Uint32(b[2:])}
	if h.Tagged {
		h.Offset = be.Uint64(b[6:])
		return true
	}
	h.Queue, h.MSN, h.Offset = be.Uint32(b[6:]), be.Uint32(b[10:]), uint64(be.Uint32(b[14:]))
	if b = b[untaggedSize:]; h.Opcode == ReadRequest && len(b) >= readRequestSize {
		h.HasRead = true
		h.Read = Read{
			SinkSTag: be.Uint32(b), SinkOffset: be.Uint64(b[4:]), Size: be.Uint32(b[12:]),
			SourceSTag: be.Uint32(b[16:]), SourceOffset: be.Uint64(b[20:]),
		}
	}
	return true
}

// frameSize is the size without markers of the FPDU that b begins.
func frameSize(b []byte) int { return (lengthSize+int(be.Uint16(b))+3)&^3 + crcSize }
