// Package slab allocates many small values in a few blocks. With 100,000
// connections, allocating each singly takes longer than tracking it.
package slab

// blockSize is how many values a block holds at most. It makes whole pages of any that hold a pointer.
const blockSize = 1024

// Slab hands out zero values of T. A block lives as long as any of its values,
// so after Limit values the slab allocates them singly, which bounds that waste.
type Slab[T any] struct {
	Limit int
	free  []T
	size  int
}

// New returns a pointer to a zero value.
func (s *Slab[T]) New() *T {
	if len(s.free) == 0 {
		if s.Limit <= 0 {
			return new(T)
		}
		s.size = min(2*s.size+1, blockSize, s.Limit)
		s.free, s.Limit = make([]T, s.size), s.Limit-s.size
	}
	value := &s.free[0]
	s.free = s.free[1:]
	return value
}
