package analyzer_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// On Soft-RoCE the IP ID tells a resend from its original, so only the right frame has the same bytes.
func TestSamePacketHasTheSameBytes(t *testing.T) {
	type place struct {
		capture int
		frame   uint64
	}
	for _, name := range []string{"reordering", "ack-timeout-too-short", "ecmp-dead-path"} {
		folder := filepath.Join("..", "testdata", "pcaps", name)
		r := readNamed(t, analyzer.Options{}, filepath.Join(folder, "client.pcap"), filepath.Join(folder, "server.pcap"))
		data, owner := map[place][]byte{}, map[place]*analyzer.Connection{}
		err := r.Replay(t.Context(), nil, func(e *analyzer.Event, f *capture.Frame) bool {
			if at := (place{e.Capture, e.Frame}); e.Connection != 0 {
				data[at], owner[at] = bytes.Clone(f.Data), r.Connection(e.Connection)
			}
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		var twins uint64
		for at, c := range owner {
			other, frame, ok := c.SamePacket(at.capture, at.frame)
			if !ok {
				continue
			}
			twins++
			back, backFrame, _ := c.SamePacket(other, frame)
			if other == at.capture || (place{back, backFrame}) != at || !bytes.Equal(data[at], data[place{other, frame}]) {
				t.Errorf("%s: %v leads to %d:%d, and back to %d:%d", name, at, other, frame, back, backFrame)
			}
		}
		if want := 2 * (r.Paths[0].Arrived + r.Paths[1].Arrived); twins != want {
			t.Errorf("%s: %d frames have a twin, want %d", name, twins, want)
		}
	}
}
