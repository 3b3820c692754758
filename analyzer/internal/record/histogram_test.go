package record_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

func TestHistogramAgreesWithASortedList(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var parts [2]record.Histogram
		values, octaves := make([]uint64, 1+dice.IntN(300)), 1+40*dice.Float64()
		for i := range values {
			values[i] = uint64(math.Exp2(octaves*dice.Float64())) - 1
			parts[dice.IntN(2)].Add(values[i])
		}
		h := parts[0].Clone()
		h.Merge(&parts[1])
		slices.Sort(values)
		for _, q := range []float64{0, 0.5, 0.99, 1} {
			got, want := h.Quantile(q), values[min(int(q*float64(len(values))), len(values)-1)]
			if math.Abs(float64(got)-float64(want)) > float64(want)/32 {
				t.Fatalf("quantile %v of %v: got %d, want %d", q, values, got, want)
			}
		}
		counts := make([]uint64, 2)
		h.Divide([]uint64{31}, counts)
		if small, _ := slices.BinarySearch(values, 32); !slices.Equal(counts, []uint64{uint64(small), uint64(len(values) - small)}) {
			t.Fatalf("%v divides at 31 into %v", values, counts)
		}
	}
}
