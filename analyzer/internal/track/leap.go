package track

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// leap is a run of PSNs that was put down to a READ while the MTU was unknown.
// Some may instead belong to requests that have yet to arrive.
type leap struct {
	read   Sample
	end    ib.PSN
	filled uint64 // by PSN modulo 64
}

// maxLeaps covers the READs that can be open before the first response reveals the MTU.
const maxLeaps = 16

// leapTo notes that the latest READ is taken to reach up to end.
func (m *memory) leapTo(end ib.PSN) {
	if len(m.leaps) == maxLeaps {
		m.leaps = slices.Delete(m.leaps, 0, 1)
	}
	m.leaps = append(m.leaps, leap{read: m.lastRead, end: end})
}

// fillLeap reports whether a request is the first to show that a READ took fewer PSNs than it seemed to.
func (f *flow) fillLeap(s *Sample) bool {
	if f.memory == nil {
		return false
	}
	for i := range f.memory.leaps {
		l, bit := &f.memory.leaps[i], uint64(1)<<(s.PSN%64)
		if s.PSN.Sub(l.read.PSN) < f.span(&l.read) || !s.PSN.Before(l.end) {
			continue
		}
		fresh := l.filled&bit == 0 && !asksForRest(s, &l.read)
		l.filled |= bit
		return fresh
	}
	return false
}

// asksForRest reports whether s repeats the last part of a READ.
func asksForRest(s, read *Sample) bool {
	return s.IsRead() && s.Length < read.Length && s.Address+uint64(s.Length) == read.Address+uint64(read.Length)
}
