// Package wire has the few byte-level operations that every layer needs.
package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// U16 reads a big-endian 16-bit field at an offset.
func U16(b []byte, at int) uint16 { return binary.BigEndian.Uint16(b[at : at+2]) }

// U24 reads a big-endian 24-bit field at an offset.
func U24(b []byte, at int) uint32 { return uint32(U16(b, at))<<8 | uint32(b[at+2]) }

// U32 reads a big-endian 32-bit field at an offset.
func U32(b []byte, at int) uint32 { return binary.BigEndian.Uint32(b[at : at+4]) }

// U64 reads a big-endian 64-bit field at an offset.
func U64(b []byte, at int) uint64 { return binary.BigEndian.Uint64(b[at : at+8]) }

// Put16 is the inverse of U16.
func Put16(b []byte, at int, v uint16) { binary.BigEndian.PutUint16(b[at:], v) }

// Put24 is the inverse of U24.
func Put24(b []byte, at int, v uint32) { b[at], b[at+1], b[at+2] = byte(v>>16), byte(v>>8), byte(v) }

// Put32 is the inverse of U32.
func Put32(b []byte, at int, v uint32) { binary.BigEndian.PutUint32(b[at:], v) }

// Put64 is the inverse of U64.
func Put64(b []byte, at int, v uint64) { binary.BigEndian.PutUint64(b[at:], v) }

// Bits reads bits high down to low of a byte, where 7 is the most significant.
func Bits(b byte, high, low int) uint8 { return b >> low & (1<<(high-low+1) - 1) }

// Pack is the inverse of Bits. It drops the bits of v that do not fit.
func Pack[T ~uint8](v T, high, low int) byte { return byte(v) & (1<<(high-low+1) - 1) << low }

// Bit reads one bit of a byte.
func Bit(b byte, n int) bool { return b&(1<<n) != 0 }

// Flag is the inverse of Bit.
func Flag(set bool, n int) byte {
	if set {
		return 1 << n
	}
	return 0
}

// Short flags a packet as truncated, if df is not nil, and returns the error that says so.
//
//go:noinline
func Short(df gopacket.DecodeFeedback, layer string, need, have int) error {
	if df != nil {
		df.SetTruncated()
	}
	return &ib.LengthError{Layer: layer, Need: need, Have: have}
}

// Prepend returns n zeroed bytes at the front of a buffer.
func Prepend(buf gopacket.SerializeBuffer, n int) ([]byte, error) {
	b, err := buf.PrependBytes(n)
	clear(b)
	return b, err
}

// Fill copies a value into a zeroed field of fixed size.
func Fill(field, value []byte, name string) error {
	if len(value) > len(field) {
		return fmt.Errorf("%s holds %d bytes, have %d", name, len(field), len(value))
	}
	copy(field, value)
	return nil
}

// Name returns a code's name, or formats the code's number if it has none.
func Name[T ~uint8 | ~uint16](names map[T]string, code T, format string) string {
	if name, ok := names[code]; ok {
		return name
	}
	return fmt.Sprintf(format, uint16(code))
}
