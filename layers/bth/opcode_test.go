package bth_test

import (
	"fmt"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

func TestEveryOpcode(t *testing.T) {
	// The size of each opcode's extension headers in words, or a dot if it is undefined.
	const words = "" +
		"000101400145410111377.11....54.." + // RC
		"000101400145...................." + // UC
		"3334347334787212224aa3......87.." + // RD
		"....23.........................." + // UD
		"00.............................." + // CNP
		"111212511256510111388.22....65.." // XRC
	for i := range 256 {
		o, want := bth.Opcode(i), "."
		if i < len(words) {
			want = words[i : i+1]
		}
		got := fmt.Sprintf("%x", (o.HeaderLen()-bth.BaseLen)/4)
		if !o.Known() && got == "0" && o.Headers() == 0 {
			got = "."
		}
		if got != want {
			t.Errorf("%#x %v: extension headers %s, want %s", i, o, got, want)
		}
		hasOperation := o.Known() && !o.IsCNP()
		if hasOperation != (o.Operation() != bth.NoOperation) || hasOperation && bth.NewOpcode(o.Transport(), o.Operation()) != o {
			t.Errorf("%#x has operation %v", i, o.Operation())
		}
	}
}

func TestNames(t *testing.T) {
	for value, want := range map[fmt.Stringer]string{
		bth.Opcode(0x00): "RC SEND First", bth.Opcode(0x2A): "UC WRITE Only", bth.Opcode(0xAE): "XRC READ response Middle",
		bth.Opcode(0x80): "CNP", bth.Opcode(0x81): "CNP", bth.Opcode(0x2C): "unknown opcode 0x2c",
		bth.Transport(0xE0): "vendor transport 0xe0", bth.NoOperation: "unknown operation",
		bth.Syndrome(0x1F): "ACK", bth.Syndrome(0x20): "RNR NAK", bth.NAKRemoteAccess: "NAK remote access error",
		bth.Syndrome(0x65): "NAK 0x65", bth.Syndrome(0x40): "reserved syndrome 0x40", bth.Syndrome(0xE0): "reserved syndrome 0xe0",
	} {
		if got := value.String(); got != want {
			t.Errorf("%#v is %q, want %q", value, got, want)
		}
	}
}

func TestCredits(t *testing.T) {
	for s, want := range map[bth.Syndrome]int{0: 0, 4: 4, 5: 6, 16: 256, 30: 32768, 31: -1, 0x21: -1, 0x60: -1} {
		if n, given := s.Credits(); given != (want >= 0) || n != max(want, 0) {
			t.Errorf("%#x: %d, %v; want %d", uint8(s), n, given, want)
		}
	}
}

func TestRNRCarriesItsTimer(t *testing.T) {
	if s := bth.NewRNR(12); s != 0x2C || !s.IsRNR() || s.IsNAK() || s.IsACK() || s.RNRTimer() != 12 {
		t.Errorf("got %#x", uint8(s))
	}
}
