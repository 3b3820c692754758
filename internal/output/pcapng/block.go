package pcapng

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
)

// Block types (draft-ietf-opsawg-pcapng).
const (
	blockSection    = 0x0A0D0D0A
	blockInterface  = 1
	blockStatistics = 5
	blockPacket     = 6
	blockCustom     = 0xBAD
)

// Option codes. All but the first two belong to one type of block.
const (
	optionEnd           = 0
	optionComment       = 1
	sectionApplication  = 4
	interfaceName       = 2
	interfaceResolution = 9
	statisticsReceived  = 4
	statisticsDropped   = 5
)

const (
	optionHeadLen = 4
	// maxOptionLen is the most that a 16-bit length holds once padded.
	maxOptionLen = math.MaxUint16 &^ 3
	erfHeaderLen = 16
	erfLossAt    = 12
)

// block builds one little-endian block at a time in a buffer that it reuses.
type block struct {
	buf        []byte
	hasOptions bool
}

func (b *block) start(kind uint32) *block {
	b.buf, b.hasOptions = b.buf[:0], false
	b.u32(kind)
	b.u32(0) // end fills in the length.
	return b
}

func (b *block) end() []byte {
	if b.hasOptions {
		b.option(optionEnd, 0)
	}
	size := uint32(len(b.buf) + 4)
	binary.LittleEndian.PutUint32(b.buf[4:], size)
	b.u32(size)
	return b.buf
}

func (b *block) u16(v uint16) { b.buf = binary.LittleEndian.AppendUint16(b.buf, v) }
func (b *block) u32(v uint32) { b.buf = binary.LittleEndian.AppendUint32(b.buf, v) }
func (b *block) u64(v uint64) { b.buf = binary.LittleEndian.AppendUint64(b.buf, v) }

func (b *block) padded(data []byte) {
	b.buf = append(b.buf, data...)
	b.buf = append(b.buf, make([]byte, -len(b.buf)&3)...)
}

// sinceEpoch counts nanoseconds. The format has no times before 1970.
func sinceEpoch(t time.Time) uint64 {
	if t.Unix() < 0 {
		return 0
	}
	return uint64(t.UnixNano())
}

func (b *block) time(t time.Time) {
	ns := sinceEpoch(t)
	b.u32(uint32(ns >> 32))
	b.u32(uint32(ns))
}

func (b *block) option(code uint16, length int) {
	b.hasOptions = true
	b.u16(code)
	b.u16(uint16(length))
}

// text adds an option unless it is empty, as valid UTF-8 and cut to fit.
func (b *block) text(code uint16, s string) {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if len(s) > maxOptionLen {
		s = strings.ToValidUTF8(s[:maxOptionLen], "")
	}
	if s != "" {
		b.option(code, len(s))
		b.padded([]byte(s))
	}
}

func (b *block) comments(comments []string) {
	room := maxCommentBytes
	for _, comment := range comments {
		if room -= optionHeadLen + min(len(comment), maxOptionLen); room < 0 {
			break
		}
		b.text(optionComment, comment)
	}
}

func (b *block) counter(code uint16, v uint64) {
	b.option(code, 8)
	b.u64(v)
}

// erfHeader announces an InfiniBand packet that starts at its LRH.
func (b *block) erfHeader(t time.Time, captured, length int) {
	const typeInfiniBand, variableLength, lost = 21, 0x04, 0
	ns := sinceEpoch(t)
	b.u64(ns/1e9<<32 + (ns%1e9<<32+5e8)/1e9)
	b.buf = append(b.buf, typeInfiniBand, variableLength)
	for _, v := range [...]int{erfHeaderLen + captured, lost, length} {
		b.buf = binary.BigEndian.AppendUint16(b.buf, uint16(min(v, math.MaxUint16)))
	}
}
