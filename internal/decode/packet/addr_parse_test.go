package packet_test

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

func TestParseAddr(t *testing.T) {
	for typed, want := range map[string]string{
		"192.0.2.1": "192.0.2.1", "::ffff:192.0.2.1": "192.0.2.1", "[FE80::1]": "fe80::1", "fe80::1%eth0": "fe80::1",
		"010": "LID 10", "0xB": "LID 11", "LID 7": "LID 7", "lid:7": "LID 7", "lid0x10": "LID 16",
	} {
		if got, err := packet.ParseAddr(typed); err != nil || got.String() != want {
			t.Errorf("%q is %v (%v), want %s", typed, got, err, want)
		}
	}
	for _, typed := range []string{"", "lid", "node7", "65536", "-1", ":7", "192.0.2", "192.0.2.1:4420"} {
		if got, err := packet.ParseAddr(typed); err == nil {
			t.Errorf("%q is %v, want an error", typed, got)
		}
	}
}
