package record

import (
	"sort"
	"time"
)

// Busy says when a vantage point saw any data at all, with no idle spell. Timelines that have
// grown coarse cannot tell flows that take turns from flows that rest together, and this can.
type Busy struct {
	buckets []Bucket
	// before holds the active time that precedes each bucket.
	before []time.Duration
}

// BusyOf takes over a timeline.
func BusyOf(t *Timeline) Busy {
	b := Busy{t.Buckets, make([]time.Duration, len(t.Buckets))}
	for i := 1; i < len(b.before); i++ {
		b.before[i] = b.before[i-1] + b.buckets[i-1].Active
	}
	return b
}

// Share returns the part of the time between from and to that was busy.
func (b *Busy) Share(from, to int64) float64 {
	if to <= from {
		return 0
	}
	return (b.until(to) - b.until(from)) / float64(to-from)
}

func (b *Busy) until(t int64) float64 {
	i := sort.Search(len(b.buckets), func(i int) bool { return b.buckets[i].From >= t }) - 1
	if i < 0 {
		return 0
	}
	last, part := &b.buckets[i], 1.0
	if t < last.To {
		part = float64(t-last.From) / float64(last.To-last.From)
	}
	return float64(b.before[i]) + part*float64(last.Active)
}
