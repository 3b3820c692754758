package analyzer

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Timeline is bytes against time: up to 1,024 intervals, in order, that do not overlap.
// Idle time takes none, so bursts keep their detail however far apart they are.
type Timeline []Interval

// Interval is a time in which bytes moved.
type Interval struct {
	Start    time.Time     `json:"start"`
	Duration time.Duration `json:"duration_ns"`
	Bytes    uint64        `json:"bytes"`
}

// End returns when the interval ends.
func (i Interval) End() time.Time { return i.Start.Add(i.Duration) }

// Rates divides the time between from and to into n equal parts, and returns the bytes a second in each.
func (t Timeline) Rates(from, to time.Time, n int) []float64 {
	rates := make([]float64, max(n, 0))
	if n <= 0 || !to.After(from) {
		return rates
	}
	step := float64(to.Sub(from)) / float64(n)
	for _, in := range t {
		start, length := float64(in.Start.Sub(from))/step, float64(max(in.Duration, 1))/step
		for i := int(min(max(start, 0), float64(n))); i < n && float64(i) < start+length; i++ {
			part := (min(start+length, float64(i+1)) - max(start, float64(i))) / length
			rates[i] += float64(in.Bytes) * part / step * float64(time.Second)
		}
	}
	return rates
}

// Bursts splits the timeline at each silence of more than a fifth of its whole time, and returns each
// part as one interval. They are the places to zoom in on.
func (t Timeline) Bursts() (bursts []Interval) {
	const silentPart = 5
	for _, in := range t {
		if n := len(bursts); n == 0 || in.Start.Sub(bursts[n-1].End()) > t[len(t)-1].End().Sub(t[0].Start)/silentPart {
			bursts = append(bursts, Interval{Start: in.Start})
		}
		b := &bursts[len(bursts)-1]
		b.Duration, b.Bytes = in.End().Sub(b.Start), b.Bytes+in.Bytes
	}
	return bursts
}

// step is some bytes that moved evenly between two times.
type step struct {
	from, to int64
	bytes    float64
}

// flatten turns spans that may overlap, in order of their starts, into steps that do not.
func flatten(spans []span) []step {
	type edge struct {
		time int64
		rate float64
	}
	starts, ends := make([]edge, 0, len(spans)), make([]edge, 0, len(spans))
	for _, s := range spans {
		if to := max(s.to, s.from+1); s.bytes > 0 {
			rate := s.bytes / float64(to-s.from)
			starts, ends = append(starts, edge{s.from, rate}), append(ends, edge{to, -rate})
		}
	}
	slices.SortFunc(ends, func(a, b edge) int { return cmp.Compare(a.time, b.time) })
	steps := make([]step, 0, 2*len(starts))
	for last := (edge{}); len(ends) > 0; {
		open, next := len(ends) > len(starts), ends[0]
		if len(starts) > 0 && starts[0].time < next.time {
			next, starts = starts[0], starts[1:]
		} else {
			ends = ends[1:]
		}
		if !open {
			last.rate = 0 // and with it what rounding left
		} else if next.time > last.time {
			steps = append(steps, step{last.time, next.time, max(last.rate, 0) * float64(next.time-last.time)})
		}
		last = edge{next.time, last.rate + next.rate}
	}
	return steps
}

// coarsen merges steps until they are few enough.
func coarsen(steps []step) Timeline {
	if len(steps) == 1 {
		return Timeline{{timeOf(steps[0].from), time.Duration(steps[0].to - steps[0].from), whole(steps[0].bytes)}}
	}
	var merged record.Timeline
	budget, before := record.MaxBuckets, 0.0
	for _, s := range steps {
		merged.Extend(s.to, time.Duration(s.to-s.from), &budget).Bytes += whole(before+s.bytes) - whole(before)
		before += s.bytes
	}
	t := make(Timeline, len(merged.Buckets))
	for i, b := range merged.Buckets {
		t[i] = Interval{timeOf(b.From), time.Duration(b.To - b.From), b.Bytes}
	}
	return t
}

// A peak lasts long enough to even out the jitter of software timestamps, and for one packet more or less not to matter.
const (
	peakTime    = time.Millisecond
	peakPackets = 16
)

// peakOf returns the bytes a second in the busiest time of that length which begins with a step.
func peakOf(steps []step, length time.Duration) float64 {
	var most, inside float64
	next := 0 // the first step that ends after the time
	for _, s := range steps {
		end := s.from + int64(length)
		for ; next < len(steps) && steps[next].to <= end; next++ {
			inside += steps[next].bytes
		}
		bytes := inside
		if next < len(steps) && steps[next].from < end {
			cut := steps[next]
			bytes += cut.bytes * float64(end-cut.from) / float64(cut.to-cut.from)
		}
		most, inside = max(most, bytes), inside-s.bytes
	}
	return perSecond(most, length)
}
