package lrh_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

var hex = layertest.Hex

const ack = "1140ffff0087040800d40a55 1f000001 a8035550"

var cases = []layertest.Case{
	{Name: "captured ACK", Bytes: hex("0002000400070001" + ack + "3081"), Layer: &lrh.LRH{
		NextHeader: lrh.NextBTH, DLID: 4, SLID: 1, PacketLength: 7, Payload: hex(ack), VCRC: 0x8130,
	}},
	{Name: "cut short", Bytes: hex("f153c00107ff1234 6000"), Layer: &lrh.LRH{
		VL: 15, Version: 1, SL: 5, NextHeader: lrh.NextGRH, DLID: 0xC001, SLID: 0x1234, PacketLength: 2047,
		Payload: hex("6000"), NoVCRC: true,
	}},
}

func TestLRH(t *testing.T) { layertest.Run(t, cases) }

func FuzzLRH(f *testing.F) { layertest.Fuzz(f, cases, nil) }

func TestPacketLengthBelowTheHeader(t *testing.T) {
	if err := new(lrh.LRH).DecodeFromBytes(hex("0002000400010001"+ack), nil); !errors.Is(err, lrh.ErrPacketLength) {
		t.Errorf("got %v", err)
	}
}

func TestSerializeRefusesWhatItCannotExpress(t *testing.T) {
	for name, size := range map[string]int{"not whole words": 18, "too long": 8184, "no room for a BTH": 12} {
		err := gopacket.SerializeLayers(gopacket.NewSerializeBuffer(), gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
			&lrh.LRH{NextHeader: lrh.NextBTH}, make(gopacket.Payload, size))
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestVCRCOfKnownInput(t *testing.T) {
	if got := lrh.VCRC([]byte("123456789")); got != 0x0A3D {
		t.Errorf("the check value is %#x", got)
	}
	packet := hex("0002000400070001" + ack + "3081")
	if !lrh.VerifyVCRC(packet) {
		t.Error("a captured packet does not verify")
	}
	packet[0] ^= 0x10
	if lrh.VerifyVCRC(packet) || lrh.VerifyVCRC(packet[:1]) {
		t.Error("a damaged packet verifies")
	}
}

func TestVCRCAgreesWithItsDefinition(t *testing.T) {
	data := make([]byte, 300)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	register := uint16(0xFFFF)
	for n, b := range data {
		if got := lrh.VCRC(data[:n]); got != ^register {
			t.Fatalf("%d bytes: %#x, want %#x", n, got, ^register)
		}
		for bit := range 8 {
			carry := (register ^ uint16(b>>bit)) & 1
			if register >>= 1; carry != 0 {
				register ^= 0xD008
			}
		}
	}
}

func BenchmarkVCRC(b *testing.B) {
	for _, size := range []int{28, 104, 4136} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			packet := make([]byte, size)
			b.SetBytes(int64(size))
			for b.Loop() {
				lrh.VCRC(packet)
			}
		})
	}
}
