//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"testing"
	"time"
)

func TestTickClock(t *testing.T) {
	const mask, kHz, second = 1<<48 - 1, 156_250, 156_250_000
	origin := time.Unix(1_700_000_000, 0)
	clock := tickClock{mask: mask, kHz: kHz, origin: origin, last: mask - 4}
	for _, step := range []struct {
		name  string
		ticks uint64
		want  time.Duration
	}{
		{"across the wrap", 5, 64 * time.Nanosecond},
		{"back across it", mask - 9, -32 * time.Nanosecond},
		{"a week, which overflows a plain product", 7*86400*second - 5, 7 * 24 * time.Hour},
		{"two weeks", 14*86400*second - 5, 14 * 24 * time.Hour},
		{"three weeks, in the second turn", (21*86400*second - 5) & mask, 21 * 24 * time.Hour},
	} {
		if got := clock.time(step.ticks).Sub(origin); got != step.want {
			t.Errorf("%s: got %v, want %v", step.name, got, step.want)
		}
	}
}
