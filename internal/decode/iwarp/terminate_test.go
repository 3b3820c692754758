package iwarp_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

func TestParseTerminate(t *testing.T) {
	read := iwarptest.ReadRequest(3, 0x1200, 0x40, 512)
	readHeader := iwarp.Header{Opcode: iwarp.ReadRequest, Last: true, Queue: 1, MSN: 3, HasRead: true,
		Read: iwarp.Read{SinkSTag: 0x5100, SourceSTag: 0x1200, SourceOffset: 0x40, Size: 512}}
	tests := []struct {
		name string
		body []byte
		want iwarp.Terminate
		text string
	}{
		// Recorded from Linux 6.12, which logged "layer 1, type 2, code 2".
		{"siw, no receive", unhex(t, "210203000040414300000000000000000000000100000000"),
			iwarp.Terminate{Cause: iwarp.NoReceive, Swapped: true, HasOffender: true, Offender: iwarp.Header{Opcode: iwarp.Send, Last: true, MSN: 1}},
			"DDP: no buffer available"},
		{"siw, bad STag", unhex(t, "110003000040c140cd5dd30000007f352af9e000"),
			iwarp.Terminate{Cause: iwarp.TaggedInvalidSTag, HasOffender: true,
				Offender: iwarp.Header{Tagged: true, Last: true, STag: 0xcd5dd300, Offset: 0x7f352af9e000}},
			"DDP: invalid STag"},
		{"READ out of bounds", iwarptest.Terminate(0, 1, 1, read)[18:],
			iwarp.Terminate{Cause: iwarp.SourceOutOfBounds, HasOffender: true, Offender: readHeader}, "RDMAP: base or bounds violation"},
		{"siw, READ out of bounds", iwarptest.SiwTerminate(0, 1, 1, read)[18:],
			iwarp.Terminate{Cause: iwarp.SourceOutOfBounds, Swapped: true, HasOffender: true, Offender: readHeader}, "RDMAP: base or bounds violation"},
		{"bad CRC", iwarptest.Terminate(2, 0, 2, nil)[18:], iwarp.Terminate{Cause: iwarp.CRCMismatch}, "MPA: bad CRC"},
		{"siw, bad CRC, with no flag to betray it", iwarptest.SiwTerminate(2, 0, 2, nil)[18:],
			iwarp.Terminate{Cause: iwarp.CRCMismatch, Swapped: true}, "MPA: bad CRC"},
		{"both readings exist", iwarptest.Terminate(0, 2, 6, nil)[18:], iwarp.Terminate{Cause: 0x0206, Ambiguous: true}, "RDMAP: unexpected opcode"},
		{"undefined", []byte{0x53, 9, 0, 0}, iwarp.Terminate{Cause: 0x5309}, "layer 5: error type 3, code 9"},
		{"offender cut", iwarptest.Terminate(0, 1, 1, read)[18:30], iwarp.Terminate{Cause: iwarp.SourceOutOfBounds}, "RDMAP: base or bounds violation"},
	}
	for _, tt := range tests {
		got, ok := iwarp.ParseTerminate(tt.body)
		if diff := cmp.Diff(tt.want, got); !ok || diff != "" || got.String() != tt.text {
			t.Errorf("%s: %q, %v\n%s", tt.name, got, ok, diff)
		}
	}
	if _, ok := iwarp.ParseTerminate([]byte{0x21, 2}); ok {
		t.Error("a body without its flags was decoded")
	}
}
