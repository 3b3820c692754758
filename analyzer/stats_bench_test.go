package analyzer_test

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

// BenchmarkTotal times the line of what moved, which every healthy report has, over 10,000 short connections.
func BenchmarkTotal(b *testing.B) {
	w := dialogue.New(dialogue.RoCEv2)
	for range 10_000 {
		client, server := w.Pair(w.Host(1), w.Host(2))
		server.Ack(client.Send(64))
	}
	r := recording(w.Frames()).analyzed()
	for b.Loop() {
		r.Total()
	}
}
