package analyzer_test

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/dialogue"
)

func TestPacketsOfAKnownFlowAllocateNothing(t *testing.T) {
	for _, fabric := range dialogue.Fabrics {
		for _, withCM := range []bool{true, false} {
			w := dialogue.New(fabric)
			client, server := w.Pair(w.Host(1), w.Host(2))
			if withCM {
				client.Connect()
			}
			for range 100 {
				for _, request := range []*dialogue.Packet{client.Send(64), client.Write(3000), client.Read(3000), client.Atomic()} {
					server.Ack(request)
				}
				server.Exchange(1)
				server.CNP()
			}
			frames := w.Frames()
			// AllocsPerRun calls once to warm up, and once to measure: half of the frames each.
			a, half := analyzer.New(analyzer.Options{}), len(frames)/2
			allocations := testing.AllocsPerRun(1, func() {
				for _, frame := range frames[:half] {
					a.Add(frame)
				}
				frames = frames[half:]
			})
			if r := a.Report(); allocations != 0 || len(r.Connections) != 1 || r.Connections[0].Verdict != analyzer.VerdictHealthy {
				t.Errorf("%v, CM %v: %v allocations for %d packets of %+v", fabric, withCM, allocations, half, r.Connections)
			}
		}
	}
}
