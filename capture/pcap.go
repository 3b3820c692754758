package capture

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/prefetch"
)

const (
	pcapMicroseconds = 0xA1B2C3D4
	pcapNanoseconds  = 0xA1B23C4D
	pcapHeaderLen    = 24
	pcapRecordLen    = chainHeaderLen
)

// pcap reads the classic format (draft-ietf-opsawg-pcap).
type pcap struct {
	order order
	link  LinkType
	// A second has ticks ticks, each of tick nanoseconds.
	ticks, tick uint32
	last        clock
	// cut is the length at which packets are known to be cut off.
	cut uint32
}

type pcapRecord struct{ second, fraction, captured, length uint32 }

func pcapOrder(head []byte) (order, bool) {
	for _, o := range []order{{big: false}, {big: true}} {
		if magic := o.u32(head); magic == pcapMicroseconds || magic == pcapNanoseconds {
			return o, true
		}
	}
	return order{}, false
}

func isPcap(head []byte) bool {
	if len(head) < magicLen {
		return false
	}
	_, ok := pcapOrder(head)
	return ok
}

func newPcap(w *window) (*pcap, error) {
	head := w.peek(pcapHeaderLen)
	if len(head) < pcapHeaderLen {
		return nil, unreadable("the file is cut short in its pcap header")
	}
	o, _ := pcapOrder(head)
	if major := o.u16(head[4:]); major != 2 {
		return nil, unreadable(fmt.Sprintf("pcap version %d is unknown", major))
	}
	// The link type's upper half only announces an FCS.
	p := &pcap{order: o, link: LinkType(o.u32(head[20:])), ticks: 1e6, tick: 1e3, cut: o.u32(head[16:])}
	if o.u32(head) == pcapNanoseconds {
		p.ticks, p.tick = 1e9, 1
	}
	w.consume(pcapHeaderLen)
	return p, nil
}

func (p *pcap) record(b []byte) pcapRecord {
	b = b[:pcapRecordLen]
	o := p.order
	return pcapRecord{o.u32(b), o.u32(b[4:]), o.u32(b[8:]), o.u32(b[12:])}
}

func (p *pcap) wellFormed(r pcapRecord) bool {
	return r.captured > 0 && r.captured <= r.length && r.length <= maxPacket && r.fraction < p.ticks
}

// lengthsAgree holds for a whole packet, and for one cut where others were.
func (p *pcap) lengthsAgree(r pcapRecord) bool { return r.captured == r.length || r.captured == p.cut }

func (p *pcap) scan(s *scan) stop {
	data, at := s.data, 0
	for {
		if at = p.scanUsual(s, at); s.batch.full() {
			return stop{at: at}
		}
		if len(data)-at < pcapRecordLen {
			return stop{at: at, need: pcapRecordLen}
		}
		r := p.record(data[at:])
		odd := !p.wellFormed(r) || !p.lengthsAgree(r) || !p.last.expects(r.second)
		if odd {
			if st, ok := p.vouch(r, data[at:], s.final); !ok {
				st.at = at
				return st
			}
		}
		size := pcapRecordLen + int(r.captured)
		if len(data)-at < size {
			return stop{at: at, need: size}
		}
		f := s.emit(at+pcapRecordLen, at+size, int(min(r.length, maxLength)), p.link)
		f.Time = time.Unix(int64(r.second), int64(r.fraction)*int64(p.tick)).UTC()
		if p.link == LinkERF {
			p.applyERF(s, f, r)
		}
		if odd && r.captured < r.length {
			p.cut = r.captured
		}
		p.last = clock{r.second, true}
		at += size
	}
}

// scanUsual takes the records that need no judging, and returns where they end: little-endian,
// of the same second as the one before, and whole or cut like the others. It takes half of scan's instructions.
func (p *pcap) scanUsual(s *scan, at int) int {
	if p.order.big || p.link == LinkERF || !p.last.set {
		return at
	}
	data, frames := s.data[at:], s.batch.Frames
	n := len(frames)
	for frames = frames[:batchFrames]; n < len(frames) && len(data) >= pcapRecordLen; n++ {
		le := binary.LittleEndian
		r := pcapRecord{le.Uint32(data), le.Uint32(data[4:]), le.Uint32(data[8:]), le.Uint32(data[12:])}
		size := pcapRecordLen + int(r.captured)
		if r.second != p.last.second || !p.lengthsAgree(r) || !p.wellFormed(r) || size > len(data) {
			break
		}
		prefetch.Ahead(frames, n)
		s.number++
		f := &frames[n]
		f.Number, f.Length, f.Offset, f.Interface, f.Link = s.number, int(r.length), s.offset+int64(at+pcapRecordLen), 0, p.link
		f.Data, f.Time = data[pcapRecordLen:size:size], time.Unix(int64(r.second), int64(r.fraction*p.tick)).UTC()
		data, at = data[size:], at+size
	}
	s.batch.Frames = frames[:n]
	return at
}

// maxLength keeps a packet's claimed length within an int on every platform.
const maxLength = 1<<31 - 1

// vouch judges an odd record by what follows it. Real writers do produce empty
// packets, lengths below the captured length and jumps in time.
func (p *pcap) vouch(r pcapRecord, data []byte, final bool) (stop, bool) {
	if r.captured > maxPacket {
		return stop{corrupt: tooLarge("record", r.captured, maxPacket)}, false
	}
	if r == (pcapRecord{}) {
		return stop{corrupt: "zeros stand where a record should start"}, false
	}
	size := pcapRecordLen + int(r.captured)
	if len(data) < size+pcapRecordLen {
		ends := len(data) == size || p.wellFormed(r)
		return stop{need: size + pcapRecordLen}, final && ends
	}
	next := p.record(data[size:])
	return stop{corrupt: corruptHeader}, p.follows(r, next) && (p.last.expects(r.second) || !p.covers(data[1:size]))
}

// covers tells whether a supposed record holds the header that was expected
// next. If so, its length led to a good header only by chance.
func (p *pcap) covers(data []byte) bool {
	for ; p.last.second >= firstDate && len(data) >= pcapRecordLen; data = data[1:] {
		if r := p.record(data); p.last.expects(r.second) && p.wellFormed(r) {
			return true
		}
	}
	return false
}

// follows tells whether next is believable as the header after the odd record r.
func (p *pcap) follows(r, next pcapRecord) bool {
	switch {
	case next.captured > maxPacket:
		return false
	case next.second >= firstDate && near(next.second, r.second):
		return true
	case r.second < firstDate && p.last.second < firstDate && p.last.expects(r.second):
		return p.wellFormed(next)
	}
	return p.convincing(next) && (p.convincing(r) || p.last.expects(next.second) || p.last.expects(r.second))
}

// convincing holds for a header that a payload is unlikely to contain by chance.
func (p *pcap) convincing(r pcapRecord) bool {
	return p.wellFormed(r) && (r.second >= firstDate || p.lengthsAgree(r) && r.captured >= minPacket)
}

const corruptHeader = "a record header is corrupt"

func tooLarge(what string, size uint32, limit int) string {
	return fmt.Sprintf("a %s claims %d bytes, above the limit of %d MiB", what, size, limit>>20)
}

// applyERF takes the time and the loss count from the frame's ERF header.
func (p *pcap) applyERF(s *scan, f *Frame, r pcapRecord) {
	if len(f.Data) < erfHeaderLen {
		return
	}
	h := erfHeader(f.Data)
	h.countLoss(s)
	// ibdump derives the ERF time from the pcap time, in its host's byte order
	// and with a rounded factor that lets it step backwards at a new second.
	derived := uint64(r.second)<<32 + uint64(r.fraction)*uint64(p.tick)/1e3*4295
	if h.stamp() != 0 && h.stamp() != derived && p.order.u64(h) != derived {
		f.Time = h.time()
	}
}

func (p *pcap) sound(header []byte) (uint32, int, bool) {
	r := p.record(header)
	return r.second, pcapRecordLen + int(r.captured), p.convincing(r)
}

func (p *pcap) startsRecord(w *window) bool { return startsChain(w, p, p.last) }
