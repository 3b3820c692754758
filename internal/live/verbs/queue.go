//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// pollBatch is how many completions one call takes from a CQ.
const pollBatch = 256

// completion is one filled buffer.
type completion struct {
	id uint64
	// stamp is the adapter's, and time is in nanoseconds since 1970.
	stamp          uint64
	time           int64
	length, status uint32
}

// queue is a completion queue: an extended one if the adapter stamps frames, else a plain one.
type queue struct {
	handle uintptr

	extended *cqExHead
	clock    *clock
	// emptied is a time before which every completion has been taken.
	emptied int64
	// The arguments of the extended CQ's functions are kept to spare allocations.
	self []uintptr
	attr pollCQAttr

	plain []workCompletion
}

// createStampedQueue returns nil if the provider has none. It asks for raw stamps.
// With wall-clock ones mlx5 would convert a real-time stamp as if it counted ticks,
// and start_poll would fail, with a completion taken, while the kernel sets the clock.
func (c *context) createStampedQueue(entries int, channel uintptr, clock *clock) *queue {
	attr := cqInitAttrEx{entries: uint32(entries), channel: channel, wcFlags: withByteLen | withTimestamp}
	handle, err := c.create(c.extended.createCQEx, c.handle, uintptr(unsafe.Pointer(&attr)))
	if err != nil {
		return nil
	}
	return &queue{handle: handle, extended: at[cqExHead](handle), clock: clock, emptied: c.now(), self: []uintptr{handle}}
}

func (c *context) createPlainQueue(entries int, channel uintptr) (*queue, error) {
	handle, err := c.create(c.createCQ, c.handle, uintptr(entries), 0, channel, 0)
	if err != nil {
		return nil, err
	}
	return &queue{handle: handle, plain: make([]workCompletion, pollBatch)}, nil
}

// drain appends every waiting completion. There are at most as many as buffers were posted.
func (q *queue) drain(c *context, list []completion) ([]completion, error) {
	if q.extended == nil {
		return q.drainPlain(c, list)
	}
	old, from := len(list), q.emptied
	q.emptied = c.now()
	list, err := q.drainExtended(list)
	// A failed completion has no stamp, and only flushes follow it.
	stamped := list[old:]
	if failed := slices.IndexFunc(stamped, func(c completion) bool { return c.status != statusSuccess }); failed >= 0 {
		stamped = stamped[:failed]
	}
	if len(stamped) > 0 {
		q.clock.convert(stamped, from, c.now())
	}
	return list, err
}

func (q *queue) drainPlain(c *context, list []completion) ([]completion, error) {
	for {
		n := int32(call(c.ops.pollCQ, q.handle, pollBatch, uintptr(unsafe.Pointer(&q.plain[0]))))
		if n < 0 {
			return list, unix.EIO
		}
		now := c.now()
		for i := range n {
			wc := &q.plain[i]
			list = append(list, completion{id: wc.id, time: now, length: wc.length, status: wc.status})
		}
		if n < pollBatch {
			return list, nil
		}
	}
}

func (q *queue) drainExtended(list []completion) ([]completion, error) {
	cq := q.extended
	if err := try(cq.startPoll, q.handle, uintptr(unsafe.Pointer(&q.attr))); errors.Is(err, unix.ENOENT) {
		return list, nil
	} else if err != nil {
		return list, err
	}
	defer q.ask(cq.endPoll)
	for {
		c := completion{id: cq.id, status: cq.status}
		if c.status == statusSuccess {
			c.length, c.stamp = uint32(q.ask(cq.readByteLen)), uint64(q.ask(cq.readTimestamp))
		}
		list = append(list, c)
		if code := int32(q.ask(cq.nextPoll)); code == int32(unix.ENOENT) {
			return list, nil
		} else if code != 0 {
			return list, errnoOf(code)
		}
	}
}

func (q *queue) ask(function uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, q.self...)
	return result
}
