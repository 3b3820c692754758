package rc

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// assumedReadSpan is a run of PSNs that was put down to a READ while the MTU was unknown.
// Some may instead belong to requests that have yet to arrive.
type assumedReadSpan struct {
	read   record.Sample
	end    ib.PSN
	filled uint64 // by PSN modulo 64
}

// maxAssumedSpans covers the READs that can be open before the first response reveals the MTU.
const maxAssumedSpans = 16

// assumeReadUpTo notes that the latest READ is taken to reach up to end.
func (m *oneSided) assumeReadUpTo(end ib.PSN) {
	if len(m.assumedSpans) == maxAssumedSpans {
		m.assumedSpans = slices.Delete(m.assumedSpans, 0, 1)
	}
	m.assumedSpans = append(m.assumedSpans, assumedReadSpan{read: m.lastRead, end: end})
}

// shortensRead reports whether a request is the first to show that a READ took fewer PSNs than it seemed to.
func (f *flow) shortensRead(s *record.Sample) bool {
	if f.oneSided == nil {
		return false
	}
	for i := range f.oneSided.assumedSpans {
		l, bit := &f.oneSided.assumedSpans[i], uint64(1)<<(s.PSN%64)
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
func asksForRest(s, read *record.Sample) bool {
	return s.IsRead() && s.Length < read.Length && s.Address+uint64(s.Length) == read.Address+uint64(read.Length)
}
