package bth_test

import (
	"errors"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var hex = layertest.Hex

const (
	zeroBase = "000000 00000000 00000000 " // what follows the opcode
	rethHex  = " 0102030405060708 090a0b0c 0d0e0f10 "
	zeroICRC = " 00000000"
)

var reth = bth.RETH{Address: 0x0102030405060708, RKey: 0x090A0B0C, Length: 0x0D0E0F10}

func with(name, text string, b bth.BTH) layertest.Case {
	return layertest.Case{Name: name, Bytes: hex(text), Layer: &b}
}

var cases = []layertest.Case{
	with("padded SEND", "04b58001 80123456 80abcdef 61000000 44332211", bth.BTH{
		Opcode: 4, SolicitedEvent: true, PadCount: 3, Version: 5, PKey: 0x8001, FECN: true,
		DestQP: 0x123456, AckReq: true, PSN: 0xABCDEF, Payload: []byte("a"), ICRC: 0x11223344,
	}),
	with("ACK", "1140ffff 00870408 00d40a55 1f000001 a8035550", bth.BTH{
		Opcode: 0x11, MigReq: true, PKey: 0xFFFF, DestQP: 0x870408, PSN: 0xD40A55,
		AETH: bth.AETH{Syndrome: bth.ACKNoCredits, MSN: 1}, ICRC: 0x505503A8,
	}),
	with("CNP", "8100ffff 40000118 00000000 @28 82fd002a", bth.BTH{
		Opcode: bth.OpcodeRoCECNP, PKey: 0xFFFF, BECN: true, DestQP: 0x118, Payload: make([]byte, 16), ICRC: 0x2A00FD82,
	}),
	with("READ request", "0c"+zeroBase+rethHex+zeroICRC, bth.BTH{Opcode: 0x0C, RETH: reth}),
	with("UC WRITE with immediate", "2b"+zeroBase+rethHex+"11121314 61626364"+zeroICRC,
		bth.BTH{Opcode: 0x2B, RETH: reth, ImmDt: 0x11121314, Payload: []byte("abcd")}),
	with("READ response Middle", "0e"+zeroBase+"61626364"+zeroICRC, bth.BTH{Opcode: 0x0E, Payload: []byte("abcd")}),
	with("CompareSwap", "13"+zeroBase+"0102030405060708 090a0b0c 1112131415161718 2122232425262728"+zeroICRC, bth.BTH{
		Opcode: 0x13, AtomicETH: bth.AtomicETH{Address: reth.Address, RKey: reth.RKey, SwapAdd: 0x1112131415161718, Compare: 0x2122232425262728},
	}),
	with("RD atomic ACK", "52"+zeroBase+"00010203 05060708 1112131415161718"+zeroICRC, bth.BTH{
		Opcode: 0x52, RDETH: bth.RDETH{EEContext: 0x010203}, AETH: bth.AETH{Syndrome: 5, MSN: 0x060708},
		AtomicAckETH: bth.AtomicAckETH{Original: 0x1112131415161718},
	}),
	with("RD WRITE", "4a"+zeroBase+"00010203 04050607 0008090a"+rethHex+zeroICRC, bth.BTH{
		Opcode: 0x4A, RDETH: bth.RDETH{EEContext: 0x010203}, DETH: bth.DETH{QKey: 0x04050607, SourceQP: 0x08090A}, RETH: reth,
	}),
	with("UD SEND with immediate", "65"+zeroBase+"01234567 00000014 11121314"+zeroICRC,
		bth.BTH{Opcode: 0x65, DETH: bth.DETH{QKey: 0x01234567, SourceQP: 0x14}, ImmDt: 0x11121314}),
	with("XRC SEND with invalidate", "b7"+zeroBase+"00010203 04050607"+zeroICRC,
		bth.BTH{Opcode: 0xB7, XRCETH: bth.XRCETH{SRQ: 0x010203}, IETH: bth.IETH{RKey: 0x04050607}}),
	with("FLUSH", "1c"+zeroBase+"00000012"+rethHex+zeroICRC,
		bth.BTH{Opcode: 0x1C, FETH: bth.FETH{Selectivity: 1, Placement: 2}, RETH: reth}),
	with("ATOMIC WRITE", "1d"+zeroBase+rethHex+"6162636465666768"+zeroICRC,
		bth.BTH{Opcode: 0x1D, RETH: reth, Payload: []byte("abcdefgh")}),
	with("vendor opcode", "ca"+zeroBase+rethHex+zeroICRC, bth.BTH{Opcode: 0xCA, Payload: hex(rethHex)}),
}

func TestBTH(t *testing.T) { layertest.Run(t, cases) }

func FuzzBTH(f *testing.F) { layertest.Fuzz(f, cases, nil) }

func TestPadLongerThanThePayload(t *testing.T) {
	err := new(bth.BTH).DecodeFromBytes(hex("0430 @12 6162"+zeroICRC), nil)
	if want := "bth: RC SEND Only needs 19 bytes, have 18"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestDecodeHeadersOfACutPacket(t *testing.T) {
	packet := hex("0a30ffff 00000014 00000007" + rethHex + "6162")
	for _, c := range []struct {
		length int
		err    error
		want   bth.BTH
	}{
		{30, nil, bth.BTH{RETH: reth, Payload: []byte("ab")}},
		{28, nil, bth.BTH{RETH: reth}},
		{27, bth.ErrExtensionsCut, bth.BTH{}},
		{12, bth.ErrExtensionsCut, bth.BTH{}},
	} {
		got := bth.BTH{ICRC: 1, ImmDt: 1, RETH: bth.RETH{RKey: 1}, Payload: []byte("stale")}
		c.want.Opcode, c.want.PadCount, c.want.PKey, c.want.DestQP, c.want.PSN = 0x0A, 3, 0xFFFF, 0x14, 7
		var err error
		allocs := testing.AllocsPerRun(10, func() { err = got.DecodeHeaders(packet[:c.length]) })
		if diff := layertest.Diff(c.want, got); diff != "" || !errors.Is(err, c.err) || allocs != 0 {
			t.Errorf("%d bytes: error %v, %v allocations\n%s", c.length, err, allocs, diff)
		}
	}
	if err := new(bth.BTH).DecodeHeaders(packet[:11]); !errors.Is(err, bth.ErrBaseCut) {
		t.Errorf("11 bytes: %v", err)
	}
}

func TestOnlyDatagramsToManagementQPsCarryMADs(t *testing.T) {
	for _, c := range []struct {
		b    bth.BTH
		want bool
	}{
		{bth.BTH{Opcode: 0x64, DestQP: 0}, true}, {bth.BTH{Opcode: 0x64, DestQP: 1}, true},
		{bth.BTH{Opcode: 0x64, DestQP: 2}, false}, {bth.BTH{Opcode: 0x04, DestQP: 1}, false},
	} {
		if (c.b.NextLayerType() == mad.LayerType) != c.want {
			t.Errorf("%v to %v: want %v", c.b.Opcode, c.b.DestQP, c.want)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, c := range cases[:5] {
		b.Run(c.Name, func(b *testing.B) {
			var l bth.BTH
			for b.Loop() {
				_ = l.DecodeFromBytes(c.Bytes, nil)
			}
		})
	}
}
