package slab

import "testing"

func TestValuesAreZeroAndDistinct(t *testing.T) {
	const limit = 4 * blockSize
	s := Slab[[32]int]{Limit: limit}
	var values []*[32]int
	for i := range limit + 10 {
		v := s.New()
		if *v != [32]int{} {
			t.Fatalf("value %d is not zero", i)
		}
		v[0], v[31] = i, i
		values = append(values, v)
	}
	for i, v := range values {
		if v[0] != i || v[31] != i {
			t.Fatalf("value %d was overwritten", i)
		}
	}
	if s.Limit != 0 || len(s.free) != 0 {
		t.Errorf("past the limit, %d more are allowed and %d are in stock", s.Limit, len(s.free))
	}
}
