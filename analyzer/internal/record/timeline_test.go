package record_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

func TestTimelineLosesNothingWithinItsBudget(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	for _, given := range []int{0, 100, 5000} {
		var timeline record.Timeline
		var active time.Duration
		const events = 20_000
		budget, now := given, int64(1)
		for range events {
			step := dice.Int64N(1 << dice.IntN(40))
			part := time.Duration(step * dice.Int64N(2))
			now, active = now+step, active+part
			timeline.Extend(now, part, &budget).Bytes++
			timeline.Extend(now-5, time.Second, &budget) // a clock that steps back
		}
		var sum record.Bucket
		for i, b := range timeline.Buckets {
			if b.To < b.From || i > 0 && b.From < timeline.Buckets[i-1].To {
				t.Fatalf("bucket %d is out of order", i)
			}
			sum.Bytes, sum.Active = sum.Bytes+b.Bytes, sum.Active+b.Active
		}
		if sum.Bytes != events || sum.Active != active || budget < 0 || timeline.Drawn() != given-budget || len(timeline.Buckets) > record.MaxBuckets {
			t.Errorf("budget %d: %d bytes and %v of %v in %d buckets, with %d left", given, sum.Bytes, sum.Active, active, len(timeline.Buckets), budget)
		}
	}
}
