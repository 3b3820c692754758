package analyzer_test

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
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
			// Twice the packets make the timeline of each direction double once, until it reaches its limit.
			const timelines = 2
			frames := w.Frames()
			// The count takes in the runtime's own rare allocations, which do not recur as ours would.
			allocations, r := allocationsOfSecondHalf(frames)
			for retries := 3; allocations > timelines && retries > 0; retries-- {
				allocations, r = allocationsOfSecondHalf(frames)
			}
			if allocations > timelines || len(r.Connections) != 1 || r.Connections[0].Verdict != analyzer.VerdictHealthy {
				t.Errorf("%v, CM %v: %v allocations for %d packets of %+v", fabric, withCM, allocations, len(frames)/2, r.Connections)
			}
		}
	}
}

func allocationsOfSecondHalf(frames []capture.Frame) (float64, *analyzer.Report) {
	a, half := analyzer.New(analyzer.Options{}), len(frames)/2
	// AllocsPerRun calls once to warm up, and once to measure.
	allocations := testing.AllocsPerRun(1, func() {
		for _, frame := range frames[:half] {
			a.Add(frame)
		}
		frames = frames[half:]
	})
	return allocations, a.Report()
}
