package html

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
)

func TestTickLabels(t *testing.T) {
	height := func(low, high int64) axis {
		a, _ := heightAxis(low, high, "bytes", "kB", "MB")
		return a
	}
	for _, c := range []struct {
		axis
		want []string
	}{
		{height(0, 0), []string{"0", "1"}},
		{height(-3, 7), []string{"-2", "0", "2", "4", "6"}},
		{height(0, 1400), []string{"0", "500", "1,000"}},
		{height(0, 12_500_000), []string{"0", "5", "10"}},
		{timeAxis(138_861, 2_172_763), []string{"0.5", "1.0", "1.5", "2.0"}},
		{timeAxis(3_000_001, 3_000_003), []string{"3.000001", "3.000002", "3.000003"}},
		{timeAxis(0, 90e6), []string{"0", "20", "40", "60", "80"}},
	} {
		var got []string
		for _, tick := range c.Ticks() {
			got = append(got, tick.Label)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%d to %d: got %q, want %q", c.low, c.high, got, c.want)
		}
	}
}

func TestTraces(t *testing.T) {
	x, y := axis{0, 10, 100, 200, 1}, axis{0, 5, 50, 0, 1}
	points := []ladder.Point{{}, {At: time.Nanosecond}, {At: 4 * time.Microsecond, Position: 5}}
	got := []string{traceOf(ladder.PointData, points, x, y).Path, traceOf(ladder.PointAck, points, x, y).Path}
	if diff := cmp.Diff([]string{"M100 50m0-4v8M140 0m0-4v8", "M100 50H140V0H498"}, got); diff != "" {
		t.Error(diff)
	}
}
