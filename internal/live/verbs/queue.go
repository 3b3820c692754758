//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"errors"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// pollBatch is how many completions one call takes from a CQ.
const pollBatch = 256

// completion is one filled buffer. What stamp counts is up to the queue's clock.
type completion struct {
	id, stamp      uint64
	length, status uint32
}

// queue is a completion queue: an extended one if the adapter stamps frames, else a plain one.
type queue struct {
	handle uintptr
	// clock names the origin of the stamps, for the user.
	clock string

	extended  *cqExHead
	readStamp uintptr
	// self is the argument list of the extended CQ's functions, kept to spare an allocation.
	self []uintptr
	// ticks converts raw stamps. It is nil if they are nanoseconds since 1970.
	ticks *tickClock

	plain []workCompletion
}

// createQueue takes the best clock that the adapter offers.
func (c *context) createQueue(entries int, channel uintptr, systemClock bool) (*queue, error) {
	if !systemClock {
		if q := c.createExtended(entries, channel, withWallClock); q != nil {
			q.clock, q.readStamp = "the adapter's wall clock", q.extended.readWallClock
			return q, nil
		}
		if ticks := c.tickClock(); ticks != nil {
			if q := c.createExtended(entries, channel, withTimestamp); q != nil {
				q.clock, q.readStamp, q.ticks = "the adapter's tick counter", q.extended.readTimestamp, ticks
				return q, nil
			}
		}
	}
	handle, err := c.create(c.createCQ, c.handle, uintptr(entries), 0, channel, 0)
	if err != nil {
		return nil, err
	}
	return &queue{handle: handle, clock: "the system clock", plain: make([]workCompletion, pollBatch)}, nil
}

func (c *context) createExtended(entries int, channel uintptr, stamp uint64) *queue {
	attr := cqInitAttrEx{entries: uint32(entries), channel: channel, wcFlags: withByteLen | stamp}
	handle, err := c.create(c.extended.createCQEx, c.handle, uintptr(unsafe.Pointer(&attr)))
	if err != nil {
		return nil
	}
	return &queue{handle: handle, extended: at[cqExHead](handle), self: []uintptr{handle}}
}

// drain appends every waiting completion. There are at most as many as buffers were posted.
func (q *queue) drain(c *context, list []completion) ([]completion, error) {
	if q.extended != nil {
		return q.drainExtended(list)
	}
	for {
		n := int32(call(c.ops.pollCQ, q.handle, pollBatch, uintptr(unsafe.Pointer(&q.plain[0]))))
		if n < 0 {
			return list, unix.EIO
		}
		now := uint64(time.Now().UnixNano())
		for i := range n {
			wc := &q.plain[i]
			list = append(list, completion{id: wc.id, stamp: now, length: wc.length, status: wc.status})
		}
		if n < pollBatch {
			return list, nil
		}
	}
}

func (q *queue) drainExtended(list []completion) ([]completion, error) {
	cq := q.extended
	var attr pollCQAttr
	if err := try(cq.startPoll, q.handle, uintptr(unsafe.Pointer(&attr))); errors.Is(err, unix.ENOENT) {
		return list, nil
	} else if err != nil {
		return list, err
	}
	defer q.ask(cq.endPoll)
	for {
		c := completion{id: cq.id, status: cq.status}
		if c.status == statusSuccess {
			c.length, c.stamp = uint32(q.ask(cq.readByteLen)), uint64(q.ask(q.readStamp))
		}
		list = append(list, c)
		if code := int32(q.ask(cq.nextPoll)); code == int32(unix.ENOENT) {
			return list, nil
		} else if code != 0 {
			return list, unix.Errno(max(code, -code))
		}
	}
}

func (q *queue) ask(function uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, q.self...)
	return result
}

func (q *queue) time(stamp uint64) time.Time {
	if q.ticks != nil {
		return q.ticks.time(stamp)
	}
	return time.Unix(0, int64(stamp)).UTC()
}
