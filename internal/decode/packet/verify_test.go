package packet_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func TestDecodeAllAgreesWithDecode(t *testing.T) {
	var decoder packet.Decoder
	bad := 0
	for _, name := range testenv.Pcaps(t) {
		r, err := capture.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		var batch capture.Batch
		for r.ReadBatch(&batch) == nil {
			packets := make([]packet.Packet, len(batch.Frames))
			decoder.DecodeAll(batch.Frames, packets)
			for i := range packets {
				var want packet.Packet
				decoder.Decode(&batch.Frames[i], &want)
				if want.CRC == packet.CRCBad {
					bad++
				}
				if packets[i].CRC != want.CRC || i == 0 && !cmp.Equal(packets[i], want) {
					t.Errorf("%s, frame %d: %s", name, want.Frame, cmp.Diff(want, packets[i]))
				}
			}
		}
		r.Close()
	}
	if bad == 0 {
		t.Error("no capture has a bad ICRC, so finding one in a row went untested")
	}
}
