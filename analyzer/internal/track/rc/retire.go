package rc

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
)

// retire ends the connection of a flow.
func (t *Tracker) retire(f *flow) {
	switch {
	case f.setup != nil:
		t.retireSetup(f.setup)
	case f.peer != nil && f.peer.setup != nil:
		t.retireSetup(f.peer.setup)
	default:
		t.finish(nil, f.ends())
	}
}

func (t *Tracker) retireSetup(u *setup) {
	for _, r := range record.Roles {
		if u.hasID[r] {
			t.setups.byID.remove(t.setups.hashOf(u, r), u)
		}
	}
	u.retired = true
	t.finish(u, u.bothFlows())
}

func (t *Tracker) finish(u *setup, flows [2]*flow) {
	for _, f := range flows {
		if f != nil && f.maybeNewQP != nil {
			t.releaseHeld(f)
		}
		if f != nil && u == nil {
			f.abandonCommands()
		}
	}
	c := t.records.describe(u, flows)
	for _, f := range flows {
		if f == nil {
			continue
		}
		if other := f.peer; other != nil && other != flows[record.Client] && other != flows[record.Server] {
			other.peer = nil
			other.resync()
		}
		t.release(f)
	}
	if c.First.Seen() && (u == nil || !u.Datagram || !u.Smooth()) {
		t.Keep(c)
	}
}

func (t *Tracker) makeRoom() {
	if max(t.flows.count, t.setups.byID.count) >= 2*t.MaxConnections {
		t.evictOpen()
	}
}

// evictOpen ends the connections that have been quiet longest, the uneventful first.
func (t *Tracker) evictOpen() {
	type victim struct {
		open
		*record.Connection
	}
	var victims []victim
	for _, o := range t.open() {
		victims = append(victims, victim{o, new(records).describe(o.setup, o.flows)})
	}
	slices.SortFunc(victims, func(a, b victim) int {
		return cmp.Or(ledger.ByInterest(a.Connection, b.Connection), cmp.Compare(a.Last.Time, b.Last.Time), cmp.Compare(a.Last.Frame, b.Last.Frame))
	})
	for _, v := range victims[:len(victims)/ledger.EvictionShare+1] {
		if v.setup == nil || !v.setup.closed {
			t.evictedOpen++
			for _, f := range v.flows {
				if f != nil && (f.window.count > 0 || f.commands != nil) {
					f.recovers().Holes.Add(record.Hole{Kind: record.Evicted, From: t.Counts.Last.Time, To: math.MaxInt64})
				}
			}
		}
		if v.setup != nil {
			t.retireSetup(v.setup)
		} else {
			t.finish(nil, v.flows)
		}
	}
}
