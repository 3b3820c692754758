package iwarp

import (
	"encoding/binary"
	"hash/crc32"
)

type state uint8

const (
	hunting state = iota // for the start of an FPDU
	expectHandshake
	framing
)

// framer cuts the ordered bytes of one direction into an MPA frame and FPDUs.
type framer struct {
	side  Side
	peer  *framer
	state state
	next  uint32 // the sequence number of the next byte
	// trusted is set once the framing follows from the handshake, or one FPDU has led to the next.
	trusted bool
	chained bool // an FPDU has ended since the last hunt
	guessed bool // nothing but its header speaks for the FPDU that the hunt found

	greeting  []byte // the MPA frame so far
	handshake *Handshake
	markerState

	// The FPDU being read. Its sizes leave markers out.
	fpdu     FPDU
	size     int // 0 until the prefix is in
	taken    int
	want     int // how much of it belongs in head
	head     [lengthSize + untaggedSize + HeadLen]byte
	reported bool
	verify   bool
	crc      uint32
	trailer  [crcSize]byte

	crcChecked, crcBad uint64
}

// read takes the captured bytes of a segment that starts at f.next.
func (f *framer) read(s *segment, h Handler) {
	b := s.data
	for len(b) > 0 {
		var n int
		switch f.state {
		case hunting:
			n = f.hunt(b, int(s.end()-f.next))
		case expectHandshake:
			n = f.readHandshake(b, s, h)
		case framing:
			n = f.readFramed(b, s, h)
		}
		b = b[n:]
		f.next += uint32(n)
	}
	if f.state == hunting {
		h.Gap(f.side)
	}
}

func (f *framer) readHandshake(b []byte, s *segment, h Handler) int {
	if f.greeting == nil {
		f.fpdu.Origin, f.taken, f.size = Origin{s.Frame, s.Time, f.next}, 0, mpaSize
	}
	n := min(len(b), f.size-f.taken)
	f.greeting = append(f.greeting, b[:min(n, mpaSize+maxPrivate-len(f.greeting))]...)
	f.taken += n
	if f.taken == mpaSize {
		if ok, _ := StartsHandshake(f.greeting); !ok {
			h.Fault(f.side, Fault{Origin: f.fpdu.Origin, Kind: NotMPA})
			f.state = hunting
			return n
		}
		f.size += int(be.Uint16(f.greeting[mpaLength:]))
	}
	if f.taken == f.size {
		f.finishHandshake(h)
	}
	return n
}

func (f *framer) finishHandshake(h Handler) {
	f.handshake, f.greeting = parseHandshake(f.greeting, f.fpdu.Origin), nil
	f.state, f.trusted, f.guessed, f.markerBase = framing, true, false, f.handshake.End
	f.startFrame()
	if f.peer.state == framing && f.peer.next == f.peer.markerBase {
		f.peer.startFrame() // this side may be the one that asks for CRCs
	}
	h.Handshake(f.side, f.handshake)
}

func (f *framer) startFrame() {
	f.size, f.taken, f.want, f.reported = 0, 0, prefixSize, false
	f.crc, f.verify = 0, f.usesCRC()
}

func (f *framer) usesCRC() bool {
	mine, theirs := f.handshake, f.peer.handshake
	return mine != nil && (mine.CRC || theirs != nil && theirs.CRC)
}

// readFramed takes bytes up to the next boundary: that of a marker, or of a part of the FPDU.
func (f *framer) readFramed(b []byte, s *segment, h Handler) int {
	if f.markers {
		if f.inMarker(f.next) {
			return f.readMarker(b, h)
		}
		b = b[:min(len(b), f.untilMarker(f.next))]
	}
	if f.taken == 0 {
		f.fpdu.Origin = Origin{s.Frame, s.Time, f.next}
	}
	switch {
	case !f.reported:
		b = b[:copy(f.head[f.taken:f.want], b)]
		f.take(b)
		if f.taken == f.want {
			f.headRead(h)
		}
	case f.taken < f.size-crcSize:
		b = b[:min(len(b), f.size-crcSize-f.taken)]
		f.take(b)
	default:
		b = b[:copy(f.trailer[crcSize-(f.size-f.taken):], b)]
		if f.taken += len(b); f.taken == f.size {
			f.finishFrame(h)
		}
	}
	return len(b)
}

func (f *framer) take(b []byte) {
	f.taken += len(b)
	f.sum(b)
}

func (f *framer) sum(b []byte) {
	if f.verify {
		f.crc = crc32.Update(f.crc, castagnoli, b)
	}
}

// headRead is called each time that head holds what was wanted: first the
// prefix, then the DDP header, then the start of an untagged message.
func (f *framer) headRead(h Handler) {
	if f.taken == prefixSize {
		f.prefixRead(h)
		return
	}
	headerEnd := lengthSize + headerSize(f.head[2])
	if f.taken == headerEnd && f.head[2]&flagTagged == 0 && be.Uint32(f.head[headerEnd-4:]) == 0 {
		f.want = min(len(f.head), lengthSize+int(be.Uint16(f.head[:])))
	}
	if f.taken == f.want {
		f.report(h)
	}
}

func (f *framer) prefixRead(h Handler) {
	prefix := f.head[:prefixSize]
	if f.handshake != nil && f.fpdu.Seq == f.markerBase && !f.markersSeen && f.detectMarkers(prefix) {
		f.taken = 0
		return
	}
	if !conforms(prefix) {
		f.fault(headerFault(prefix), h)
		f.lose(h)
		return
	}
	f.trusted = f.trusted || f.chained
	f.size, f.want = frameSize(prefix), lengthSize+headerSize(prefix[2])
}

// report hands over the FPDU whose header is in head.
func (f *framer) report(h Handler) {
	head := f.head[lengthSize:f.taken]
	f.fpdu.parse(head)
	f.fpdu.Head = head[headerSize(head[0]):]
	f.fpdu.Length = uint32(int(be.Uint16(f.head[:])) - headerSize(head[0]))
	f.fpdu.End = f.fpdu.Seq + uint32(f.withMarkers(f.fpdu.Seq, f.size))
	f.reported = true
	// Now and then a payload looks like a tagged header. An untagged one has its queue number to check.
	if f.guessed && (f.fpdu.Tagged || !conforms(f.head[:f.taken])) {
		h.Gap(f.side)
		return
	}
	h.FPDU(f.side, &f.fpdu)
}

func (f *framer) finishFrame(h Handler) {
	if f.verify {
		f.crcChecked++
		if f.crc != binary.LittleEndian.Uint32(f.trailer[:]) && f.certain() {
			f.crcBad++
			f.fault(Fault{Kind: BadCRC}, h)
		}
	}
	f.nextFrame()
}

func (f *framer) nextFrame() {
	f.chained, f.guessed = true, false
	f.startFrame()
}

// certain reports whether it is known where each FPDU begins, and whether markers interrupt them.
func (f *framer) certain() bool {
	return f.trusted && f.handshake != nil && (f.markersSeen || f.peer.handshake != nil)
}

func (f *framer) fault(fault Fault, h Handler) {
	if fault.Origin = f.fpdu.Origin; f.certain() {
		h.Fault(f.side, fault)
	}
}
