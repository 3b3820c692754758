package record

import "slices"

// Snapshot is all that a vantage point has seen so far. It shares nothing mutable with its tracker.
type Snapshot struct {
	// Now is the latest time: the last packet's, or later after Advance.
	Now int64
	// Files counts each capture that fed the tracker, in order.
	Files []CaptureCounts
	// Connections are in the order that they began. Lookups are SIDR exchanges that did not go smoothly.
	Connections, Lookups []*Connection
	// Forgotten counts, by the first frame of a connection, the evicted ones just before it.
	Forgotten map[Ref]int
	// Holes are those that may touch any connection.
	Holes Holes
	Pairs map[HostPair]Traffic
	Busy  Busy
	Ethernet
	Subnet
	Sampled Sampled
	Collective
	Evictions []Eviction
	// Restarts are the frames at which a QP number was reused, which a second reading needs to know.
	Restarts map[Ref]bool
}

// Span returns the first and the last packet.
func (s *Snapshot) Span() (first, last Moment) {
	for i := range s.Files {
		if f := &s.Files[i]; f.Packets > 0 {
			if last = Later(last, f.Last); !first.Seen() || f.First.Before(first) {
				first = f.First
			}
		}
	}
	return first, last
}

// Total sums one count over the files.
func (s *Snapshot) Total(of func(*CaptureCounts) Counted) (sum Counted) {
	for i := range s.Files {
		sum.Merge(of(&s.Files[i]))
	}
	return sum
}

// Holds reports whether a frame is from one of the files.
func (s *Snapshot) Holds(frame Ref) bool {
	return slices.ContainsFunc(s.Files, func(c CaptureCounts) bool { return c.Capture == frame.Capture() })
}
