package iwarp

import "slices"

// The limits on segments that wait behind a gap. At either, the gap is given up.
const (
	// MaxHeld is for one direction: a round trip of 300 µs at 100 Gb/s.
	MaxHeld = 4 << 20
	// MaxPooled is for all conversations that share a pool.
	MaxPooled = 16 << 20

	chunkSize = 2048 // holds an ordinary segment whole
)

// Pool recycles the memory of waiting segments. The zero value is ready for
// use, by one goroutine.
type Pool struct {
	free []*[chunkSize]byte
	lent int
	// Overflows counts the gaps that were given up at a limit.
	Overflows uint64
}

func (p *Pool) get() *[chunkSize]byte {
	p.lent++
	if n := len(p.free); n > 0 {
		chunk := p.free[n-1]
		p.free = p.free[:n-1]
		return chunk
	}
	return new([chunkSize]byte)
}

func (p *Pool) put(chunk *[chunkSize]byte) {
	p.lent--
	p.free = append(p.free, chunk)
}

// segment is a run of stream bytes, of which data were captured.
type segment struct {
	Origin
	data   []byte
	length uint32
}

func (s *segment) end() uint32 { return s.Seq + s.length }

func (s *segment) advance(n uint32) {
	s.data = s.data[min(int(n), len(s.data)):]
	s.Seq += n
	s.length -= n
}

type heldSegment struct {
	segment
	chunk *[chunkSize]byte
}

// direction puts one side's segments in order for its framer.
type direction struct {
	framer
	pool   *Pool
	held   []heldSegment // by sequence number
	acked  uint32
	sent   uint32 // how far acknowledgements and empty segments show the stream to reach
	hasAck bool
	opened bool
}

func (d *direction) open(seq uint32, first state) {
	if !d.opened {
		d.opened, d.next, d.sent, d.state = true, seq, seq, first
	}
}

func (d *direction) learnOf(seq uint32) {
	if Before(d.sent, seq) {
		d.sent = seq
	}
}

func (d *direction) add(s segment, h Handler) {
	d.open(s.Seq, hunting)
	d.learnOf(s.Seq)
	for Before(d.next, s.Seq) && !d.hasRoom(len(s.data)) {
		d.pool.Overflows++
		if len(d.held) == 0 || Before(s.Seq, d.held[0].Seq) {
			d.skip(s.Seq-d.next, h)
		} else {
			d.abandonGap(h)
		}
	}
	if Before(d.next, s.Seq) {
		d.hold(s)
	} else {
		d.deliver(s, h)
	}
	if len(d.held) > 0 {
		d.drain(h)
		d.skipAcknowledged(h)
	}
}

func (d *direction) acknowledge(ack uint32, h Handler) {
	d.open(ack, hunting) // so that data missed from here on shows as a gap
	if !d.hasAck || Before(d.acked, ack) {
		d.acked, d.hasAck = ack, true
		d.learnOf(ack)
		d.skipAcknowledged(h)
	}
}

// skipAcknowledged passes over gaps that the receiver does not have: the
// sniffer missed those bytes, and nobody will send them again. It waits for
// later data, since a capture may show an acknowledgement ahead of its segment.
func (d *direction) skipAcknowledged(h Handler) {
	for d.hasAck && len(d.held) > 0 && !Before(d.acked, d.held[0].Seq) {
		d.abandonGap(h)
	}
}

func (d *direction) abandonGap(h Handler) {
	d.skip(d.held[0].Seq-d.next, h)
	d.drain(h)
}

func (d *direction) hasRoom(size int) bool {
	chunks := size/chunkSize + 1
	return len(d.held)+chunks <= MaxHeld/chunkSize && d.pool.lent+chunks <= MaxPooled/chunkSize
}

func (d *direction) hold(s segment) {
	for s.length > 0 {
		part := heldSegment{segment: s, chunk: d.pool.get()}
		part.data = part.chunk[:copy(part.chunk[:], s.data)]
		if len(s.data) > chunkSize {
			part.length = chunkSize
		}
		at := len(d.held)
		for at > 0 && Before(s.Seq, d.held[at-1].Seq) {
			at--
		}
		if at > 0 && !Before(d.held[at-1].end(), part.end()) {
			d.pool.put(part.chunk) // a copy of what is waiting already
		} else {
			d.held = slices.Insert(d.held, at, part)
		}
		s.advance(part.length)
	}
}

func (d *direction) drain(h Handler) {
	n := 0
	for ; n < len(d.held) && !Before(d.next, d.held[n].Seq); n++ {
		d.deliver(d.held[n].segment, h)
		d.pool.put(d.held[n].chunk)
	}
	d.held = slices.Delete(d.held, 0, n)
	if len(d.held) == 0 && cap(d.held) > 64 {
		d.held = nil // or many streams would each keep their longest queue
	}
}

// deliver hands the framer what is new in a segment that leaves no gap.
func (d *direction) deliver(s segment, h Handler) {
	old := d.next - s.Seq
	if old >= s.length {
		return
	}
	s.advance(old)
	d.read(&s, h)
	if cut := s.length - uint32(len(s.data)); cut > 0 {
		d.skip(cut, h)
	}
}
