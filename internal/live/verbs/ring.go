//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

const (
	// frameOverhead is room for a link's headers, tags and checksums on top of its MTU.
	frameOverhead = 128
	// jumboMTU is more than any of these adapters can be set to.
	jumboMTU = 10000

	cacheLine = 64
	// adapterPage aligns InfiniBand buffers, as ibdump's are.
	adapterPage = 4096

	minSlots = 64
)

// ring is the buffers that the adapter fills, each with a ready-made request to post it.
type ring struct {
	memory   []byte // outside the Go heap
	slotSize int
	requests []recvWR
	entries  []sge
	// posted counts the buffers for which no completion has been polled.
	posted int
	// The released buffers wait, linked through their requests, to be posted in one call.
	first, last *recvWR
	released    int
	rejected    uintptr // where the provider points at a request that it refuses
}

func slotSize(mtu int, link capture.LinkType) int {
	align := cacheLine
	if link == capture.LinkInfiniBand {
		align = adapterPage
	}
	return (mtu + frameOverhead + align - 1) &^ (align - 1)
}

func (r *ring) allocate(slots int) (err error) {
	r.memory, err = unix.Mmap(-1, 0, slots*r.slotSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return err
	}
	// After a fork, copy-on-write could part the pages from those that the adapter writes.
	return unix.Madvise(r.memory, unix.MADV_DONTFORK)
}

// prepare builds the requests, and releases every buffer.
func (r *ring) prepare(lkey uint32) {
	slots := len(r.memory) / r.slotSize
	r.requests, r.entries = make([]recvWR, slots), make([]sge, slots)
	for i := range slots {
		r.entries[i] = sge{address: uintptr(unsafe.Pointer(&r.memory[i*r.slotSize])), length: uint32(r.slotSize), lkey: lkey}
		r.requests[i] = recvWR{id: uint64(i), list: uintptr(unsafe.Pointer(&r.entries[i])), entries: 1}
		r.release(uint64(i))
	}
}

// frame returns the bytes of a completion, or false if it names none of the ring's.
func (r *ring) frame(c *completion) ([]byte, bool) {
	if c.id >= uint64(len(r.requests)) || int(c.length) > r.slotSize {
		return nil, false
	}
	return r.memory[int(c.id)*r.slotSize:][:c.length], true
}

func (r *ring) release(slot uint64) {
	request := &r.requests[slot]
	request.next = 0
	if r.released == 0 {
		r.first = request
	} else {
		r.last.next = uintptr(unsafe.Pointer(request))
	}
	r.last = request
	r.released++
}

func (r *ring) post(c *context, qp uintptr) error {
	if r.released == 0 {
		return nil
	}
	r.posted += r.released
	r.released = 0
	return try(c.ops.postRecv, qp, uintptr(unsafe.Pointer(r.first)), uintptr(unsafe.Pointer(&r.rejected)))
}

// exhausted reports whether the adapter is out of buffers, or so nearly that it
// may be before more are posted. It is as fresh as the last poll.
func (r *ring) exhausted() bool { return r.posted <= len(r.requests)/minSlots }

func (r *ring) free() error {
	if r.memory == nil {
		return nil
	}
	return unix.Munmap(r.memory)
}
