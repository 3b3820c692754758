package grh_test

import (
	"bytes"
	"testing"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
)

var hex = layertest.Hex

const ack = "1140ffff0000010900a788c0 00000005 25f0c038"

var host = ib.GID{10: 0xFF, 0xFF, 15, 0, 0, 2}

var cases = []layertest.Case{
	{Name: "RoCE v1 ACK", Bytes: hex("6020000000141b40 @18 ffff0f000002 @34 ffff0f000002" + ack), Layer: &grh.GRH{
		Version: 6, TrafficClass: 2, PayloadLength: 20, NextHeader: grh.NextBTH, HopLimit: 64, SGID: host, DGID: host, Payload: hex(ack),
	}},
	{Name: "cut short", Bytes: hex("6abcdef1 1000 11 01 fe80 @23 01 ff12 @39 02 6162"), Layer: &grh.GRH{
		Version: 6, TrafficClass: 0xAB, FlowLabel: 0xCDEF1, PayloadLength: 4096, NextHeader: 17, HopLimit: 1,
		SGID: ib.GID{0xFE, 0x80, 15: 1}, DGID: ib.GID{0xFF, 0x12, 15: 2}, Payload: []byte("ab"),
	}},
}

func TestGRH(t *testing.T) { layertest.Run(t, cases) }

func FuzzGRH(f *testing.F) { layertest.Fuzz(f, cases, nil) }

func TestPayloadEndsBeforeAnFCS(t *testing.T) {
	var g grh.GRH
	err := g.DecodeFromBytes(append(bytes.Clone(cases[0].Bytes), 1, 2, 3, 4), nil)
	if err != nil || !bytes.Equal(g.Payload, hex(ack)) {
		t.Errorf("payload %x, error %v", g.Payload, err)
	}
}

func TestSerializeRefusesWhatItCannotExpress(t *testing.T) {
	for name, size := range map[string]int{"too long": 1 << 16, "no room for a BTH": 12} {
		err := gopacket.SerializeLayers(gopacket.NewSerializeBuffer(), gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
			&grh.GRH{NextHeader: grh.NextBTH}, make(gopacket.Payload, size))
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
