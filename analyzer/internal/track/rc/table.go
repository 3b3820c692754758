package rc

import (
	"iter"
	"math/rand/v2"
)

// table finds values by a hash that the caller computes, with linear probing. Tracking
// looks one up for every packet, and this takes a third of the time of a Go map.
type table[T any] struct {
	slots []slot[T]
	count int
	// seed goes into every hash. It is random, so that no capture can be made to collide.
	seed uint64
}

type slot[T any] struct {
	hash  uint64
	value *T
}

func newTable[T any]() table[T] { return table[T]{slots: make([]slot[T], 64), seed: rand.Uint64() | 1} }

func (t *table[T]) mask() uint64 { return uint64(len(t.slots) - 1) }

// home returns the slot where the search for a hash begins.
func (t *table[T]) home(hash uint64) *slot[T] { return &t.slots[hash&t.mask()] }

// get returns the first value with that hash, without looking at the value itself.
func (t *table[T]) get(hash uint64) *T {
	for i := hash & t.mask(); ; i = (i + 1) & t.mask() {
		if s := &t.slots[i]; s.hash == hash || s.value == nil {
			return s.value
		}
	}
}

func (t *table[T]) insert(hash uint64, value *T) {
	// Each further step of a search is a mispredicted branch, so the table is kept sparse.
	if t.count++; 5*t.count > 2*len(t.slots) {
		old := t.slots
		t.slots = make([]slot[T], 2*len(old))
		for _, s := range old {
			if s.value != nil {
				t.place(s)
			}
		}
	}
	t.place(slot[T]{hash, value})
}

func (t *table[T]) place(s slot[T]) {
	i := s.hash & t.mask()
	for t.slots[i].value != nil {
		i = (i + 1) & t.mask()
	}
	t.slots[i] = s
}

// remove takes out a value, and moves back the entries that had probed past it.
func (t *table[T]) remove(hash uint64, value *T) {
	mask := t.mask()
	hole := hash & mask
	for t.slots[hole] != (slot[T]{hash, value}) {
		if t.slots[hole].value == nil {
			return
		}
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; t.slots[i].value != nil; i = (i + 1) & mask {
		if home := t.slots[i].hash & mask; (i-home)&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = slot[T]{}
	t.count--
}

// all yields the entries in an order that differs from run to run.
func (t *table[T]) all() iter.Seq2[uint64, *T] {
	return func(yield func(uint64, *T) bool) {
		for _, s := range t.slots {
			if s.value != nil && !yield(s.hash, s.value) {
				return
			}
		}
	}
}
