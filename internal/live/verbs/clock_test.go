//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"math/rand/v2"
	"testing"
	"time"
)

const epoch = int64(1_700_000_000 * time.Second)

func noCounter() (uint64, int64, int64, bool) { return 0, 0, 0, false }

// TestClockFollowsTheSystemAndKeepsGaps polls late and irregularly, through bursts and silences of up to an hour.
func TestClockFollowsTheSystemAndKeepsGaps(t *testing.T) {
	const latency = 200 * time.Microsecond
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(d time.Duration) int64 { return random.Int64N(int64(d)) }
		c := clock{mask: 1<<63 - 1, kHz: 1e6, readCounter: noCounter}
		drift, origin := float64(random.IntN(161)-80)/1e6, random.Uint64()
		elapsed := func(now int64) uint64 { return uint64(now - epoch + int64(float64(now-epoch)*drift)) }
		stamp := func(now int64) uint64 { return (origin + elapsed(now)) & c.mask }
		switch seed % 3 {
		case 1:
			c.mask, c.kHz = 1<<48-1, 250_000
			stamp = func(now int64) uint64 { return (origin + elapsed(now)/4) & c.mask }
		case 2:
			stamp = func(now int64) uint64 { ns := origin>>4 + elapsed(now); return ns/1e9<<32 | ns%1e9 }
		}
		now := epoch
		var lastTrue, lastGiven int64
		for range 300 {
			now += upTo([]time.Duration{time.Millisecond, time.Second, 10 * time.Second, time.Hour}[random.IntN(4)])
			from := now - upTo(50*time.Millisecond)
			list, truth := make([]completion, 1+random.IntN(5)), []int64{}
			for i := range list {
				now += upTo(20 * time.Microsecond)
				list[i].stamp, truth = stamp(now), append(truth, now)
			}
			now += upTo(latency)
			c.convert(list, from, now)
			for i, got := range list {
				gap, off := truth[i]-lastTrue, time.Duration(got.time-truth[i])
				// Steering may add to the drift, and a tick's rounding to both.
				if bent := got.time - lastGiven - gap; off.Abs() > 2*latency || lastTrue != 0 && max(bent, -bent) > gap/1700+8 {
					t.Fatalf("seed %d: a time is off by %v, and a gap of %d ns by %d", seed, off, gap, bent)
				}
				lastTrue, lastGiven = truth[i], got.time
			}
		}
		if c.jumps != 0 || c.realTime != (seed%3 == 2) {
			t.Fatalf("seed %d: %+v", seed, c.report())
		}
	}
}

func TestTicksThatLookLikeRealTime(t *testing.T) {
	c := clock{mask: 1<<63 - 1, kHz: 1e6, readCounter: noCounter}
	for turn := range int64(3) {
		now, list := epoch+turn<<32, []completion{{stamp: uint64(turn<<32 + 5)}}
		if c.convert(list, now-1e6, now); list[0].time != now || c.jumps != 0 {
			t.Fatalf("turn %d is off by %d ns, after %d jumps", turn, list[0].time-now, c.jumps)
		}
	}
}

func TestRealTimeOutlivesAStepOfTheSystemClock(t *testing.T) {
	c := clock{mask: 1<<63 - 1, kHz: 1e6, readCounter: noCounter}
	for second, system := range []int64{0, 1, 6, 7, 8, 9} {
		now, list := epoch+system*1e9, []completion{{stamp: uint64(second) << 32}}
		if c.convert(list, now-1e6, now); time.Duration(list[0].time-now).Abs() > time.Millisecond {
			t.Errorf("second %d is off by %d ns", second, list[0].time-now)
		}
	}
	if !c.realTime || c.jumps != 1 {
		t.Errorf("%+v", c.report())
	}
}

func TestCounterAnchorsALatePoll(t *testing.T) {
	const late = int64(40 * time.Millisecond)
	c := clock{mask: 1<<63 - 1, kHz: 1e6, readCounter: func() (uint64, int64, int64, bool) {
		return uint64(77 + late), epoch + late, epoch + late, true
	}}
	list := []completion{{stamp: 77}}
	if c.convert(list, epoch-late, epoch+late); list[0].time != epoch {
		t.Errorf("off by %d ns", list[0].time-epoch)
	}
}

func TestRubbishStampsGivePossibleTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, kHz := range []uint64{1, 156_250, 1e6} {
		c := clock{mask: 1<<64 - 1, kHz: kHz, readCounter: noCounter}
		for now := epoch; now < epoch+1e9; now += 1e6 {
			list := []completion{{stamp: random.Uint64()}, {stamp: 0}, {stamp: random.Uint64()}}
			c.convert(list, now-1e6, now)
			for _, got := range list {
				if time.Duration(got.time-now).Abs() > 101*time.Millisecond {
					t.Fatalf("at %d kHz a time is off by %d ns", kHz, got.time-now)
				}
			}
		}
	}
}
