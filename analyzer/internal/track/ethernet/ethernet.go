// Package ethernet follows what surrounds RoCE and iWARP and can explain their
// failures: ARP and neighbour discovery, ICMP, other TCP, and pause frames.
package ethernet

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

const (
	// MaxContacts bounds the pairs of hosts for which TCP and ICMP are noted.
	MaxContacts = 1 << 15
	// MaxNeighbors bounds the addresses for which ARP and neighbour discovery are followed.
	MaxNeighbors = 1 << 15
)

// Tracker follows one vantage point. The zero value is ready for use.
type Tracker struct {
	// LatestPause is the time of the latest pause frame.
	LatestPause int64
	pauses      [8]record.Pause
	pauseFrames record.Counted

	neighbors map[packet.Addr]*record.Neighbor
	evicted   uint64
	contacts  map[record.HostPair]*record.Contact
	discarded record.Contact
}

// Snapshot adds what has been seen to s.
func (t *Tracker) Snapshot(s *record.Ethernet) []record.Eviction {
	*s = record.Ethernet{Contacts: values(t.contacts), Neighbors: values(t.neighbors), Pauses: t.pauses, PauseFrames: t.pauseFrames}
	return []record.Eviction{{Table: "neighbour addresses", Limit: MaxNeighbors, Count: t.evicted}}
}

func values[K comparable, V any](m map[K]*V) map[K]V {
	out := make(map[K]V, len(m))
	for k, v := range m {
		out[k] = *v
	}
	return out
}
