package rc

import (
	"maps"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/collective"
)

type hostPair struct {
	record.Traffic
	key  record.HostPair
	back *hostPair
	open int // flows
	// lastNAK is the latest NAK for a request that was sent this way.
	lastNAK record.Moment
	// uncertain holds the flows whose answers may yet turn out to be others.
	uncertain []candidate
	busy      collective.Pair
}

// pairOf returns a pair of hosts, making it and its reverse if need be.
func (t *Tracker) pairOf(key record.HostPair) *hostPair {
	// A handshake asks for the same two again and again.
	if last := t.lastPair; last != nil && key.Tunnel == last.key.Tunnel {
		switch {
		case key.Src == last.key.Src && key.Dst == last.key.Dst:
			return last
		case key.Src == last.key.Dst && key.Dst == last.key.Src:
			return last.back
		}
	}
	if t.lastPair = t.pairs[key]; t.lastPair == nil {
		t.lastPair = t.newPair(key)
	}
	return t.lastPair
}

func (t *Tracker) newPair(key record.HostPair) *hostPair {
	r := &hostPair{key: key}
	if r.back = r; key.Src != key.Dst {
		r.back = &hostPair{key: key.Reverse(), back: r}
	}
	if len(t.pairs) >= MaxHostPairs {
		t.evictPairs()
	}
	if len(t.pairs) < MaxHostPairs {
		t.pairs[key], t.pairs[key.Reverse()] = r, r.back
	}
	return r
}

// evictPairs forgets the host pairs that have no open flow. It looks only now and then, as there may be none.
func (t *Tracker) evictPairs() {
	const every = MaxHostPairs / 16
	if t.evictedPairs++; t.evictedPairs%every == 1 {
		maps.DeleteFunc(t.pairs, func(_ record.HostPair, r *hostPair) bool { return r.open == 0 && r.back.open == 0 })
	}
}
