package record

import "time"

// Counted is how often something happened, and when first.
type Counted struct {
	Count uint64
	First Moment
}

// Add counts n more.
func (c *Counted) Add(n uint64, at Moment) {
	c.First.KeepFirst(at)
	c.Count += n
}

// Merge adds another count to c.
func (c *Counted) Merge(other Counted) {
	if other.Count > 0 {
		c.Add(other.Count, other.First)
	}
}

// Copies is every sighting of one message.
type Copies struct {
	First, Last Moment
	Count       int
}

// Spread summarises a set of durations.
type Spread struct {
	Count         uint64
	Min, Max, Sum time.Duration
}

// Add takes in one duration. A negative one, from a clock that stepped back, is left out.
func (s *Spread) Add(d time.Duration) {
	if d < 0 {
		return
	}
	if s.Count == 0 || d < s.Min {
		s.Min = d
	}
	s.Max = max(s.Max, d)
	s.Sum += d
	s.Count++
}

// Mean returns the average, or 0 of nothing.
func (s *Spread) Mean() time.Duration {
	if s.Count == 0 {
		return 0
	}
	return s.Sum / time.Duration(s.Count)
}

// Eviction counts the entries that a table gave up.
type Eviction struct {
	Table string
	Limit int
	Count uint64
}
