package metrics

import (
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

func TestTrafficOnlyGrows(t *testing.T) {
	w := dialogue.New(dialogue.RoCEv2)
	client, server := w.Pair(w.Host(1), w.Host(2))
	for range 3 {
		server.Ack(client.Write(1000))
	}
	a := analyzer.New(analyzer.Options{})
	for _, frame := range w.Frames() {
		a.Add(frame)
	}
	var moved traffic
	// The second scrape finds nothing new, and by the third the connection is forgotten.
	for _, r := range []*analyzer.Report{a.Report(), a.Report(), {}} {
		var p page
		moved.expose(&p, r)
		for _, line := range []string{
			"delivered_bytes_total 3000", "round_trip_seconds histogram", `round_trip_seconds_bucket{le="5e-06"} 0`,
			`round_trip_seconds_bucket{le="1e-05"} 3`, `round_trip_seconds_bucket{le="+Inf"} 3`, "round_trip_seconds_sum 3e-05", "round_trip_seconds_count 3",
		} {
			if !strings.Contains(p.String(), prefix+line+"\n") {
				t.Fatalf("no line %s in\n%s", line, &p)
			}
		}
	}
}
