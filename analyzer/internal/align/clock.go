package align

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// maxDrift is four times what NTP will slew, and far beyond any crystal.
	maxDrift = 2e-3
	// unknownDrift is allowed for beyond the stretch in which clocks were compared: two cheap crystals.
	unknownDrift = 2e-4
	// unknownDelay stands in for the path's delay when packets went one way only.
	unknownDelay = time.Millisecond
	// fitPoints is how many points of a direction a clock is fitted to.
	fitPoints = 64
)

// Clock says how one capture's clock stands to another, its reference.
// The zero value is the reference itself.
type Clock struct {
	// Offset is how far the clock is ahead when it reads Epoch.
	Offset time.Duration
	Epoch  int64
	// Drift is what it gains in each unit of its own time.
	Drift float64
	// Uncertainty is how far Offset may be off, either way.
	Uncertainty time.Duration
}

// OffsetAt returns how far the clock is ahead when it reads t.
func (c Clock) OffsetAt(t int64) time.Duration {
	return c.Offset + time.Duration(c.Drift*float64(t-c.Epoch))
}

// ToReference converts a reading of the clock.
func (c Clock) ToReference(t int64) int64 { return t - int64(c.OffsetAt(t)) }

// Inverse returns how the reference stands to the clock.
func (c Clock) Inverse() Clock {
	return Clock{Offset: -c.Offset, Epoch: c.Epoch - int64(c.Offset), Drift: -c.Drift / (1 - c.Drift), Uncertainty: c.Uncertainty}
}

// Then returns how the clock stands to the reference of next, which describes its own reference.
func (c Clock) Then(next Clock) Clock {
	return Clock{
		Offset:      c.Offset + next.OffsetAt(c.ToReference(c.Epoch)),
		Epoch:       c.Epoch,
		Drift:       c.Drift + next.Drift*(1-c.Drift),
		Uncertainty: c.Uncertainty + next.Uncertainty,
	}
}

// anchor is a packet that two captures each saw exactly once: its time in the
// second, and how much later that is than its time in the first.
type anchor struct{ time, delta int64 }

// residual is what the clock does not explain of the delta: the packet's delay,
// which is negative if it passed the second capture first.
func (c Clock) residual(a anchor) int64 { return a.delta - int64(c.OffsetAt(a.time)) }

// summarise reduces anchors to the medians of short stretches. That removes the
// false anchor that arises when each capture missed another copy of a resent packet.
func summarise(anchors []anchor) []anchor {
	const leastForMedian = 3
	slices.SortFunc(anchors, func(a, b anchor) int { return cmp.Compare(a.time, b.time) })
	stretches := min(len(anchors)/leastForMedian, fitPoints)
	if stretches == 0 {
		return anchors
	}
	points := make([]anchor, 0, stretches)
	for i := range stretches {
		stretch := anchors[i*len(anchors)/stretches : (i+1)*len(anchors)/stretches]
		ends := [2]anchor{stretch[0], stretch[len(stretch)-1]}
		slices.SortFunc(stretch, func(a, b anchor) int { return cmp.Compare(a.delta, b.delta) })
		median := stretch[len(stretch)/2]
		points = append(points, median)
		for _, end := range ends {
			if end.showsDrift(median) {
				points = append(points, end)
			}
		}
	}
	return points
}

// showsDrift reports whether two anchors lie far apart, and drift can explain how they differ.
func (a anchor) showsDrift(b anchor) bool {
	const farApart = int64(100 * time.Millisecond)
	apart := abs(a.time - b.time)
	return apart > farApart && float64(abs(a.delta-b.delta)) <= maxDrift*float64(apart)
}

// fit is a clock that puts outbound packets after it and returning ones before it.
type fit struct {
	clock Clock
	// roundTrip is the least that is left for the way there and back. It is
	// negative if no clock lets every packet arrive after it was sent.
	roundTrip int64
}

// fitClock fits both directions between two hosts, trying each as the outbound
// one. The second may be empty.
func fitClock(one, other []anchor) fit {
	one, other = summarise(one), summarise(other)
	if len(other) == 0 {
		c := fitDrift(one, nil)
		low, _, _ := c.envelope(one)
		c.Offset += time.Duration(low)
		c.Uncertainty = unknownDelay
		return fit{clock: c}
	}
	a, b := fitBetween(one, other), fitBetween(other, one)
	if b.roundTrip > a.roundTrip {
		return b
	}
	return a
}

func fitBetween(out, back []anchor) fit {
	c := fitDrift(out, back)
	fastestOut, _, _ := c.envelope(out)
	_, _, fastestBack := c.envelope(back)
	roundTrip := fastestOut - fastestBack
	c.Offset += time.Duration(fastestBack + roundTrip/2)
	c.Uncertainty = time.Duration(abs(roundTrip) / 2)
	return fit{c, roundTrip}
}

// fitDrift finds the slope along which the fastest packets lie, since queues
// only ever add delay (Moon, Skelly and Towsley, 1999).
func fitDrift(out, back []anchor) Clock {
	c := Clock{Offset: time.Duration(out[0].delta), Epoch: out[0].time}
	queueing := func(drift float64) int64 {
		c.Drift = drift
		low, mean, _ := c.envelope(out)
		total := mean - low
		if len(back) > 0 {
			_, mean, high := c.envelope(back)
			total += high - mean
		}
		return total
	}
	best := minimise(queueing, -maxDrift, maxDrift)
	// A slope that explains less than half of the variation is fitted to noise.
	if 2*queueing(best) >= queueing(0) {
		best = 0
	}
	c.Drift = best
	return c
}

func (c Clock) envelope(points []anchor) (low, mean, high int64) {
	low, high = math.MaxInt64, math.MinInt64
	var sum float64
	for _, p := range points {
		r := c.residual(p)
		low, high, sum = min(low, r), max(high, r), sum+float64(r)
	}
	return low, int64(sum / float64(len(points))), high
}

// minimise searches a convex function by golden sections.
func minimise(f func(float64) int64, low, high float64) float64 {
	const steps = 48 // leaves a nanosecond of error in an hour
	left, right := high-(high-low)/math.Phi, low+(high-low)/math.Phi
	atLeft, atRight := f(left), f(right)
	for range steps {
		if atLeft < atRight {
			high, right, atRight = right, left, atLeft
			left = high - (high-low)/math.Phi
			atLeft = f(left)
		} else {
			low, left, atLeft = left, right, atRight
			right = low + (high-low)/math.Phi
			atRight = f(right)
		}
	}
	return (low + high) / 2
}

func abs(n int64) int64 { return max(n, -n) }

// quantile sorts the values, of which there must be some, and returns the one at that share.
func quantile(values []int64, share float64) int64 {
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}
