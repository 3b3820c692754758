package record

import (
	"math"
	"slices"
	"time"
)

// Usage is how much one side of a connection sent, when, and how soon it was answered.
// Its data is the payload of its own SENDs and WRITEs, and of its responses to the peer's READs.
type Usage struct {
	Timeline Timeline
	// Sizes are those of the messages in its data. RoundTrips are of its requests, in nanoseconds.
	Sizes, RoundTrips Histogram
	// Starts counts the messages that followed another, and Alone those of them that had waited for all before to be answered.
	Starts, Alone uint64
}

// Clone returns a copy that shares nothing.
func (u *Usage) Clone() *Usage {
	c := *u
	c.Timeline.Buckets, c.Sizes, c.RoundTrips = slices.Clone(u.Timeline.Buckets), u.Sizes.Clone(), u.RoundTrips.Clone()
	return &c
}

// RoundTrip is the time that a request waited for its response, and the request's frame.
type RoundTrip struct {
	Frame Ref
	Time  time.Duration
}

// Bucket is what happened between two times.
type Bucket struct {
	From, To int64
	// Active is its time but for idle spells. Sending and Waiting, for a response, are parts of that.
	Active, Sending, Waiting time.Duration
	// Spells counts the idle spells inside it.
	Spells uint32
	// Bytes of data were seen for the first time, and Unseen more packets of data are known to have passed.
	Bytes, Unseen        uint64
	Packets              uint64
	Resent, Marked, CNPs uint32
	// Typical is drawn evenly from the RoundTrips.
	RoundTrips     uint64
	Typical, Worst RoundTrip
}

// AddRoundTrips takes in n round trips, given by the worst and by a typical one.
func (b *Bucket) AddRoundTrips(n uint64, typical, worst RoundTrip) {
	// The least of a hash is an even draw that stays even when buckets merge.
	const scatter = 0x9E3779B97F4A7C15
	if n > 0 && (b.RoundTrips == 0 || typical.Frame*scatter < b.Typical.Frame*scatter) {
		b.Typical = typical
	}
	if n > 0 && (b.RoundTrips == 0 || worst.Time > b.Worst.Time) {
		b.Worst = worst
	}
	b.RoundTrips += n
}

func (b *Bucket) absorb(next *Bucket) {
	if b.Spells += next.Spells; b.To < next.From {
		b.Spells++
	}
	b.To, b.Active, b.Sending, b.Waiting = next.To, b.Active+next.Active, b.Sending+next.Sending, b.Waiting+next.Waiting
	b.Bytes, b.Unseen, b.Packets = b.Bytes+next.Bytes, b.Unseen+next.Unseen, b.Packets+next.Packets
	b.Resent, b.Marked, b.CNPs = b.Resent+next.Resent, b.Marked+next.Marked, b.CNPs+next.CNPs
	b.AddRoundTrips(next.RoundTrips, next.Typical, next.Worst)
}

// Timeline is a list of buckets in order of time, which double in width when there are too many.
// Idle time takes none, so two bursts keep their detail however far apart they are. The zero value is empty.
type Timeline struct {
	Buckets []Bucket
	// width is the most that a bucket spans, unless a single wait was longer.
	width int64
}

const (
	// MaxBuckets bounds one timeline.
	MaxBuckets = 1 << 10
	// freeBuckets is what a timeline has without drawing on the shared budget.
	freeBuckets = 16
	// growth is large, so that growing leaves little garbage.
	growth      = 4
	finestWidth = int64(4 * time.Microsecond)
	// An idle spell of more than this part of the width ends a bucket, so that bursts stay apart for as long as they can.
	idlePart = 8
)

// Last returns the latest bucket, of which there must be one.
func (t *Timeline) Last() *Bucket { return &t.Buckets[len(t.Buckets)-1] }

// Extend lets time pass until now, of which only the last part was active, and returns the bucket that ends then.
// Room for more buckets comes out of budget. A clock that steps back adds no time.
func (t *Timeline) Extend(now int64, active time.Duration, budget *int) *Bucket {
	if n := len(t.Buckets); n > 0 {
		b := &t.Buckets[n-1]
		if now <= b.To {
			return b
		}
		if active = min(active, time.Duration(now-b.To)); t.joins(b, now-int64(active), now) {
			if int64(active) < now-b.To {
				b.Spells++
			}
			b.To, b.Active = now, b.Active+active
			return b
		}
	}
	if len(t.Buckets) == cap(t.Buckets) {
		t.makeRoom(budget)
	}
	t.Buckets = append(t.Buckets, Bucket{From: now - int64(active), To: now, Active: active})
	return t.Last()
}

// joins reports whether a span of time belongs in the bucket before it. A packet takes the time that follows it.
func (t *Timeline) joins(b *Bucket, from, to int64) bool {
	return to-b.From <= t.width && from-b.To <= t.width/idlePart || b.From == from
}

func (t *Timeline) makeRoom(budget *int) {
	size := cap(t.Buckets)
	switch {
	case size < freeBuckets:
		t.Buckets, t.width = append(make([]Bucket, 0, freeBuckets), t.Buckets...), max(t.width, finestWidth)
		return
	case size < MaxBuckets && (growth-1)*size <= *budget:
		*budget -= (growth - 1) * size
		t.Buckets = append(make([]Bucket, 0, growth*size), t.Buckets...)
		return
	}
	for len(t.Buckets) > size*3/4 {
		t.width = min(t.width, 1<<62-1)*2 + 1
		kept := t.Buckets[:1]
		for i := 1; i < len(t.Buckets); i++ {
			// The last clause ends the work even if the times span more than a duration can.
			if last, next := &kept[len(kept)-1], &t.Buckets[i]; t.joins(last, next.From, next.To) || t.width > 1<<62 {
				last.absorb(next)
			} else {
				kept = append(kept, *next)
			}
		}
		t.Buckets = kept
	}
}

// Drawn returns how much of the shared budget the timeline has taken.
func (t *Timeline) Drawn() int { return max(0, cap(t.Buckets)-freeBuckets) }

// IdleSpell is the least silence that counts as idle. Shorter ones are how a busy application paces its messages.
const IdleSpell = time.Millisecond

// ActiveTime estimates the active part of a span that has no timeline, from its packets and the sum of their round trips.
func ActiveTime(from, to int64, packets uint64, waits time.Duration) time.Duration {
	span := time.Duration(max(0, to-from))
	if packets == 0 || span/time.Duration(packets) > IdleSpell {
		return min(span, waits)
	}
	return span
}

// Spells estimates how many idle spells such a span has, if its messages were spread evenly.
func Spells(from, to int64, active time.Duration, messages uint64) uint32 {
	return uint32(min(messages, uint64(max(0, time.Duration(to-from)-active)/IdleSpell), math.MaxUint32))
}
