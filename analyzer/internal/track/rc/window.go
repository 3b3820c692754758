package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// window is a ring of a flow's unacknowledged requests, in PSN order.
type window struct {
	ring        []record.Sample // its length is a power of two
	head, count int32
	// newest is the time of the latest request that was pushed.
	newest int64
	// first is the ring until two requests are open at once, which saves most flows a cache miss.
	first [1]record.Sample
}

// freeWindow is the size that each flow has without drawing on the shared budget.
const freeWindow = 4

func (w *window) at(i int32) *record.Sample { return &w.ring[(w.head+i)&int32(len(w.ring)-1)] }

// full reports whether the window has no room, after growing it if the limits allow.
func (w *window) full(budget *int) bool {
	size := len(w.ring)
	switch {
	case int(w.count) < size:
		return false
	case size == 0:
		w.ring = w.first[:]
		return false
	case size >= MaxWindow, size >= freeWindow && *budget < size:
		return true
	case size >= freeWindow:
		*budget -= size
	}
	grown := make([]record.Sample, 2*size)
	for i := range w.count {
		grown[i] = *w.at(i)
	}
	w.ring, w.head = grown, 0
	return false
}

func (w *window) push(s *record.Sample) {
	*w.at(w.count) = *s
	w.count, w.newest = w.count+1, s.Time
}

func (w *window) pop() {
	w.count--
	w.head = (w.head + 1) & int32(len(w.ring)-1)
	if w.count == 0 {
		w.head = 0 // the next request reuses the same cache line
	}
}

// find returns the index of the last request at or before psn, or -1.
func (w *window) find(psn ib.PSN) int32 {
	low, high := int32(0), w.count
	for low < high {
		if mid := (low + high) / 2; psn.Before(w.at(mid).PSN) {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return low - 1
}

// covering returns the request that took psn, or nil.
func (w *window) covering(psn ib.PSN) *record.Sample {
	if i := w.find(psn); i >= 0 && (w.at(i).PSN == psn || w.at(i).IsRead()) {
		return w.at(i)
	}
	return nil
}

// messagesFrom counts the messages that end at psn or later.
func (w *window) messagesFrom(psn ib.PSN) (n uint64) {
	for i := w.count - 1; i >= 0 && !w.at(i).PSN.Before(psn); i-- {
		if w.at(i).Traits().Ends {
			n++
		}
	}
	return n
}

// former returns the request with that PSN if it has left the window and its slot is still intact.
func (w *window) former(psn ib.PSN) *record.Sample {
	const reach = 64
	for i := range w.ring[:min(len(w.ring), reach)] {
		if s := &w.ring[i]; s.PSN == psn && s.Seen() {
			return s
		}
	}
	return nil
}

// drawn returns how much of the shared budget the window has taken.
func (w *window) drawn() int { return max(0, len(w.ring)-freeWindow) }

// absences marks which of a flow's latest PSNs have never been seen.
type absences [absenceSpan / 64]uint64

// absenceSpan is how far behind a packet may arrive and still be known as a first sighting.
const absenceSpan = 1 << 12

func (a *absences) has(psn ib.PSN) bool { return a[psn%absenceSpan/64]&(1<<(psn%64)) != 0 }

// set marks the n PSNs that start at from.
func (a *absences) set(from ib.PSN, n int, absent bool) {
	for i := max(0, n-absenceSpan); i < n; i++ {
		psn := from.Add(i)
		if word := &a[psn%absenceSpan/64]; absent {
			*word |= 1 << (psn % 64)
		} else {
			*word &^= 1 << (psn % 64)
		}
	}
}

// within reports whether psn is one of the n PSNs that begin at from.
func within(psn, from ib.PSN, n int) bool {
	ahead := psn.Sub(from)
	return ahead >= 0 && ahead < n
}
