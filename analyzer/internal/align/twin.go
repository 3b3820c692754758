package align

import (
	"cmp"
	"slices"
)

// Twin returns the frame in which the leg's other end holds the very same packet, and no
// other attempt to deliver it. There is none if it did not arrive, or is outside the sample.
func (l *Leg) Twin(f Frame) (Frame, bool) {
	if j := l.Journey(f); j.Fate == Arrived {
		return j.Far, true
	}
	index, ok := l.far.find(slices.Index(l.files[1], f.File), f.Number)
	if !ok {
		return Frame{}, false
	}
	sent, like := l.sent.entries, entryOf(l.far.records[index].print, 0)
	first, _ := slices.BinarySearch(sent, like)
	for _, e := range sent[first : first+runLength(sent[first:], like)] {
		if o, ok := l.outcomeOf(e.index()); ok && o.fate == Arrived && int(o.far) == index {
			return l.journey(o).Near, true
		}
	}
	return Frame{}, false
}

// outcomeOf returns the fate of one of Near's records, if it belongs to the leg.
func (l *Leg) outcomeOf(index int) (outcome, bool) {
	i, ok := slices.BinarySearchFunc(l.outcomes, int32(index), func(o outcome, index int32) int { return cmp.Compare(o.near, index) })
	if !ok {
		return outcome{}, false
	}
	return l.outcomes[i], true
}
