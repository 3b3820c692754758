package track_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

func totalBytes(r *analyzer.Report) (n uint64) {
	for _, c := range r.Connections {
		n += c.Bytes
	}
	return n
}

func TestHealthyTrafficIsCountedExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := drawJob(t, operations, dialogue.Adapter{})
		j.finish()
		frames := drawEnd(t, j.Wire)
		r := analyze(frames)
		healthy := !slices.ContainsFunc(r.Connections, func(c analyzer.Connection) bool { return c.Verdict != analyzer.VerdictHealthy })
		if !healthy || len(r.Findings) > 0 || len(r.Connections) != len(j.clients) || totalBytes(r) != j.bytes {
			t.Fatalf("want %d healthy connections, no finding and %d bytes; got %d bytes%s", len(j.clients), j.bytes, totalBytes(r), transcript(r, frames))
		}
	})
}

func TestAFlawedCaptureOfHealthyTrafficShowsNoFault(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := drawJob(t, operations, dialogue.Adapter{})
		j.finish()
		frames := drawFlawedCapture(t, j.Wire)
		if r := analyze(frames); len(faults(r)) > 0 {
			t.Fatalf("false alarm%s", transcript(r, frames))
		}
	})
}

func TestLossThatIsRepairedIsPacketLoss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		timeouts := rapid.SampledFrom([][]time.Duration{steady, growing}).Draw(t, "timeouts")
		j := drawJob(t, operations, dialogue.Adapter{Timeouts: timeouts})
		lose, requestLost := drawChance(t, "loss", 2, 10, 25), false
		j.Network = func(p *dialogue.Packet) {
			p.Lost = lose()
			requestLost = requestLost || p.Lost && !p.Opcode.Operation().IsResponse()
		}
		if !j.finish() {
			t.Skip("the retries ran out")
		}
		frames := drawEnd(t, j.Wire)
		r := analyze(frames)
		if found := faults(r); len(found) > 0 && !slices.Equal(found, []string{"warning packet-loss"}) {
			t.Fatalf("want only a warning of packet loss%s", transcript(r, frames))
		}
		if len(r.Connections) != len(j.clients) {
			t.Fatalf("want %d connections%s", len(j.clients), transcript(r, frames))
		}
		// The receiver cannot know of a last packet that was lost, but its sender always does.
		if !requestLost {
			return
		}
		if len(faults(analyze(j.At(j.Host(1)))))+len(faults(analyze(j.At(j.Host(2))))) == 0 {
			t.Fatalf("neither end shows the loss%s", transcript(r, frames))
		}
	})
}

func TestADeadPathIsOneErrorAtAnyResendIntervals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		timeouts := rapid.SampledFrom([][]time.Duration{steady, growing}).Draw(t, "timeouts")
		j := drawJob(t, pushes, dialogue.Adapter{Timeouts: timeouts})
		left, clientStuck := rapid.IntRange(0, 30).Draw(t, "packets before the cut"), false
		j.Network = func(p *dialogue.Packet) {
			left--
			p.Lost = left < 0
			clientStuck = clientStuck || p.Lost && p.From == j.Host(1) && !p.Opcode.Operation().IsResponse()
		}
		if j.Run(); !clientStuck {
			t.Skip("the clients finished in time")
		}
		frames := j.At(j.Host(1))
		r := analyze(frames)
		for _, f := range r.Findings {
			guess := f.Confidence == analyzer.ConfidenceLikely && f.Check == "mtu-black-hole"
			if f.Severity != analyzer.SeverityNote && f.Check != "no-response" && !guess {
				t.Fatalf("one end cannot tell why%s", transcript(r, frames))
			}
		}
		if len(faults(r)) == 0 {
			t.Fatalf("missed%s", transcript(r, frames))
		}
	})
}

func TestAdaptiveRoutingIsNoFault(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := drawJob(t, operations, dialogue.Adapter{OutOfOrder: true})
		random := rand.New(rand.NewPCG(rapid.Uint64Range(0, 1000).Draw(t, "seed"), 0))
		j.Network = func(p *dialogue.Packet) {
			if !p.Opcode.Operation().IsResponse() {
				p.Delay += time.Duration(random.IntN(8)) * us
			}
		}
		j.finish()
		frames := drawEnd(t, j.Wire)
		r := analyze(frames)
		if len(faults(r)) > 0 || r.Captures[0].Missed > 0 || len(r.Connections) != len(j.clients) || totalBytes(r) != j.bytes {
			t.Fatalf("want %d connections, %d bytes, nothing missed and no fault; got %d bytes%s", len(j.clients), j.bytes, totalBytes(r), transcript(r, frames))
		}
	})
}
