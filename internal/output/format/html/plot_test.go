package html

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
)

func TestTickLabels(t *testing.T) {
	for _, c := range []struct {
		low, high int64
		labels    func(int64) func(int64) string
		want      []string
	}{
		{0, 0, scaled, []string{"0"}},
		{-3, 7, scaled, []string{"-2", "0", "2", "4", "6"}},
		{0, 1400, scaled, []string{"0", "500", "1,000"}},
		{0, 12_500_000, scaled, []string{"0", "5M", "10M"}},
		{138_861, 2_172_763, seconds, []string{"0.5", "1.0", "1.5", "2.0"}},
		{3_000_001, 3_000_003, seconds, []string{"3.000001", "3.000002", "3.000003"}},
		{0, 90e6, seconds, []string{"0", "20", "40", "60", "80"}},
	} {
		a := axis{c.low, c.high, 0, 100}
		var got []string
		for _, tick := range a.ticks(c.labels(a.step())) {
			got = append(got, tick.Label)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%d to %d: got %q, want %q", c.low, c.high, got, c.want)
		}
	}
}

func TestTraces(t *testing.T) {
	x, y := axis{0, 10, 100, 200}, axis{0, 5, 50, 0}
	points := []ladder.Point{{}, {At: time.Nanosecond}, {At: 4 * time.Microsecond, Position: 5}}
	got := []string{traceOf(ladder.PointData, points, x, y).Path, traceOf(ladder.PointAck, points, x, y).Path}
	if diff := cmp.Diff([]string{"M100 50m0-4v8M140 0m0-4v8", "M100 50H140V0H506"}, got); diff != "" {
		t.Error(diff)
	}
}
