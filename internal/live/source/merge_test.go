package source_test

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

// port numbers its frames, drops every thousandth, and hands them over in blocks as a packet socket does.
type port struct {
	name   string
	times  []time.Time
	block  time.Duration
	size   int
	end    error
	next   int
	closed bool
}

func (p *port) Info() source.Info { return source.Info{Name: p.name} }
func (p *port) Close() error      { p.closed = true; return nil }

func (p *port) Read(b *source.Batch) error {
	if p.next == len(p.times) && p.end != nil {
		b.Warnings = append(b.Warnings, "the port went down")
		return p.end
	}
	if p.next == len(p.times) || time.Until(p.times[p.next]) > source.Wait {
		time.Sleep(source.Wait)
		b.Idle = true
		return nil
	}
	time.Sleep(time.Until(p.times[p.next].Add(p.block)))
	data := make([]byte, 4+p.size)
	for ; p.next < len(p.times) && !p.times[p.next].After(time.Now()) && !b.Full(); p.next++ {
		if binary.BigEndian.PutUint32(data, uint32(p.next)); p.next%1000 == 999 {
			b.Drop(0, 1)
		} else {
			b.Add(p.times[p.next], capture.LinkEthernet, data, len(data))
		}
	}
	return nil
}

func arrivals(random *rand.Rand, n int, within time.Duration) []time.Time {
	times := make([]time.Time, n)
	for i := range times {
		times[i] = time.Now().Add(time.Duration(random.Int64N(int64(within))))
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// merged reads the ports as one until they fail or a second has passed, and holds each frame and drop to its place.
func merged(t *testing.T, ports ...*port) (warnings []string, err error) {
	var sources []source.Source
	for _, p := range ports {
		sources = append(sources, p)
	}
	src, next := source.Merge(sources, 0), make([]int, len(ports))
	var b source.Batch
	var latest time.Time
	for start := time.Now(); err == nil && time.Since(start) < time.Second; {
		b.Reset()
		err = src.Read(&b)
		warnings = append(warnings, b.Warnings...)
		for frames, drop := range b.Runs() {
			for _, f := range frames {
				if number := int(binary.BigEndian.Uint32(f.Data)); number != next[f.Interface] || f.Time.Before(latest) {
					t.Errorf("port %d gave frame %d where %d was due, %v after the last", f.Interface, number, next[f.Interface], f.Time.Sub(latest))
					err = errors.New("out of order")
					break
				}
				latest = f.Time
				next[f.Interface]++
			}
			next[drop.Interface] += int(drop.Count)
		}
	}
	if err == nil && !b.Idle {
		t.Error("silent ports are not idle")
	}
	err = errors.Join(err, src.Close())
	for i, p := range ports {
		if next[i] != len(p.times) || !p.closed {
			t.Errorf("port %d: %d of %d frames accounted for, closed: %t", i, next[i], len(p.times), p.closed)
		}
	}
	return warnings, err
}

func TestMergeKeepsTheOrderOfTime(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			const span = 500 * time.Millisecond
			if _, err := merged(t,
				&port{times: arrivals(random, 10_000, span), size: 100},
				&port{times: arrivals(random, 3000, span), block: 20 * time.Millisecond},
				&port{times: arrivals(random, 4, span), block: 10 * time.Millisecond},
				&port{},
			); err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		})
	}
}

func TestSilentPortDoesNotSlowABusyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Three times what a member holds, all at once.
		flood := &port{times: slices.Repeat([]time.Time{time.Now()}, 6000), size: 8 << 10}
		src := source.Merge([]source.Source{flood, &port{}}, 0)
		start, frames := time.Now(), 0
		for b := new(source.Batch); frames < 3000; frames += len(b.Frames) {
			b.Reset()
			if err := src.Read(b); err != nil {
				t.Fatal(err)
			}
		}
		if waited := time.Since(start); waited > 0 || src.Close() != nil {
			t.Errorf("the flood waited %v", waited)
		}
	})
}

func TestFailureOfOnePortLosesNothingRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, removed := rand.New(rand.NewPCG(1, 0)), errors.New("removed")
		failing := &port{name: "b", times: append(arrivals(random, 50, time.Millisecond), time.Now().Add(5*time.Millisecond)), end: removed}
		warnings, err := merged(t, &port{name: "a", times: arrivals(random, 5000, 9*time.Millisecond)}, failing, &port{})
		if !errors.Is(err, removed) || !slices.Equal(warnings, []string{"b: the port went down"}) {
			t.Errorf("error %v, warnings %q", err, warnings)
		}
	})
}
