package track

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
)

// Snapshot returns the state of tracking, which can then go on.
func (t *Tracker) Snapshot() *record.Snapshot {
	s := &record.Snapshot{Now: t.now, Forgotten: t.forgotten, Holes: slices.Clone(t.ledger.Holes)}
	s.Busy = t.ledger.Meters.Busy()
	if t.cut.Count > 0 {
		s.Holes.Add(t.cut)
	}
	s.Evictions = slices.Concat(
		[]record.Eviction{{Table: "finished connections", Limit: t.ledger.MaxConnections, Count: t.evicted}},
		t.rc.Snapshot(s), t.subnet.Snapshot(&s.Subnet), t.ethernet.Snapshot(&s.Ethernet), t.sflow.Snapshot(&s.Sampled), t.iwarp.Evictions(),
		t.ledger.Commands.Evictions(),
	)
	s.Evictions = slices.DeleteFunc(s.Evictions, func(e record.Eviction) bool { return e.Count == 0 })
	s.Topology.Label(t.ledger.NodeName)
	s.Connections, s.Lookups = t.connections()
	for _, c := range t.files {
		s.Files = append(s.Files, c.Clone())
	}
	t.iwarp.CountAttempts(s.Files)
	return s
}

// connections returns the finished connections and records of the open ones, in order.
func (t *Tracker) connections() (connections, lookups []*record.Connection) {
	// The finished come nearly in order. With the open ones in order too, sorting all has little to do.
	open := t.iwarp.AppendOpen(t.rc.Open())
	slices.SortFunc(open, record.ByStart)
	all := slices.Concat(t.ledger.Finished, open)
	slices.SortFunc(all, record.ByStart)
	connections = all[:0]
	for _, c := range all {
		switch h := c.Handshake; {
		case h == nil || !h.Datagram:
			connections = append(connections, c)
		case !h.Smooth():
			lookups = append(lookups, c)
		}
	}
	return connections, lookups
}

// evictFinished forgets the oldest finished connections, the uneventful first.
func (t *Tracker) evictFinished() {
	finished := t.ledger.Finished
	slices.SortFunc(finished, func(a, b *record.Connection) int { return cmp.Or(ledger.ByInterest(a, b), record.ByStart(a, b)) })
	doomed := map[*record.Connection]bool{}
	for _, c := range finished[:len(finished)/ledger.EvictionShare+1] {
		doomed[c] = true
	}
	all, _ := t.connections()
	forgotten, gap := map[record.Ref]int{}, 0
	for _, c := range all {
		if gap += t.forgotten[c.First.Frame]; doomed[c] {
			gap++
		} else if gap > 0 {
			forgotten[c.First.Frame], gap = gap, 0
		}
	}
	t.ledger.Forget(len(doomed))
	t.forgotten, t.evicted = forgotten, t.evicted+uint64(len(doomed))
}
