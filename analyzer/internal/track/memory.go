package track

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"

// KeyUse is the history of one R_Key on one connection.
type KeyUse struct {
	Key uint32
	// Uses counts the accepted requests, Verbs says of which kinds, and Last is the latest.
	Uses  int
	Verbs [verbs]bool
	Last  Sample
	// Low and High bound the addresses that were accepted; High is one past the end.
	Low, High uint64
	// Invalidated is the SEND that invalidated the key, if one did.
	Invalidated Sample
}

// memory is what a flow's one-sided requests leave behind. Flows that only SEND have none.
type memory struct {
	// keys holds the latest few: enough for an application's long-lived regions,
	// while storage protocols use a key once and are beyond any table.
	keys      [4]KeyUse
	nextKey   uint8
	forgotten bool
	// start is the first packet of the WRITE being acknowledged.
	start    Sample
	lastRead Sample
	leaps    []leap
	// wanted and got count READ response packets.
	wanted, got uint64
	// skipped is the latest response that came after a gap in the responses.
	skipped      Sample
	firstSkipped record.Moment
}

func (f *flow) remembers() *memory {
	if f.memory == nil {
		f.memory = new(memory)
	}
	return f.memory
}

func (m *memory) key(key uint32) *KeyUse {
	for i := range m.keys {
		if k := &m.keys[i]; k.Key == key && k.used() {
			return k
		}
	}
	k := &m.keys[m.nextKey]
	m.nextKey = (m.nextKey + 1) % uint8(len(m.keys))
	m.forgotten = m.forgotten || k.used()
	*k = KeyUse{Key: key}
	return k
}

func (k *KeyUse) used() bool { return k.Uses > 0 || k.Invalidated.Seen() }

// accept notes that the responder took a request with an R_Key. One of length 0 proves nothing, as it is not checked.
func (m *memory) accept(s *Sample, verb Verb) {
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
func (m *memory) describe(r *Refusal) {
	r.KeysForgotten = m.forgotten
	for _, k := range m.keys {
		switch {
		case k.Key == r.Start.Key && k.used():
			r.Key = k
		case k.Uses > 0 && k.Last.Time >= r.OtherKey.Last.Time:
			r.OtherKey = k
		}
	}
}
