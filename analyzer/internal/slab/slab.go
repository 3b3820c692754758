// Package slab allocates many small values in a few large blocks.
//
// A capture of 100,000 connections spends more time in page faults than in
// tracking. Large blocks can be backed by huge pages, which take 512 times fewer.
package slab

import (
	"unsafe"

	"github.com/ibdump-analyze/ibdump-analyze/internal/prefetch"
)

const (
	firstBlock = 32
	growth     = 4
	// largestBlock bounds, in bytes, what a last block leaves unused.
	largestBlock = 8 << 20
	hugePage     = 2 << 20
	// lookahead is how many bytes ahead of their use a large block's pages are asked for.
	lookahead = hugePage / 8
)

// Slab hands out zero values of T. A block lives as long as any of its values,
// so after Limit values the slab allocates them singly, which bounds that waste.
type Slab[T any] struct {
	Limit int
	free  []T
	size  int
	// unasked counts the values at the end of free whose pages nobody has asked for.
	unasked int
}

// New returns a pointer to a zero value.
func (s *Slab[T]) New() *T {
	if len(s.free) == 0 {
		if s.Limit <= 0 {
			return new(T)
		}
		s.size = min(max(firstBlock, s.size*growth), largestBlock/int(unsafe.Sizeof(s.free[0])), s.Limit)
		s.free, s.Limit = Make[T](s.size), s.Limit-s.size
		s.unasked = s.size
	}
	// Clearing a huge page takes a millisecond, which another core can spend.
	if step := lookahead / int(unsafe.Sizeof(s.free[0])); len(s.free)-s.unasked < step && s.unasked >= step {
		go populate(unsafe.Pointer(&s.free[len(s.free)-s.unasked]), lookahead)
		s.unasked -= step
	}
	value := &s.free[0]
	if s.free = s.free[1:]; len(s.free) > 1 {
		prefetch.ForWriting(prefetch.Value(&s.free[1]))
	}
	return value
}

// Make is make([]T, n), with huge pages if the slice is large and the system has them.
func Make[T any](n int) []T {
	block := make([]T, n)
	if size := uintptr(n) * unsafe.Sizeof(block[0]); size >= hugePage/2 {
		preferHugePages(uintptr(unsafe.Pointer(&block[0])), size)
	}
	return block
}
