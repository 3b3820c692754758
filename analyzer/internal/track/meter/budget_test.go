package meter

import (
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

func TestBudgetHoldsAndComesBack(t *testing.T) {
	var b Budget
	var meters []*Meter
	for b.Admits(1) {
		meters = append(meters, b.New(0, 0, 0, 0))
	}
	if len(meters) != firstFlows {
		t.Fatalf("%d quiet flows are measured", len(meters))
	}
	for b.Admits(busyPackets) {
		meters = append(meters, b.New(0, 0, 0, 0))
	}
	var finished []*record.Connection
	var drawn, kept int
	for _, m := range meters {
		for i := range record.MaxBuckets {
			m.Sent(Packet{Time: int64(i+1) * int64(time.Second), Bytes: 64, Starts: true})
		}
		c := &record.Connection{Sides: [2]record.Side{{Usage: m.Usage()}}}
		b.Keep(c)
		finished, drawn, kept = append(finished, c), drawn+m.usage.Timeline.Drawn(), kept+weight(c.Sides[record.Client].Usage)
	}
	if len(meters) != maxMeters || drawn == 0 || drawn > sharedBuckets || kept == 0 || kept > sharedBuckets {
		t.Fatalf("%d meters drew %d buckets, and %d are kept", len(meters), drawn, kept)
	}
	for i, m := range meters {
		b.Release(m)
		b.Forget(finished[i])
	}
	if !b.Admits(busyPackets) || b.buckets != sharedBuckets || b.kept != 0 {
		t.Errorf("afterwards, %d buckets are free and %d kept", b.buckets, b.kept)
	}
}

func TestManyCapturesShareTheBudget(t *testing.T) {
	for captures, want := range map[int]int{0: sharedBuckets, fullShares: sharedBuckets, 2 * fullShares: sharedBuckets / 2, 1 << 16: record.MaxBuckets} {
		b := Budget{Captures: captures}
		if b.New(0, 0, 0, 0); b.buckets != want {
			t.Errorf("each of %d captures has %d buckets, want %d", captures, b.buckets, want)
		}
	}
}
