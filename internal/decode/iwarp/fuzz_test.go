package iwarp_test

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

// FuzzConversation plays any stream by any plan: three bytes a segment, for its
// place, its size and its fate.
func FuzzConversation(f *testing.F) {
	for _, flags := range []byte{0, iwarptest.CRC, both} {
		stream, _ := sends(flags, 0, 700, 30)
		f.Add(stream, flags, []byte{0, 200, 0, 0, 200, 1, 9, 100, 2, 250, 255, 0, 0, 255, 3, 0, 255, 0})
	}
	f.Fuzz(func(t *testing.T, stream []byte, flags byte, plan []byte) {
		w := newWire(0xFFFFFF00, iwarptest.MPA{Flags: flags})
		for at := 0; len(plan) >= 3; plan = plan[3:] {
			from := min(max(at+int(int8(plan[0])), 0), len(stream))
			at = min(from+int(plan[1]), len(stream))
			iwarp.Recognize(segment(0, stream[from:at]))
			if plan[2]&1 != 0 {
				w.sendCut(stream, from, at, int(plan[2]>>2))
			} else {
				w.send(stream, from, at)
			}
			if plan[2]&2 != 0 {
				w.ack(at)
			}
		}
		w.Flush(&w.record)
		for i, got := range w.fpdus {
			if len(got.Head) > min(iwarp.HeadLen, int(got.Length)) || i > 0 && iwarp.Before(got.Seq, w.fpdus[i-1].End) {
				t.Fatalf("FPDU %d overlaps another, or overruns itself: %+v", i, got)
			}
		}
	})
}

func FuzzParseTerminate(f *testing.F) {
	f.Add(iwarptest.SiwTerminate(0, 1, 1, iwarptest.ReadRequest(1, 2, 3, 4))[18:])
	f.Fuzz(func(t *testing.T, body []byte) {
		got, ok := iwarp.ParseTerminate(body)
		if !ok {
			return
		}
		sent := got.Cause
		if got.Swapped {
			sent = sent.Swapped()
		}
		if sent != iwarp.Cause(body[0])<<8|iwarp.Cause(body[1]) || got.String() == "" || got.Offender.String() == "" {
			t.Fatalf("% x gave %+v", body, got)
		}
	})
}
