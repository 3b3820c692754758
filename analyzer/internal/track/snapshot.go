package track

import (
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Snapshot is all that a vantage point has seen so far. It shares nothing mutable with its tracker.
type Snapshot struct {
	// Now is the latest time: the last packet's, or later after Advance.
	Now int64
	// Files has a census for each capture that fed the tracker, in order.
	Files []Census
	// Connections are in the order that they began. Lookups are SIDR exchanges that did not go smoothly.
	Connections, Lookups []*Connection
	// Forgotten counts, by the first frame of a connection, the evicted ones just before it.
	Forgotten map[record.Ref]int
	Routes    map[record.HostPair]record.Route
	record.Ethernet
	record.Subnet
	Evictions []record.Eviction
	// Restarts is for Config.Restarts.
	Restarts map[record.Ref]bool
}

// Snapshot returns the state of tracking, which can then go on.
func (t *Tracker) Snapshot() *Snapshot {
	s := &Snapshot{
		Now: t.now, Forgotten: t.finished.forgotten,
		Routes:   copyValues(t.routes, func(r *route) record.Route { return r.Route }),
		Restarts: maps.Clone(t.restarts),
	}
	s.Evictions = slices.Concat(t.evictions(), t.subnet.Snapshot(&s.Subnet), t.ethernet.Snapshot(&s.Ethernet), t.streams.evictions())
	s.Evictions = slices.DeleteFunc(s.Evictions, func(e record.Eviction) bool { return e.Count == 0 })
	s.Connections, s.Lookups = t.connections()
	for _, c := range t.censuses {
		census := *c
		census.Malformed = maps.Clone(c.Malformed)
		s.Files = append(s.Files, census)
	}
	t.streams.countAttempts(t, s.Files)
	return s
}

func copyValues[K comparable, From, To any](m map[K]From, convert func(From) To) map[K]To {
	out := make(map[K]To, len(m))
	for k, v := range m {
		out[k] = convert(v)
	}
	return out
}

// connections returns the finished connections and records of the open ones, in order.
func (t *Tracker) connections() (connections, lookups []*Connection) {
	opens := joinLeftovers(t.open())
	all := append(make([]*Connection, 0, len(t.finished.connections)+len(opens)), t.finished.connections...)
	for _, o := range opens {
		c := new(records).describe(o.setup, [2]*flow{t.asReleased(o.flows[Client]), t.asReleased(o.flows[Server])})
		if c.Handshake != nil {
			c.Handshake = c.Handshake.clone()
		}
		if c.First.Seen() {
			all = append(all, c)
		}
	}
	all = t.streams.appendOpen(t, all)
	// The finished come nearly in order. With the open ones in order too, sorting all has little to do.
	slices.SortFunc(all[len(t.finished.connections):], compareFirst)
	slices.SortFunc(all, compareFirst)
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
