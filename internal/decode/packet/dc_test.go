package packet

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

func TestDC(t *testing.T) {
	const base, dc = "00ffff 00000014 00000009", "11000021 00000022 00000023 00000024 00000000"
	const reth = "0000000000001000 00000077 00000008"
	for _, test := range []struct {
		transport, name string
		headers         bth.Headers
		want            Packet
	}{
		{"4a" + base + dc + reth + "0102030405060708", "DC WRITE Only", bth.HasRETH, Packet{Address: 0x1000, Key: 0x77, Length: 8, PayloadLen: 8}},
		{"51" + base + dc + "60000005", "DC Acknowledge", bth.HasAETH, Packet{Syndrome: 0x60, MSN: 5}},
		{"4a" + base + dc + reth + "01020304", "DC opcode 0x4a", 0, Packet{PayloadLen: 40}},
		{"51" + base + "00000001 1f000005", "DC opcode 0x51", 0, Packet{PayloadLen: 8}},
		{"4c" + base + dc + reth, "DC opcode 0x4c", 0, Packet{PayloadLen: 36}},
		{"53" + base, "DC opcode 0x53", 0, Packet{}},
	} {
		data := inRoCE(unhex(test.transport))
		p, want := decode(whole(capture.LinkRawIP, data)), test.want
		if p.Kind != KindRDMA || !p.IsDC() || p.CRC != CRCGood || p.OpcodeName() != test.name || p.Headers() != test.headers || p.SrcQP != 0 ||
			p.Address != want.Address || p.Key != want.Key || p.Length != want.Length || p.PayloadLen != want.PayloadLen ||
			p.Syndrome != want.Syndrome || p.MSN != want.MSN {
			t.Errorf("%s: %s, %+v", test.name, p.OpcodeName(), p)
		}
		for n := ipv4Size + udpSize + bth.BaseLen; n < len(data); n++ {
			cut := decode(&capture.Frame{Link: capture.LinkRawIP, Data: data[:n], Length: len(data)})
			if cut.Kind != KindRDMA || !cut.IsDC() || cut.PSN != 9 || cut.CRC != CRCUnchecked || cut.Length != 0 && cut.Length != want.Length {
				t.Errorf("%s cut to %d: %+v", test.name, n, cut)
			}
		}
	}
}
