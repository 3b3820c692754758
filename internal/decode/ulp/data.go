package ulp

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// maxHex is how many bytes of unknown data are shown: a line's worth.
const maxHex = 32

// data is a message that reads as zeros past its end. The CM pads private data
// with zeros and does not send its length, so those can never be told apart.
type data []byte

// Trim drops the trailing zeros of private data, which is mostly nothing else.
func Trim(b []byte) []byte {
	for len(b) >= 8 && [8]byte(b[len(b)-8:]) == [8]byte{} {
		b = b[:len(b)-8]
	}
	for len(b) > 0 && b[len(b)-1] == 0 {
		b = b[:len(b)-1]
	}
	return b
}

func (d data) u8(at int) uint8 {
	if at >= len(d) {
		return 0
	}
	return d[at]
}

// big reads a big-endian number of size bytes.
func (d data) big(at, size int) (v uint64) {
	for i := range size {
		v = v<<8 | uint64(d.u8(at+i))
	}
	return v
}

// little reads a little-endian number of size bytes.
func (d data) little(at, size int) (v uint64) {
	for i := range size {
		v |= uint64(d.u8(at+i)) << (8 * i)
	}
	return v
}

// block reads a 16-byte identifier or address.
func (d data) block(at int) (b [16]byte) {
	copy(b[:], d[min(at, len(d)):])
	return b
}

// opaque shows data of unknown meaning.
func (d data) opaque() string {
	switch {
	case d.isText():
		return strconv.Quote(string(d))
	case len(d) > maxHex:
		return fmt.Sprintf("0x%x… (%d bytes)", []byte(d[:maxHex]), len(d))
	}
	return "0x" + hex.EncodeToString(d)
}

// isText wants two characters at least, since one is more likely a small number.
func (d data) isText() bool {
	binary := func(r rune) bool { return !strconv.IsPrint(r) && !unicode.IsSpace(r) }
	return len(d) > 1 && utf8.Valid(d) && !bytes.ContainsFunc(d, binary)
}

func number(name string, v uint64) Field { return Field{name, strconv.FormatUint(v, 10)} }

func size(name string, v uint64) Field { return Field{name, fmt.Sprintf("%d bytes", v)} }

func flag(name string, set bool) Field {
	if set {
		return Field{name, "yes"}
	}
	return Field{name, "no"}
}

// word looks a code up in a table that may have holes.
func word(table []string, code uint64, kind string) string {
	if code < uint64(len(table)) && table[code] != "" {
		return table[code]
	}
	return fmt.Sprintf("%s %d", kind, code)
}
