package record

import (
	"math"
	"math/bits"
	"slices"
)

// Histogram counts values in bins of which each power of two has 32, so that a quantile is off by 3% at most.
// It holds only the bins between its least and its greatest value: 512 bytes for each doubling. The zero value is empty.
type Histogram struct {
	Count, Min, Max uint64
	// bins[0] is the bin with the number first.
	first int
	bins  []bin
}

// bin keeps a sum, so that values which are all the same, as sizes often are, come out exactly.
type bin struct{ count, sum uint64 }

const binBits = 5

func binOf(value uint64) int {
	shift := max(bits.Len64(value)-binBits-1, 0)
	return shift<<binBits + int(value>>shift)
}

// Add takes in one value.
func (h *Histogram) Add(value uint64) { h.AddMany(value, 1) }

// AddMany takes in a value n times.
func (h *Histogram) AddMany(value, n uint64) {
	if n == 0 {
		return
	}
	if h.Count == 0 || value < h.Min || value > h.Max {
		h.widen(value, value)
	}
	b := &h.bins[binOf(value)-h.first]
	b.count, b.sum, h.Count = b.count+n, b.sum+value*n, h.Count+n
}

func (h *Histogram) widen(low, high uint64) {
	if h.Count == 0 {
		h.Min, h.Max, h.first, h.bins = low, high, binOf(low), make([]bin, 1)
	}
	h.Min, h.Max = min(h.Min, low), max(h.Max, high)
	if first, last := binOf(h.Min), binOf(h.Max); first < h.first || last >= h.first+len(h.bins) {
		// Whole powers of two at a time leave less garbage.
		const part = 1<<binBits - 1
		wider := make([]bin, (last|part)-(first&^part)+1)
		copy(wider[h.first-first&^part:], h.bins)
		h.first, h.bins = first&^part, wider
	}
}

// Merge adds the values of another histogram.
func (h *Histogram) Merge(other *Histogram) {
	if other.Count == 0 {
		return
	}
	h.widen(other.Min, other.Max)
	for i, b := range other.bins {
		if b.count > 0 {
			own := &h.bins[other.first-h.first+i]
			own.count, own.sum = own.count+b.count, own.sum+b.sum
		}
	}
	h.Count += other.Count
}

// Quantile returns the value that a share q of all lie below, or 0 of nothing. Quantile(0.5) is the median.
func (h *Histogram) Quantile(q float64) uint64 {
	rank := uint64(math.Floor(q * float64(h.Count)))
	for _, b := range h.bins {
		if rank < b.count {
			return min(max(b.sum/b.count, h.Min), h.Max)
		}
		rank -= b.count
	}
	return h.Max
}

// Divide adds to counts how many values are at most the first of some ascending bounds, how many more at most the next,
// and so on, with the rest in a last count. It returns their sum. A bound takes in the whole of its bin.
func (h *Histogram) Divide(bounds, counts []uint64) (sum uint64) {
	part := 0
	for i, b := range h.bins {
		for part < len(bounds) && binOf(bounds[part]) < h.first+i {
			part++
		}
		counts[part], sum = counts[part]+b.count, sum+b.sum
	}
	return sum
}

// Clone returns a copy that shares nothing.
func (h *Histogram) Clone() Histogram {
	c := *h
	c.bins = slices.Clone(h.bins)
	return c
}
