//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

const (
	// Steering changes no gap by more than one part in maxSteering.
	maxSteering = 2000
	// maxDrift is as far as two crystals may differ: one part in so many.
	maxDrift = 10_000
	// maxError is how far from possible a time must be to count as a jump of either clock.
	maxError = int64(100 * time.Millisecond)
	// counterInterval spaces the readings of the counter, which cross the PCI bus.
	counterInterval = int64(10 * time.Millisecond)
)

// clock turns an adapter's stamps into system time. Gaps are the adapter's, and
// the whole is steered to stay with the system clock, by two kinds of anchor: a
// completion came between two polls, and the counter, where it can be read,
// was read between two readings of the system clock.
//
// Times are in nanoseconds since 1970.
type clock struct {
	mask, kHz uint64
	// realTime is set while stamps look like seconds<<32 | nanoseconds, which mlx5
	// can give in its real-time mode. No query tells that from a count of ticks.
	realTime bool
	// eitherFormat is set until something has proved them to be ticks.
	eitherFormat bool

	readCounter func() (ticks uint64, from, to int64, ok bool)
	counterRead int64
	// counterFits is set if the counter could be read, and is what makes the stamps.
	counterFits bool

	// stamp is the latest one, which was given that time. pending is yet to be added to it.
	stamp         uint64
	time, pending int64

	started       bool
	span, steered int64
	jumps         uint64
}

// adapterClock returns nil if the adapter stamps nothing.
func (c *context) adapterClock() *clock {
	var attr deviceAttrEx
	err := try(c.extended.queryDeviceEx, c.handle, 0, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr))
	if err != nil || attr.timestampMask == 0 || attr.clockKHz == 0 {
		return nil
	}
	// The counter's page is not mapped where pages are larger than 4 KiB.
	values := new(valuesEx)
	return &clock{mask: attr.timestampMask, kHz: attr.clockKHz, readCounter: func() (ticks uint64, from, to int64, ok bool) {
		values.mask, from = valuesRawClock, c.now()
		err := try(c.extended.queryRTValues, c.handle, uintptr(unsafe.Pointer(values)))
		return uint64(values.seconds*1e9 + values.nanoseconds), from, c.now(), err == nil && values.mask&valuesRawClock != 0
	}}
}

// convert gives times to completions that are known to have come between from and to.
func (c *clock) convert(list []completion, from, to int64) {
	oldest, newest := list[0].stamp, list[len(list)-1].stamp
	from = min(from, to) // The system clock may have been set back.
	if !c.started {
		c.stamp, c.time, c.realTime = newest, to, c.mayBeRealTime(newest, to)
		c.eitherFormat = c.realTime
	}
	if c.eitherFormat {
		c.chooseFormat(list, from, to)
	}
	c.anchor(oldest, newest, from, to)
	if !c.started {
		c.started, c.time, c.pending = true, c.time+c.pending, 0
	}
	var elapsed, steering int64
	for i := range list {
		stamp := list[i].stamp
		elapsed = c.between(c.stamp, stamp)
		limit := max(elapsed, 0) / maxSteering
		steering = clamp(c.pending, -limit, limit)
		if !possible(c.time+elapsed+steering, from, to) {
			c.stamp, c.time, c.pending = stamp, clamp(to-c.between(stamp, newest), from, to), 0
			elapsed, steering = 0, 0
			c.jumps++
		}
		list[i].time = c.time + elapsed + steering
	}
	c.stamp, c.time, c.pending = newest, c.time+elapsed+steering, c.pending-steering
	c.span, c.steered = c.span+elapsed, c.steered+steering
}

// anchor brings the pending correction within what is known of the true time.
func (c *clock) anchor(oldest, newest uint64, from, to int64) {
	least, most := from-c.unsteered(oldest), to-c.unsteered(newest)
	if since := to - c.counterRead; since >= counterInterval || since < 0 {
		ticks, before, after, ok := c.readCounter()
		lead := c.ticksBetween(newest, ticks)
		c.counterRead, c.counterFits = to, ok && lead >= 0 && lead <= after-from+maxError
		if c.counterFits {
			c.realTime, c.eitherFormat = false, false
			least, most = before-c.unsteered(ticks), after-c.unsteered(ticks)
		}
	}
	// Polls are often prompt, so the upper bound is the tight one. Creeping toward it follows a slow adapter.
	creep := max(c.between(c.stamp, newest), 0) / maxDrift
	c.pending = clamp(c.pending+creep, least, most)
}

// mayBeRealTime is true of an adapter that counts nanoseconds, or whose stamp reads as today.
func (c *clock) mayBeRealTime(stamp uint64, now int64) bool {
	return c.kHz == 1e6 || time.Duration(realTime(stamp)-now).Abs() < 24*time.Hour
}

// chooseFormat goes by the low word, which in real time stays below a second, and
// else by how long its turns take: a second, or 2³² ticks.
func (c *clock) chooseFormat(list []completion, from, to int64) {
	if slices.ContainsFunc(list, func(c completion) bool { return uint32(c.stamp) >= 1e9 }) {
		c.realTime, c.eitherFormat = false, false
		return
	}
	newest, other := list[len(list)-1].stamp, *c
	other.realTime = !c.realTime
	if t := c.unsteered(newest); !possible(t, from, to) && time.Duration(other.unsteered(newest)-to).Abs() < time.Duration(t-to).Abs() {
		c.realTime = other.realTime
	}
}

func possible(t, from, to int64) bool { return t >= from-maxError && t <= to+maxError }

func (c *clock) unsteered(stamp uint64) int64 { return c.time + c.between(c.stamp, stamp) }

// between returns the nanoseconds from one stamp to another.
func (c *clock) between(a, b uint64) int64 {
	if c.realTime {
		return realTime(b) - realTime(a)
	}
	return c.ticksBetween(a, b)
}

// ticksBetween takes the shorter way round the counter.
func (c *clock) ticksBetween(a, b uint64) int64 {
	ticks := float64((b - a) & c.mask)
	if (b-a)&c.mask > c.mask/2 {
		ticks = -float64((a - b) & c.mask)
	}
	// Rubbish must not overflow a time that it is added to.
	const century = float64(100 * 365 * 24 * time.Hour)
	return int64(math.RoundToEven(clamp(ticks*(1e6/float64(c.kHz)), -century, century)))
}

func realTime(stamp uint64) int64 { return int64(stamp>>32)*1e9 + int64(uint32(stamp)) }

// clamp prefers the upper bound if the two cross.
func clamp[N int64 | float64](n, least, most N) N { return min(max(n, least), most) }

func (c *clock) report() source.Clock {
	format, anchor := fmt.Sprintf("ticks at %d kHz", c.kHz), "completions"
	if c.realTime {
		format = "seconds and nanoseconds"
	}
	if c.counterFits {
		anchor = "the adapter's counter"
	}
	return source.Clock{
		Method: format + ", anchored on " + anchor,
		Gain:   time.Duration(-c.steered - c.pending), Span: time.Duration(c.span), Jumps: c.jumps,
	}
}
