//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"time"
	"unsafe"
)

// tickClock turns the adapter's wrapping tick counter into time. It is set by the
// system clock once, so gaps are exact and the whole may drift.
type tickClock struct {
	mask    uint64
	kHz     int64
	origin  time.Time
	last    uint64 // the latest reading
	elapsed int64  // ticks from origin to last
}

// tickClock returns nil if the adapter has no counter that can be read.
func (c *context) tickClock() *tickClock {
	var attr deviceAttrExHead
	err := try(c.extended.queryDeviceEx, c.handle, 0, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr))
	if err != nil || attr.timestampMask == 0 || attr.clockKHz == 0 {
		return nil
	}
	now, ok := c.readTicks()
	if !ok {
		return nil
	}
	return &tickClock{mask: attr.timestampMask, kHz: int64(attr.clockKHz), origin: time.Now().UTC(), last: now}
}

func (c *context) readTicks() (uint64, bool) {
	values := valuesEx{mask: valuesRawClock}
	err := try(c.extended.queryRTValues, c.handle, uintptr(unsafe.Pointer(&values)))
	return uint64(values.seconds*1e9 + values.nanoseconds), err == nil && values.mask&valuesRawClock != 0
}

// time takes a reading to be the nearest one to the last, before or after it. So
// the clock must see one at least twice in each turn of the counter.
func (t *tickClock) time(ticks uint64) time.Time {
	if ahead := (ticks - t.last) & t.mask; ahead <= t.mask/2 {
		t.elapsed += int64(ahead)
	} else {
		t.elapsed -= int64((t.last - ticks) & t.mask)
	}
	t.last = ticks
	// In two parts, since ticks times a million overflows within hours.
	return t.origin.Add(time.Duration(t.elapsed/t.kHz*1e6 + t.elapsed%t.kHz*1e6/t.kHz))
}
