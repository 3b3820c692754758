package rc

import (
	"maps"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Snapshot adds to s what is known besides the connections.
func (t *Tracker) Snapshot(s *record.Snapshot) []record.Eviction {
	s.Restarts, s.Pairs = maps.Clone(t.restarts), make(map[record.HostPair]record.Traffic, len(t.pairs))
	for key, r := range t.pairs {
		s.Pairs[key] = r.Traffic
	}
	if t.unpaired.Count > 0 {
		s.Holes.Add(t.unpaired)
	}
	var busy record.Eviction
	s.Collective, busy = t.hosts.Snapshot()
	return []record.Eviction{
		busy,
		{Table: "open connections", Limit: t.MaxConnections, Count: t.evictedOpen},
		{Table: "host pairs", Limit: MaxHostPairs, Count: t.evictedPairs},
		{Table: "searches for a QP's partner", Limit: initialScanCredit, Count: t.unpaired.Count},
	}
}

// Open returns records of the connections that are still being followed, in no order.
func (t *Tracker) Open() []*record.Connection {
	opens := joinLeftovers(t.open())
	all := make([]*record.Connection, 0, len(opens))
	for _, o := range opens {
		c := new(records).describe(o.setup, [2]*flow{t.asReleased(o.flows[record.Client]), t.asReleased(o.flows[record.Server])})
		if c.Handshake != nil {
			c.Handshake = c.Handshake.Clone()
		}
		if c.First.Seen() {
			all = append(all, c)
		}
	}
	return all
}

// open is a connection that is still being followed.
type open struct {
	setup *setup
	flows [2]*flow
}

func (t *Tracker) open() []open {
	var opens []open
	for hash, u := range t.setups.byID.all() {
		if hash == t.setups.hashOf(u, u.owner()) {
			opens = append(opens, open{u, u.bothFlows()})
		}
	}
	for _, f := range t.flows.all() {
		if f.setup == nil && (f.peer == nil || f.peer.setup == nil && f.origin < f.peer.origin) {
			opens = append(opens, open{nil, f.ends()})
		}
	}
	return opens
}
