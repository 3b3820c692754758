package bth

import (
	"encoding/binary"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// DCHeaderLen is the size of the header that DC puts after the base header. Its fields are not public.
const DCHeaderLen = 20

// IsDC reports whether the opcode is in the range that the specification gives to
// RD, and that ConnectX adapters use for their Dynamically Connected transport.
// The other methods of Opcode, and DecodeFromBytes, follow the specification.
// Decode captured packets with DecodeDC.
func (o Opcode) IsDC() bool { return o.Transport() == RD }

// DecodeDC decodes a DC packet of size bytes from the base header to the end of
// the ICRC, of which data holds the first or all. It never allocates. It reports
// false, with b unchanged, if data lacks the base header or size is too small.
//
// It returns the extension headers that follow DC's own. Those are known for
// WRITE Only and Acknowledge, and are decoded if the packet's size bears them
// out. Otherwise there are none, and all after the base header is Payload.
// ICRC is 0 if it was not captured.
func (b *BTH) DecodeDC(data []byte, size int) (_ Headers, ok bool) {
	if len(data) < BaseLen {
		return 0, false
	}
	end := size - int(wire.Bits(data[1], 5, 4)) - ICRCLen
	if end < BaseLen {
		return 0, false
	}
	b.decodeHeaders(data, 0)
	headers, start := dcHeaders(data, end)
	if headers != 0 {
		b.decodeExtensions(headers, data[BaseLen+DCHeaderLen:])
	}
	b.Contents, b.Payload, b.ICRC = data[:start], data[start:min(end, len(data))], 0
	if len(data) >= size {
		b.ICRC = binary.LittleEndian.Uint32(data[size-ICRCLen:])
	}
	return headers, true
}

// dcHeaders returns the known headers of a packet whose payload ends at end, and where it starts.
func dcHeaders(data []byte, end int) (_ Headers, start int) {
	const ackLen, writeLen = BaseLen + DCHeaderLen + wordLen, BaseLen + DCHeaderLen + rethLen
	switch op, have := Opcode(data[0]).Operation(), min(end, len(data)); {
	case op == Acknowledge && have >= ackLen && end == ackLen:
		return HasAETH, ackLen
	case op == WriteOnly && have >= writeLen && decodeRETH(data[writeLen-rethLen:]).Length == uint32(end-writeLen):
		return HasRETH, writeLen
	}
	return 0, BaseLen
}
