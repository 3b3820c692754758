package metrics

import (
	"fmt"
	"sync"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// roundTripBounds run from one switch to a retransmission timeout.
var roundTripBounds = []time.Duration{
	2 * time.Microsecond, 5 * time.Microsecond, 10 * time.Microsecond, 20 * time.Microsecond, 50 * time.Microsecond,
	100 * time.Microsecond, 200 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second,
}

// traffic keeps counters that only grow, from reports that forget connections and revise estimates.
type traffic struct {
	mu    sync.Mutex
	bytes uint64
	// counted is the most that each remembered connection has been seen to deliver.
	counted map[int]uint64
	// roundTrips and waited are the totals, and previous what the report before showed.
	roundTrips, previous []uint64
	waited, waitedBefore time.Duration
}

func (t *traffic) expose(p *page, r *analyzer.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(r)
	p.family("delivered_bytes_total", "Payload delivered, each byte once, whether or not it was captured.").sample("", t.bytes)
	p.describe("round_trip_seconds", "Time from a request to its response, on the connections that are measured.", "histogram")
	var count uint64
	for i, n := range t.roundTrips {
		bound := "+Inf"
		if count += n; i < len(roundTripBounds) {
			bound = fmt.Sprint(roundTripBounds[i].Seconds())
		}
		p.sample(fmt.Sprintf("_bucket{le=%q}", bound), count)
	}
	fmt.Fprintf(p, "%s_sum %g\n", p.name, t.waited.Seconds())
	p.sample("_count", count)
}

func (t *traffic) add(r *analyzer.Report) {
	counted := make(map[int]uint64, len(r.Connections))
	for i := range r.Connections {
		c := &r.Connections[i]
		counted[c.ID] = max(t.counted[c.ID], c.Bytes)
		t.bytes += counted[c.ID] - t.counted[c.ID]
	}
	counts, waited := r.CountRoundTrips(roundTripBounds)
	if t.previous == nil {
		t.roundTrips, t.previous = make([]uint64, len(counts)), make([]uint64, len(counts))
	}
	for i, n := range counts {
		t.roundTrips[i] += n - min(n, t.previous[i])
	}
	t.waited += max(0, waited-t.waitedBefore)
	t.counted, t.previous, t.waitedBefore = counted, counts, waited
}
