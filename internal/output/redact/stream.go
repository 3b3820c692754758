package redact

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
)

// Sizes in MPA and DDP.
const (
	mpaSize        = 20
	lengthSize     = 2
	taggedSize     = 14
	untaggedSize   = 18
	crcSize        = 4
	markerSize     = 4
	markerInterval = 512
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// stream is one direction of an iWARP connection as it is to be: the pieces
// that stay, with zeros around them. Positions are sequence numbers that never wrap.
type stream struct {
	pieces       []piece
	faults       []fault
	crc, markers bool
	markerBase   int64

	started     bool
	first, last int64 // the positions of the first segment, and of the one in hand
	// bytes is the piece that was rendered last, from the position at.
	rendered *piece
	at       int64
	bytes    []byte
}

// piece is an MPA frame, an FPDU, or bytes that should have been one.
type piece struct {
	at   int64
	head []byte
	size int32
	// verbatim is how many of its first bytes are taken from the capture.
	verbatim uint8
	framed   bool // it is an FPDU
}

func (p *piece) end() int64 { return p.at + int64(p.size) }

// fault is a bad CRC or marker in the FPDU at a position.
type fault struct {
	at   int64
	kind iwarp.FaultKind
}

func (s *stream) position(seq uint32) int64 { return s.last + int64(int32(seq-uint32(s.last))) }

func (s *stream) moveTo(seq uint32) {
	if s.last = s.position(seq); !s.started {
		s.started, s.first = true, s.last
	}
}

func (s *stream) rewind() {
	s.last = s.first
	slices.SortStableFunc(s.pieces, func(a, b piece) int { return cmp.Compare(a.at, b.at) })
}

// rewrite redacts a segment's payload, and returns how much of it to keep.
func (s *stream) rewrite(seq uint32, b []byte) int {
	if s == nil {
		return 0
	}
	s.moveTo(seq)
	start, end, done := s.last, s.last+int64(len(b)), 0
	i := sort.Search(len(s.pieces), func(i int) bool { return s.pieces[i].end() > start })
	expectsHeader := i > 0 && s.pieces[i-1].end() == start && s.pieces[i-1].delimits()
	for ; i < len(s.pieces) && s.pieces[i].at < end; i++ {
		p := &s.pieces[i]
		s.render(p)
		first, last := max(int(s.at-start), done), max(min(int(p.end()-start), len(b)), done)
		clear(b[done:first])
		s.fill(p, b[first:last], start+int64(first))
		done, expectsHeader = last, p.delimits()
	}
	// A header that the capture ends in was never read, and zeros in its place would break the framing.
	if expectsHeader && (!s.markers || len(b)-done > markerSize) {
		return done
	}
	clear(b[done:])
	return len(b)
}

func (p *piece) delimits() bool { return p.framed || p.verbatim > 0 }

// fill overwrites b, which lies at a position within the rendered piece.
func (s *stream) fill(p *piece, b []byte, at int64) {
	offset := int(at - s.at)
	if trailer := from(b, len(s.bytes)-crcSize-offset); p.framed && !s.crc && isZero(trailer) {
		b = b[:len(b)-len(trailer)] // CRCs are off.
	}
	skip := min(max(int(p.verbatim)-offset, 0), len(b))
	copy(b[skip:], from(s.bytes, offset+skip))
}

func (s *stream) render(p *piece) {
	if s.rendered == p {
		return
	}
	s.rendered, s.at = p, p.at
	marked := s.markers && p.framed
	if marked && (p.at-s.markerBase)%markerInterval == markerSize {
		s.at -= markerSize // The CRC covers the marker before an FPDU.
	}
	s.bytes = append(s.bytes[:0], make([]byte, p.end()-s.at)...)
	for head, at := p.head, p.at; at < p.end(); {
		room := p.end() - at
		if marked {
			room = min(room, markerInterval-(at-s.markerBase)%markerInterval)
		}
		head = head[copy(s.bytes[at-s.at:][:room], head):]
		if at += room; at+markerSize <= p.end() {
			be.PutUint16(s.bytes[at-s.at+2:], uint16(at-p.at)^s.spoil(p, iwarp.BadMarker))
			at += markerSize
		}
	}
	if covered := len(s.bytes) - crcSize; p.framed {
		binary.LittleEndian.PutUint32(s.bytes[covered:], crc32.Checksum(s.bytes[:covered], castagnoli)^uint32(s.spoil(p, iwarp.BadCRC)))
	}
}

// spoil returns bits to flip if the FPDU had that fault.
func (s *stream) spoil(p *piece, kind iwarp.FaultKind) uint16 {
	i := sort.Search(len(s.faults), func(i int) bool { return s.faults[i].at >= p.at })
	for ; i < len(s.faults) && s.faults[i].at == p.at; i++ {
		if s.faults[i].kind == kind {
			return 0x0100
		}
	}
	return 0
}
