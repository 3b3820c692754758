package track_test

import (
	"math/rand/v2"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

var (
	pushes     = []bth.Operation{bth.SendOnly, bth.WriteOnly, bth.SendOnlyImm, bth.WriteOnlyImm}
	operations = append(slices.Clone(pushes), bth.ReadRequest, bth.FetchAdd, bth.CompareSwap)

	// steady is the ACK timeout of code 14 with seven retries.
	steady = slices.Repeat([]time.Duration{ib.Timeout(14).Duration()}, 7)
	// growing is what ConnectX adapters do, whatever their timeout: quick resends that double, then slow ones.
	growing = append([]time.Duration{2 * ms, 4 * ms, 8 * ms, 16 * ms, 32 * ms, 64 * ms}, slices.Repeat([]time.Duration{537 * ms}, 7)...)
)

const us, ms = time.Microsecond, time.Millisecond

// job is a few connections between two hosts, about to run.
type job struct {
	*dialogue.Wire
	*dialogue.Simulation
	clients []*dialogue.QP
	withCM  bool
	// bytes is all the payload that was posted.
	bytes uint64
}

func drawJob(t *rapid.T, ops []bth.Operation, adapter dialogue.Adapter) *job {
	w := dialogue.New(rapid.SampledFrom(dialogue.Fabrics).Draw(t, "fabric"))
	j := &job{Wire: w, Simulation: w.Simulate(), withCM: rapid.Bool().Draw(t, "CM")}
	mtu := 256 << rapid.IntRange(0, 4).Draw(t, "MTU")
	lockstep := rapid.Bool().Draw(t, "same first PSN and port")
	for i := range rapid.IntRange(1, 3).Draw(t, "QPs") {
		client, server := w.Pair(w.Host(1), w.Host(2))
		client.MTU, server.MTU = mtu, mtu
		if lockstep {
			client.PSN, server.PSN, client.SrcPort, server.SrcPort = 0, 0, 0xC000, 0xC000
		} else if i == 0 && rapid.Bool().Draw(t, "wrap") {
			client.PSN = 0xFFFFFA
		}
		if j.clients = append(j.clients, client); j.withCM {
			client.Connect()
		}
	}
	for _, client := range j.clients {
		for _, q := range []*dialogue.QP{client, client.Peer}[:rapid.IntRange(1, 2).Draw(t, "directions")] {
			adapter.Depth = rapid.SampledFrom([]int{1, 2, 16}).Draw(t, "depth")
			adapter.AckDelay = rapid.SampledFrom([]time.Duration{0, 5 * us}).Draw(t, "ACK delay")
			work := drawWork(t, ops, mtu)
			j.Post(q, adapter, work...)
			for _, w := range work {
				j.bytes += uint64(w.Size)
			}
		}
	}
	return j
}

func drawWork(t *rapid.T, ops []bth.Operation, mtu int) []dialogue.Work {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) dialogue.Work {
		op := rapid.SampledFrom(ops).Draw(t, "operation")
		if op == bth.FetchAdd || op == bth.CompareSwap {
			return dialogue.Work{Operation: op, Size: 8}
		}
		size := rapid.SampledFrom([]int{64, 0, 1, mtu, mtu + 1, 3 * mtu, 6*mtu - 5}).Draw(t, "size")
		return dialogue.Work{Operation: op, Size: size}
	}), 1, 12).Draw(t, "work")
}

// finish runs the job to its end, and reports whether all its work completed.
// A last message each way shows that it did: an answer on the wire does not prove that it arrived.
func (j *job) finish() bool {
	done := j.Run()
	for _, client := range j.clients {
		client.Peer.Ack(client.Send(0))
		client.Ack(client.Peer.Send(0))
		if j.withCM {
			client.Disconnect()
		}
	}
	return done
}

// drawEnd returns what the sniffer on one of the two hosts saw.
func drawEnd(t *rapid.T, w *dialogue.Wire) []capture.Frame {
	return w.At(w.Host(rapid.IntRange(1, 2).Draw(t, "sniffing host")))
}

// drawChance returns a coin that comes up true in one of the given numbers of 100 throws.
func drawChance(t *rapid.T, label string, percents ...int) func() bool {
	percent := rapid.SampledFrom(percents).Draw(t, label)
	if percent == 0 {
		return func() bool { return false }
	}
	random := rand.New(rand.NewPCG(rapid.Uint64Range(0, 1000).Draw(t, label+" seed"), 0))
	return func() bool { return random.IntN(100) < percent }
}

// drawFlawedCapture sniffs as badly as real sniffers and mirrors do.
func drawFlawedCapture(t *rapid.T, w *dialogue.Wire) []capture.Frame {
	drop := drawChance(t, "drops", 0, 5, 30)
	deaf := rapid.SampledFrom([]int{0, 0, 0, 1, 2}).Draw(t, "unheard host")
	snapLen := rapid.SampledFrom([]int{0, 0, 96, 128, 200}).Draw(t, "snap length")
	for _, p := range w.Packets {
		p.Missed, p.SnapLen = drop() || p.From == w.Host(deaf), snapLen
	}
	frames := drawEnd(t, w)
	frames = frames[rapid.IntRange(0, len(frames)/2).Draw(t, "late start"):]
	frames = frames[:len(frames)-rapid.IntRange(0, len(frames)/2).Draw(t, "early end")]

	swap := drawChance(t, "swaps", 0, 10)
	for i := 1; i < len(frames); i++ {
		if a, b := &frames[i-1], &frames[i]; swap() {
			*a, *b = *b, *a
			a.Time, b.Time = b.Time, a.Time
			i++
		}
	}
	twice := drawChance(t, "copies", 0, 20, 100)
	var mirrored []capture.Frame
	for _, f := range frames {
		if mirrored = append(mirrored, f); twice() {
			mirrored = append(mirrored, f)
		}
	}
	return mirrored
}
