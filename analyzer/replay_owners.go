package analyzer

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// maxSenders bounds those that a replay keeps worked out. More than so many QPs are seldom busy at once.
const maxSenders = 1 << 15

// owners says whose packets are wanted from one vantage point.
type owners struct {
	report *Report
	// all is in order of origin.
	all     []owner
	senders map[record.Origin]*sender
	// last is, for each capture, the last frame of a wanted connection.
	last map[int]uint64
}

// owner is small, since each of 250,000 connections may have four.
type owner struct {
	origin     record.Origin
	connection int32
	half       uint16
	role       record.Role
}

// ownersOf returns, for each vantage point, what it holds of some connections, or with nil of all.
func (r *Report) ownersOf(ids []int) map[*record.Snapshot]*owners {
	found, sorted := map[*record.Snapshot]*owners{}, slices.Sorted(slices.Values(ids))
	for i := range r.Connections {
		c := &r.Connections[i]
		if _, wanted := slices.BinarySearch(sorted, c.ID); !wanted && ids != nil || c.joined == (join.Connection{}) {
			continue
		}
		for _, role := range record.Roles {
			for n, h := range c.joined.Halves(role) {
				o := found[h.At]
				if o == nil {
					o = &owners{report: r, senders: map[record.Origin]*sender{}, last: map[int]uint64{}}
					if found[h.At] = o; ids == nil {
						o.all = make([]owner, 0, 4*len(h.At.Connections))
					}
				}
				o.add(h.Connection, h.Role, owner{connection: int32(i), half: uint16(n), role: role})
			}
		}
	}
	for _, o := range found {
		slices.SortFunc(o.all, func(a, b owner) int { return cmp.Compare(a.origin, b.origin) })
	}
	return found
}

// add takes in one side of a record.
func (o *owners) add(c *record.Connection, side record.Role, whose owner) {
	for origin, role := range c.Origins() {
		if whose.origin = origin; role == side {
			o.all = append(o.all, whose)
		}
	}
	for _, frame := range finalFrames(c) {
		o.last[frame.Capture()] = max(o.last[frame.Capture()], frame.Number())
	}
}

// finalFrames returns the last frame of each part of a connection.
func finalFrames(c *record.Connection) []record.Ref {
	frames := []record.Ref{c.Last.Frame, c.Sides[record.Client].Final, c.Sides[record.Server].Final}
	if c.Handshake != nil {
		frames = append(frames, c.Handshake.Frames()...)
	}
	return slices.DeleteFunc(frames, func(f record.Ref) bool { return f == 0 })
}

// of returns the sender of the packets of an origin, or nil if they are not wanted.
func (o *owners) of(origin record.Origin) *sender {
	s, known := o.senders[origin]
	if !known && len(o.all) > 0 {
		if len(o.senders) == maxSenders {
			clear(o.senders)
		}
		s = o.find(origin)
		o.senders[origin] = s
	}
	return s
}

func (o *owners) find(origin record.Origin) *sender {
	i, found := slices.BinarySearchFunc(o.all, origin, func(a owner, origin record.Origin) int { return cmp.Compare(a.origin, origin) })
	if !found {
		return nil
	}
	whose := o.all[i]
	c := &o.report.Connections[whose.connection]
	return new(c.sender(whose.role, c.joined.Halves(whose.role)[whose.half]))
}
