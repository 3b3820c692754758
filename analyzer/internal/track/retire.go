package track

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// archive holds the connections that have ended.
type archive struct {
	records     records
	connections []*Connection
	// forgotten counts, by the first frame of a connection, those evicted just before it, so that numbers stay put.
	forgotten map[record.Ref]int
	trails    int
}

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
	for _, r := range Roles {
		if u.hasID[r] {
			t.setups.byID.remove(t.setups.hashOf(u, r), u)
		}
	}
	u.retired = true
	t.finish(u, u.bothFlows())
}

func (t *Tracker) finish(u *setup, flows [2]*flow) {
	for _, f := range flows {
		if f != nil && f.held != nil {
			t.releaseHeld(f)
		}
	}
	c := t.finished.records.describe(u, flows)
	for _, f := range flows {
		if f == nil {
			continue
		}
		if other := f.peer; other != nil && other != flows[Client] && other != flows[Server] {
			other.peer = nil
			other.resync()
		}
		t.release(f)
	}
	if c.First.Seen() && (u == nil || !u.Datagram || !u.Smooth()) {
		t.keep(c)
	}
}

// keep adds a finished connection to the archive.
func (t *Tracker) keep(c *Connection) {
	a := &t.finished
	if c.Trail != nil && a.trails >= maxTrails {
		c.Trail = nil
	} else if c.Trail != nil {
		a.trails++
	}
	if n := len(a.connections); n == cap(a.connections) {
		a.connections = slices.Grow(a.connections, n) // append grows by a quarter, which leaves more garbage
	}
	a.connections = append(a.connections, c)
}

// evictionShare is the part of a full table that goes at once, which spreads the cost of choosing.
const evictionShare = 8

// evictOpen ends the connections that have been quiet longest, the untroubled first.
func (t *Tracker) evictOpen() {
	type victim struct {
		open
		costly bool
		last   record.Moment
	}
	var victims []victim
	for _, o := range t.open() {
		c := new(records).describe(o.setup, o.flows)
		victims = append(victims, victim{o, !c.uneventful(), c.Last})
	}
	slices.SortFunc(victims, func(a, b victim) int {
		return cmp.Or(compareBool(a.costly, b.costly), cmp.Compare(a.last.Time, b.last.Time), cmp.Compare(a.last.Frame, b.last.Frame))
	})
	for _, v := range victims[:len(victims)/evictionShare+1] {
		if v.setup != nil {
			t.retireSetup(v.setup)
		} else {
			t.finish(nil, v.flows)
		}
		if v.setup == nil || !v.setup.closed {
			t.evicted[OpenConnections]++
		}
	}
}

// evictFinished forgets the oldest finished connections, the untroubled first.
func (t *Tracker) evictFinished() {
	a := &t.finished
	slices.SortFunc(a.connections, func(a, b *Connection) int {
		return cmp.Or(compareBool(!a.uneventful(), !b.uneventful()), compareFirst(a, b))
	})
	doomed := map[*Connection]bool{}
	n := len(a.connections)/evictionShare + 1
	for _, c := range a.connections[:n] {
		doomed[c] = true
		if c.Trail != nil {
			a.trails--
		}
	}
	all, _ := t.connections()
	forgotten, gap := map[record.Ref]int{}, 0
	for _, c := range all {
		if gap += a.forgotten[c.First.Frame]; doomed[c] {
			gap++
		} else if gap > 0 {
			forgotten[c.First.Frame], gap = gap, 0
		}
	}
	a.connections, a.forgotten = slices.Delete(a.connections, 0, n), forgotten
	t.evicted[FinishedConnections] += uint64(n)
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func compareFirst(a, b *Connection) int {
	switch {
	case a.First == b.First:
		return 0
	case a.First.Before(b.First):
		return -1
	}
	return 1
}
