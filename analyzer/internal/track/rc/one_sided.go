package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// oneSided is what a flow's one-sided requests leave behind. Flows that only SEND have none.
type oneSided struct {
	// keys holds the latest few: enough for an application's long-lived regions,
	// while storage protocols use a key once and are beyond any table.
	keys      [4]record.KeyUse
	nextKey   uint8
	forgotten bool
	// start is the first packet of the WRITE being acknowledged.
	start        record.Sample
	write        openWrite
	lastRead     record.Sample
	assumedSpans []assumedReadSpan
	// wanted and got count READ response packets.
	wanted, got uint64
	// firstUnrequested is the PSN at which the flow's unrequested bytes begin.
	firstUnrequested ib.PSN
	// unseenData is the bytes missing between this flow's responses to READs that were not seen either.
	unseenData uint64
	// skipped is the latest response that came after a gap in the responses.
	skipped      record.Sample
	firstSkipped record.Moment
}

func (f *flow) oneSidedOf() *oneSided {
	if f.oneSided == nil {
		f.oneSided = new(oneSided)
	}
	return f.oneSided
}

func (m *oneSided) key(key uint32) *record.KeyUse {
	for i := range m.keys {
		if k := &m.keys[i]; k.Key == key && used(k) {
			return k
		}
	}
	k := &m.keys[m.nextKey]
	m.nextKey = (m.nextKey + 1) % uint8(len(m.keys))
	m.forgotten = m.forgotten || used(k)
	*k = record.KeyUse{Key: key}
	return k
}

func used(k *record.KeyUse) bool { return k.Uses > 0 || k.Invalidated.Seen() }

// accept notes that the responder took a request with an R_Key. One of length 0 proves nothing, as it is not checked.
func (m *oneSided) accept(s *record.Sample, verb record.Verb) {
	m.start = *s
	if s.Length == 0 {
		return
	}
	k := m.key(s.Key)
	if k.Uses == 0 || s.Address < k.Low {
		k.Low = s.Address
	}
	k.High = max(k.High, s.Address+uint64(s.Length))
	k.Uses++
	k.Verbs[verb], k.Last, k.Invalidated.Frame = true, *s, 0
}

// describe adds the history of the refused request's key.
func (m *oneSided) describe(r *record.FatalNAK) {
	r.KeysForgotten = m.forgotten
	for _, k := range m.keys {
		switch {
		case k.Key == r.Start.Key && used(&k):
			r.Key = k
		case k.Uses > 0 && k.Last.Time >= r.OtherKey.Last.Time:
			r.OtherKey = k
		}
	}
}
