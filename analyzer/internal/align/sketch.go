package align

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Sketch is what is remembered of a file, or of the parts of a rotated capture.
type Sketch struct {
	// Alone keeps the file from being taken for a rotated part. It is for the caller to set.
	Alone bool
	// Stepped is how far the file's clock went back in all, which its packets' times were
	// corrected by, and Steps are the times at which it did. The caller sets them.
	Stepped time.Duration
	Steps   []int64

	// overflow counts the packets left out because of MaxDirections.
	overflow    uint64
	packets     uint64
	first, last int64
	longestGap  int64
	// tick is the largest power of ten, up to a second, of which the times are multiples.
	tick int64
	// connected is set if any direction holds more RDMA than datagrams.
	connected bool
	// digest hashes every packet, in order, without its time.
	digest uint64
	// unanswered is how many more ARP and neighbour requests there are than replies.
	unanswered int
	macs       []packet.MAC

	records    []record    // in order of arrival
	directions []direction // in order of key
	keys       []uint64    // of the directions, apart so that a search stays in the cache
	edges      edges
	// partEnds says where each file's records end, if several were joined.
	partEnds []int
}

// entry is the top of a record's print above its index, so that plain sorting
// brings equal prints together in order of arrival.
type entry uint64

const indexBits = 24

func entryOf(hash uint64, index int) entry { return entry(hash>>indexBits<<indexBits) | entry(index) }
func (e entry) print() uint64              { return uint64(e) >> indexBits }
func (e entry) index() int                 { return int(e & (1<<indexBits - 1)) }

func (s *Sketch) notice(p *packet.Packet) {
	if s.packets > 0 {
		s.longestGap = max(s.longestGap, p.Time-s.last)
	}
	s.packets++
	s.first, s.last = min(s.first, p.Time), max(s.last, p.Time)
	if s.packets > edgePackets {
		return
	}
	for p.Time%s.tick != 0 {
		s.tick /= 10
	}
	if p.Has(packet.HasMACs) {
		s.addMAC(p.SrcMAC)
		s.addMAC(p.DstMAC)
	}
}

// nanoseconds reports whether any time is finer than a microsecond.
func (s *Sketch) nanoseconds() bool { return s.tick < int64(time.Microsecond) }

func (s *Sketch) addMAC(mac packet.MAC) {
	const multicast = 1
	if mac[0]&multicast == 0 && len(s.macs) < maxMACs && !slices.Contains(s.macs, mac) {
		s.macs = append(s.macs, mac)
	}
}

func (s *Sketch) countNeighbor(n packet.Neighbor) {
	if n.Reply {
		s.unanswered--
	} else {
		s.unanswered++
	}
}

// seal indexes the records. After it, record.direction means nothing.
func (s *Sketch) seal() {
	entries := make([]entry, len(s.records))
	for i := range s.directions {
		d := &s.directions[i]
		d.entries, entries = entries[:0:d.kept], entries[d.kept:]
	}
	for i := range s.records {
		d := &s.directions[s.records[i].direction]
		d.entries = append(d.entries, entryOf(s.records[i].print, i))
	}
	s.sortDirections()
	for i := range s.directions {
		s.dropMirrored(&s.directions[i])
	}
}

func (s *Sketch) sortDirections() {
	slices.SortFunc(s.directions, func(a, b direction) int { return cmp.Compare(a.key, b.key) })
	s.keys = make([]uint64, len(s.directions))
	for i := range s.directions {
		d := &s.directions[i]
		s.keys[i] = d.key
		slices.Sort(d.entries)
		s.connected = s.connected || d.connected > 0
	}
}

func (s *Sketch) at(e entry) *record { return &s.records[e.index()] }

// noDirection stands for a direction of which a capture saw nothing.
var noDirection direction

func (s *Sketch) direction(key uint64) *direction {
	i, found := slices.BinarySearch(s.keys, key)
	if !found {
		return &noDirection
	}
	return &s.directions[i]
}

func (d *direction) reverseKey() uint64 { return keyOf(d.dst, d.src) }

// hasTraffic reports whether the direction carried RDMA, or TCP that might be.
func (d *direction) hasTraffic() bool { return d.rdma+d.tcp+d.cut > 0 }

func (s *Sketch) hasTraffic() bool {
	return slices.ContainsFunc(s.directions, func(d direction) bool { return d.hasTraffic() })
}

// home returns the one host that takes part in all the capture's RDMA, or the
// zero address. A capture of two hosts alone does not say which is its own.
func (s *Sketch) home() packet.Addr {
	var hosts []packet.Addr
	for i := range s.directions {
		switch d := &s.directions[i]; {
		case d.rdma == 0:
		case hosts == nil:
			hosts = []packet.Addr{d.src, d.dst}
		default:
			hosts = slices.DeleteFunc(hosts, func(h packet.Addr) bool { return h != d.src && h != d.dst })
		}
	}
	if len(hosts) != 1 {
		return packet.Addr{}
	}
	return hosts[0]
}

// eachPrint calls visit with the copies that two captures hold of each packet
// of one direction. Either may be empty. It skips what only one would have sampled.
func eachPrint(a, b *Sketch, da, db *direction, visit func(inA, inB []entry)) {
	level := max(da.level, db.level)
	for as, bs := da.entries, db.entries; len(as)+len(bs) > 0; {
		var next entry
		var depth uint8
		if len(bs) == 0 || len(as) > 0 && as[0].print() <= bs[0].print() {
			next, depth = as[0], a.at(as[0]).depth
		} else {
			next, depth = bs[0], b.at(bs[0]).depth
		}
		na, nb := runLength(as, next), runLength(bs, next)
		if depth >= level {
			visit(as[:na], bs[:nb])
		}
		as, bs = as[na:], bs[nb:]
	}
}

func runLength(entries []entry, like entry) int {
	n := 0
	for n < len(entries) && entries[n].print() == like.print() {
		n++
	}
	return n
}
