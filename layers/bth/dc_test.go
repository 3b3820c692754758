package bth_test

import (
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

func TestDecodeDC(t *testing.T) {
	write := slices.Concat([]byte{0x4a, 0x10, 11: 9}, slices.Repeat([]byte{0xee}, bth.DCHeaderLen), []byte{7: 1, 11: 2, 15: 3}, []byte("abc\x00"), []byte{4, 0, 0, 0})
	b := bth.BTH{DETH: bth.DETH{QKey: 1}}
	headers, ok := b.DecodeDC(write, len(write))
	if !ok || headers != bth.HasRETH || b.RETH != (bth.RETH{Address: 1, RKey: 2, Length: 3}) || string(b.Payload) != "abc" ||
		b.PSN != 9 || b.ICRC != 4 || b.DETH != (bth.DETH{}) || b.RDETH != (bth.RDETH{}) {
		t.Errorf("%v, %+v", headers, b)
	}
	if headers, ok := b.DecodeDC(write[:40], len(write)); !ok || headers != 0 || b.RETH != (bth.RETH{}) || len(b.Payload) != 28 || b.ICRC != 0 {
		t.Errorf("cut inside the RETH: %v, %+v", headers, b)
	}
	for _, size := range []int{11, 16} { // the second has no room for its pad
		if _, ok := b.DecodeDC(write[:size], size); ok {
			t.Errorf("%d bytes are decoded", size)
		}
	}
}

func TestIsDC(t *testing.T) {
	for n := range 256 {
		if got := bth.Opcode(n).IsDC(); got != (n >= 0x40 && n < 0x60) {
			t.Errorf("%#x: %t", n, got)
		}
	}
}
