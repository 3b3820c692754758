package capture

import (
	"fmt"
	"iter"
	"math"
	"math/bits"
	"time"
)

const (
	interfaceLen  = 8
	statisticsLen = 12
)

// Option codes, each of one type of block.
const (
	optionEnd            = 0
	packetDropCount      = 4
	statisticsDrops      = 5
	statisticsOSDrops    = 7
	interfaceResolution  = 9
	interfaceClockOffset = 14
)

// lastSecond, in the year 2262, is the last whose nanoseconds fit an int64.
const lastSecond = math.MaxInt64/1_000_000_000 - 1

// iface is what a pcapng section says of one interface.
type iface struct {
	link    LinkType
	snapLen uint32
	// ticks is the clock's rate, or 0 if the description could not be used.
	ticks  uint64
	offset int64 // in seconds
	// A writer may count the same drops in packets and in statistics.
	packetDrops, statedDrops uint64
}

// time converts a timestamp, unless it is outside the years 1970 to 2262.
func (in *iface) time(stamp uint64) (time.Time, bool) {
	var seconds, nanoseconds uint64
	// Dividing by a constant is several times faster.
	switch in.ticks {
	case 1e9:
		seconds, nanoseconds = stamp/1e9, stamp%1e9
	case 1e6:
		seconds, nanoseconds = stamp/1e6, stamp%1e6*1e3
	default:
		seconds = stamp / in.ticks
		high, low := bits.Mul64(stamp%in.ticks, 1e9)
		nanoseconds, _ = bits.Div64(high, low, in.ticks)
	}
	seconds += uint64(in.offset)
	return time.Unix(int64(seconds), int64(nanoseconds)).UTC(), seconds <= lastSecond
}

func (in *iface) setDrops(s *scan, inPackets, stated uint64) {
	before := max(in.packetDrops, in.statedDrops)
	in.packetDrops, in.statedDrops = inPackets, stated
	s.ledger.dropped.Add(max(inPackets, stated) - before)
}

func (p *pcapng) lookUp(id uint32) *iface {
	if id >= uint32(len(p.interfaces)) || p.interfaces[id].ticks == 0 {
		return nil
	}
	return &p.interfaces[id]
}

func (p *pcapng) addInterface(body []byte) (fault string) {
	if len(p.interfaces) == maxInterfaces {
		return fmt.Sprintf("a section describes more interfaces than the limit of %d", maxInterfaces)
	}
	// An unusable description still takes its place, or later ones would shift.
	in := p.parseInterface(body)
	p.interfaces = append(p.interfaces, in)
	if in.ticks == 0 {
		return "an interface description is corrupt"
	}
	return ""
}

func (p *pcapng) parseInterface(body []byte) iface {
	if len(body) < interfaceLen {
		return iface{}
	}
	in := iface{link: LinkType(p.order.u16(body)), snapLen: p.order.u32(body[4:]), ticks: 1e6}
	for code, value := range p.options(body[interfaceLen:]) {
		switch {
		case code == interfaceResolution && len(value) == 1:
			in.ticks = ticksPerSecond(value[0])
		case code == interfaceClockOffset && len(value) == 8:
			in.offset = int64(p.order.u64(value))
		}
	}
	return in
}

// ticksPerSecond decodes a power of ten, or with the top bit a power of two.
// It returns 0 for one that does not fit 64 bits.
func ticksPerSecond(resolution byte) uint64 {
	const binaryBase, maxDecimalExponent = 0x80, 19
	if resolution&binaryBase != 0 {
		return 1 << (resolution &^ binaryBase)
	}
	if resolution > maxDecimalExponent {
		return 0
	}
	ticks := uint64(1)
	for range resolution {
		ticks *= 10
	}
	return ticks
}

// statistics takes in totals since the start of the capture.
func (p *pcapng) statistics(s *scan, body []byte) {
	if len(body) < statisticsLen {
		return
	}
	in := p.lookUp(p.order.u32(body))
	if in == nil {
		return
	}
	var drops uint64
	for code, value := range p.options(body[statisticsLen:]) {
		if code == statisticsDrops || code == statisticsOSDrops {
			drops += p.counter(value)
		}
	}
	in.setDrops(s, in.packetDrops, max(drops, in.statedDrops))
}

func (p *pcapng) packetOptions(s *scan, in *iface, options []byte) {
	for code, value := range p.options(options) {
		if code == packetDropCount {
			in.setDrops(s, in.packetDrops+p.counter(value), in.statedDrops)
		}
	}
}

// counter reads a count, which is all ones where the writer did not know it.
func (p *pcapng) counter(value []byte) uint64 {
	if len(value) != 8 || p.order.u64(value) == math.MaxUint64 {
		return 0
	}
	return p.order.u64(value)
}

// options yields each option's code and value, up to the first that does not fit.
func (p *pcapng) options(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(b) >= 4 {
			code, n := p.order.u16(b), int(p.order.u16(b[2:]))
			if code == optionEnd || 4+padded(n) > len(b) || !yield(code, b[4:4+n]) {
				return
			}
			b = b[4+padded(n):]
		}
	}
}
