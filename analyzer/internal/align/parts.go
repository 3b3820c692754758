package align

import (
	"cmp"
	"math"
	"slices"
)

// inSequence makes one sketch of consecutive parts. A step of the clock in one moves all that follow.
func inSequence(parts []*Sketch) *Sketch {
	if len(parts) == 1 {
		return parts[0]
	}
	shifts := make([]int64, len(parts))
	for i, part := range parts[:len(parts)-1] {
		shifts[i+1] = shifts[i] + int64(part.Stepped)
	}
	return merge(parts, shifts)
}

// merge makes one sketch of several, the times of each moved by its shift.
func merge(parts []*Sketch, shifts []int64) *Sketch {
	whole := &Sketch{first: math.MaxInt64, last: math.MinInt64, tick: math.MaxInt64}
	size := 0
	for _, part := range parts {
		size += len(part.records)
	}
	whole.records = make([]record, 0, size)
	index := map[uint64]int{}
	for k, part := range parts {
		for i := range part.directions {
			d := &part.directions[i]
			at, known := index[d.key]
			if !known {
				at, index[d.key] = len(whole.directions), len(whole.directions)
				whole.directions = append(whole.directions, direction{key: d.key, src: d.src, dst: d.dst})
			}
			whole.directions[at].absorb(d, len(whole.records))
		}
		whole.absorb(part, shifts[k])
	}
	whole.sortDirections()
	for i := range whole.directions {
		// A file may end between a packet and its mirror's copy.
		d := &whole.directions[i]
		d.entries = slices.CompactFunc(d.entries, func(a, b entry) bool {
			return whole.soonRepeats(min(a, b), max(a, b)) && whole.partOf(a.index()) != whole.partOf(b.index())
		})
	}
	return whole
}

// absorb adds all of a part but its directions.
func (s *Sketch) absorb(part *Sketch, shift int64) {
	base := len(s.records)
	s.records = append(s.records, part.records...)
	for i := range s.records[base:] {
		s.records[base+i].time += shift
	}
	for _, end := range part.partEnds[:max(len(part.partEnds)-1, 0)] {
		s.partEnds = append(s.partEnds, base+end)
	}
	s.partEnds = append(s.partEnds, len(s.records))
	if part.packets > 0 {
		s.first, s.last = min(s.first, part.first+shift), max(s.last, part.last+shift)
	}
	s.packets += part.packets
	s.overflow += part.overflow
	s.Stepped += part.Stepped
	for _, step := range part.Steps {
		s.Steps = append(s.Steps, step+shift)
	}
	slices.Sort(s.Steps)
	s.tick = min(s.tick, part.tick)
	s.digest = mix(s.digest, part.digest)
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
