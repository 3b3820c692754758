// Package join matches the records that several vantage points have of one connection,
// and says which of them shows what.
package join

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Connection is every record of one connection. There may be 250,000, so it is small.
type Connection struct {
	// view is the record that shows most of the handshake. It decides which side is the client.
	view View
	// merged is set if there are several captures.
	merged *merged
}

// merged is a connection as all vantage points saw it.
type merged struct {
	placed *Placement
	group  int
	// sides holds every record of what each side sent.
	sides [2][]Half
}

// All yields each connection once, with its ID, in the order that they began. Without a placement,
// the vantage points stand alone. Several goroutines may range over it.
func All(vantages []*record.Snapshot, placed *Placement) iter.Seq2[int, Connection] {
	if placed != nil && len(vantages) > 1 {
		all := placed.connections()
		return func(yield func(int, Connection) bool) {
			for i, c := range all {
				if !yield(i+1, c) {
					return
				}
			}
		}
	}
	return func(yield func(int, Connection) bool) {
		id := 0
		for _, v := range vantages {
			for _, c := range v.Connections {
				if id += 1 + v.Forgotten[c.First.Frame]; !yield(id, Alone(c, v)) {
					return
				}
			}
		}
	}
}

// Alone returns the connection that has only this record.
func Alone(c *record.Connection, at *record.Snapshot) Connection {
	return Connection{view: View{c, at}}
}

func (p *Placement) connections() []Connection {
	var all []Connection
	for group, vantages := range p.Groups {
		if len(vantages) > 0 {
			all = append(all, p.match(group)...)
		}
	}
	slices.SortStableFunc(all, func(a, b Connection) int {
		return cmp.Compare(p.Clocks.Time(a.view.First), p.Clocks.Time(b.view.First))
	})
	return all
}

// Clocks returns those of the captures, or none if there is one.
func (c *Connection) Clocks() Clocks {
	if c.merged == nil {
		return nil
	}
	return c.merged.placed.Clocks
}

// Halves returns every record of what one side sent.
func (c *Connection) Halves(r record.Role) []Half {
	if c.merged == nil {
		return []Half{{View: c.view, Role: r}}
	}
	return c.merged.sides[r]
}

// Records returns every record of the connection, in order of capture.
func (c *Connection) Records() []View {
	var views []View
	for _, h := range slices.Concat(c.Halves(record.Client), c.Halves(record.Server)) {
		if !slices.ContainsFunc(views, func(v View) bool { return v.At == h.At }) {
			views = append(views, h.View)
		}
	}
	slices.SortFunc(views, func(a, b View) int { return cmp.Compare(a.First.Frame, b.First.Frame) })
	return views
}

// Span returns the times of the first and the last packet in any capture, on the report's clock.
func (c *Connection) Span() (start, end int64) {
	clocks := c.Clocks()
	start, end = clocks.Time(c.view.First), clocks.Time(c.view.Last)
	if c.merged != nil {
		for _, side := range c.merged.sides {
			for _, h := range side {
				start, end = min(start, clocks.Time(h.First)), max(end, clocks.Time(h.Last))
			}
		}
	}
	return start, end
}
