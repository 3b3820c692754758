package trial

import (
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

func TestAnswers(t *testing.T) {
	clock := func(gain, span time.Duration, jumps uint64) Result {
		return Result{Clock: source.Clock{Method: "ticks", Gain: gain, Span: span, Jumps: jumps}}
	}
	for want, r := range map[string]Result{
		"directions  both arrive: 3 sent, 4 received":               {Sent: 3, Received: 4},
		"directions  only one arrives: 0 sent, 4 received":          {Received: 4},
		"directions  cannot tell: 0 sent, 0 received, 9 between":    {Foreign: 9},
		"clock       the system's own":                              {},
		"clock       agrees with the system's: it lost":             clock(-100*time.Microsecond, 5*time.Second, 0),
		"clock       disagrees with the system's: it gained":        clock(50*time.Millisecond, 5*time.Second, 0),
		"clock       disagrees with the system's: it jumped 2":      clock(0, 0, 2),
		"clock       cannot tell":                                   clock(0, time.Millisecond, 0),
		"loss        none seen":                                     {},
		"loss        cannot tell: the sniffer's ring ran empty":     {Stats: live.Stats{Overruns: 1}},
		"loss        25% or more: 10 packets dropped at the source": {Stats: live.Stats{Packets: 75, Dropped: 10}, Missed: 25},
	} {
		var out strings.Builder
		r.Method = "a sniffer QP"
		if err := r.WriteText(&out); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("error %v; want %q in:\n%s", err, want, &out)
		}
	}
}
