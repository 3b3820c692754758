package align

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// mirrorWindow is how soon an identical packet is taken for a mirror's copy.
// No timeout resends that quickly.
const mirrorWindow = int64(100 * time.Microsecond)

// Sketch is what is remembered of a file, or of the parts of a rotated capture.
type Sketch struct {
	// Alone keeps the file from being taken for a rotated part. It is for the caller to set.
	Alone bool

	// overflow counts the packets left out because of MaxDirections.
	overflow    uint64
	packets     uint64
	first, last int64
	longestGap  int64
	// nanoseconds is set if any time is finer than a microsecond.
	nanoseconds bool
	// digest hashes every packet, in order, without its time.
	digest uint64
	// unanswered is how many more ARP and neighbour requests there are than replies.
	unanswered int
	macs       []packet.MAC

	records    []record    // in order of arrival
	directions []direction // in order of key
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
	s.nanoseconds = s.nanoseconds || p.Time%int64(time.Microsecond) != 0
	if p.Has(packet.HasMACs) {
		s.addMAC(p.SrcMAC)
		s.addMAC(p.DstMAC)
	}
}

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
	for i := range s.directions {
		d := &s.directions[i]
		slices.Sort(d.entries)
		d.entries = s.withoutMirrored(d.entries)
	}
	slices.SortFunc(s.directions, func(a, b direction) int { return cmp.Compare(a.key, b.key) })
}

func (s *Sketch) withoutMirrored(entries []entry) []entry {
	kept := entries[:0]
	for _, e := range entries {
		if n := len(kept); n == 0 || kept[n-1].print() != e.print() || s.at(e).time-s.at(kept[n-1]).time > mirrorWindow {
			kept = append(kept, e)
		}
	}
	return kept
}

func (s *Sketch) at(e entry) *record { return &s.records[e.index()] }

// noDirection stands for a direction of which a capture saw nothing.
var noDirection direction

func (s *Sketch) direction(key uint64) *direction {
	i, found := slices.BinarySearchFunc(s.directions, key, func(d direction, key uint64) int { return cmp.Compare(d.key, key) })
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

// join makes one sketch of consecutive parts.
func join(parts []*Sketch) *Sketch {
	if len(parts) == 1 {
		return parts[0]
	}
	whole := &Sketch{first: math.MaxInt64, last: math.MinInt64}
	size := 0
	for _, part := range parts {
		size += len(part.records)
	}
	whole.records = make([]record, 0, size)
	directions := map[uint64]*direction{}
	for _, part := range parts {
		for i := range part.directions {
			d := &part.directions[i]
			if directions[d.key] == nil {
				directions[d.key] = &direction{key: d.key, src: d.src, dst: d.dst}
			}
			directions[d.key].absorb(d, len(whole.records))
		}
		whole.records = append(whole.records, part.records...)
		whole.partEnds = append(whole.partEnds, len(whole.records))
		whole.packets += part.packets
		whole.overflow += part.overflow
		whole.first, whole.last = min(whole.first, part.first), max(whole.last, part.last)
		whole.nanoseconds = whole.nanoseconds || part.nanoseconds
		whole.digest = mix(whole.digest, part.digest)
	}
	for _, d := range directions {
		slices.Sort(d.entries)
		d.entries = whole.withoutMirrored(d.entries)
		whole.directions = append(whole.directions, *d)
	}
	slices.SortFunc(whole.directions, func(a, b direction) int { return cmp.Compare(a.key, b.key) })
	return whole
}

// absorb adds a part's direction, whose records now start at base.
func (d *direction) absorb(part *direction, base int) {
	d.packets += part.packets
	d.rdma += part.rdma
	d.connected += part.connected
	d.tcp += part.tcp
	d.cut += part.cut
	d.outgoing += part.outgoing
	d.level = max(d.level, part.level)
	for _, e := range part.entries {
		d.entries = append(d.entries, e+entry(base))
	}
}

// find returns the index of the record of a frame in one of the joined parts.
func (s *Sketch) find(part int, frame uint64) (int, bool) {
	if part < 0 {
		return 0, false
	}
	start, end := 0, len(s.records)
	if s.partEnds != nil {
		end = s.partEnds[part]
		if part > 0 {
			start = s.partEnds[part-1]
		}
	}
	i, found := slices.BinarySearchFunc(s.records[start:end], frame, func(r record, frame uint64) int { return cmp.Compare(r.frame, frame) })
	return start + i, found
}

// partOf returns which of the joined parts a record is from.
func (s *Sketch) partOf(index int) int {
	part, _ := slices.BinarySearch(s.partEnds, index+1)
	return part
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
