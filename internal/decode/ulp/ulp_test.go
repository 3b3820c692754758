package ulp_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

func zeros(n int) string { return strings.Repeat("00", n) }

var (
	nvmeRequest   = unhex("0000 0100 8000 7f00 0500")
	rpcRequest    = unhex("f6ab0e18 01 01 03 00")
	srpPorts      = "01" + zeros(15) + "02" + zeros(15)
	srpNative     = unhex(zeros(16) + "00002000" + zeros(4) + "0006" + zeros(6) + srpPorts)
	srpOverIP     = unhex(zeros(8) + "0006 00 00 00002000" + srpPorts)
	lustreRequest = unhex("911be90b 1200 c0 00" + zeros(8) + "010200c0 0000 0500" + zeros(8) + "020200c0 0100 0500" + zeros(8) + "8000 0001 00100000")
	// From a big-endian host.
	lustreReject = unhex("0be91b91 0012 07 00" + zeros(8) + "0008 0100 00001000")
)

func TestIdentify(t *testing.T) {
	tests := []struct {
		name      string
		serviceID uint64
		port      uint16
		request   []byte
		want      ulp.Service
	}{
		{"a magic number beats the port", 0, 4420, rpcRequest, ulp.RPC},
		{"little-endian Lustre", 0, 1, lustreRequest, ulp.Lustre},
		{"big-endian Lustre", 0, 1, lustreReject, ulp.Lustre},
		{"IPoIB's QP number is no port", 0x1000000000001144, 4420, nil, ulp.IPoIB},
		{"NVMe by port", 0x01061144, 4420, nil, ulp.NVMe},
		{"NVMe on another port", 0, 4421, nvmeRequest, ulp.NVMe},
		{"native SRP", 0x0002c90300001234, 0, srpNative, ulp.SRP},
		{"SRP over RDMA-CM", 0, 5555, srpOverIP, ulp.SRP},
		{"iSER", 0, 3260, nil, ulp.ISER},
		{"SMB Direct", 0, 5445, nil, ulp.SMBDirect},
		{"RDS", 0, 18634, nil, ulp.RDS},
		{"no data", 0, 7471, make([]byte, 56), ulp.Unknown},
		{"small numbers", 0, 7471, unhex("0000 0000 0100 0000"), ulp.Unknown},
		{"an address and a key", 0, 7471, unhex("00c021935d7f0000 00999e60"), ulp.Unknown},
	}
	for _, tt := range tests {
		var got ulp.Service
		allocs := testing.AllocsPerRun(10, func() { got = ulp.Identify(tt.serviceID, tt.port, tt.request) })
		if got != tt.want || allocs != 0 {
			t.Errorf("%s: got %q with %v allocations, want %q", tt.name, got, allocs, tt.want)
		}
	}
}

func TestDescribe(t *testing.T) {
	tests := []struct {
		p       ulp.Service
		stage   ulp.Stage
		private []byte
		want    string
	}{
		{ulp.NVMe, ulp.Request, nvmeRequest, "[{queue 1 (I/O)} {host receive queue size 128} {host send queue size 128} {controller ID 5}]"},
		{ulp.NVMe, ulp.Reply, unhex("0000 2000"), "[{controller receive queue size 32}]"},
		{ulp.NVMe, ulp.Reject, unhex("0000 0600"), "[{status no resources}]"},
		{ulp.NVMe, ulp.Reject, []byte("go away"), `[{data "go away"}]`},
		{ulp.RPC, ulp.Reply, rpcRequest, "[{version 1} {remote invalidation yes} {inline send size 4096 bytes} {inline receive size 1024 bytes}]"},
		{ulp.ISER, ulp.Request, unhex("80000000"), "[{zero-based addresses no} {send with invalidate yes}]"},
		{ulp.SRP, ulp.Request, srpOverIP, "[{largest unit to the target 8192 bytes} {initiator port 0x01" + zeros(15) + "} {target port 0x02" + zeros(15) + "}]"},
		{ulp.SRP, ulp.Reply, unhex("c0000000 00000040" + zeros(8) + "00002000 00000400"),
			"[{request limit 64} {largest unit to the target 8192 bytes} {largest unit from the target 1024 bytes}]"},
		{ulp.SMBDirect, ulp.Request, unhex("00000010 08000000"), "[{inbound READ depth (IRD) 16} {outbound READ depth (ORD) 8}]"},
		{ulp.Lustre, ulp.Request, lustreRequest,
			"[{version 0x12} {source NID 192.0.2.1@o2ib} {destination NID 192.0.2.2@o2ib1} {queue depth 128} {fragments 256} {largest message 4096 bytes}]"},
		{ulp.RDS, ulp.Request, unhex("c0000201 c0000202 0401 0003 02" + zeros(11) + "00000040"),
			"[{source 192.0.2.1} {destination 192.0.2.2} {version 4.1} {type of service 2} {credits 64}]"},
		{ulp.RDS, ulp.Reply, unhex("20010db8" + zeros(11) + "01 20010db8" + zeros(11) + "02 0401"),
			"[{source 2001:db8::1} {destination 2001:db8::2} {version 4.1} {type of service 0} {credits 0}]"},
		{ulp.IPoIB, ulp.Reply, unhex("00000048 0000fff4"), "[{datagram QP 0x48} {receive MTU 65524 bytes}]"},
		{ulp.Unknown, ulp.Reject, []byte("\x1b[2J"), "[{data 0x1b5b324a}]"},
		{ulp.Unknown, ulp.Request, bytes.Repeat([]byte{0xff}, 40), "[{data 0x" + strings.Repeat("ff", 32) + "… (40 bytes)}]"},
		{ulp.NVMe, ulp.Reject, nil, "[]"},
	}
	for _, tt := range tests {
		for _, private := range [][]byte{bytes.TrimRight(tt.private, "\x00"), append(bytes.Clone(tt.private), make([]byte, 50)...)} {
			if got := fmt.Sprint(ulp.Describe(tt.p, tt.stage, private)); got != tt.want {
				t.Errorf("%v, % x:\n got %s\nwant %s", tt.p, private, got, tt.want)
			}
		}
	}
}

func TestRefusal(t *testing.T) {
	tests := []struct {
		p               ulp.Service
		request, reject []byte
		want            string
	}{
		{ulp.NVMe, nvmeRequest, unhex("0000 0500"), "NVMe target: invalid host receive queue size (asked for 128)"},
		{ulp.NVMe, nvmeRequest, unhex("0000 0400"), "NVMe target: invalid host send queue size (asked for 128)"},
		{ulp.NVMe, nil, unhex("0000 0400"), "NVMe target: invalid host send queue size"},
		{ulp.NVMe, nvmeRequest, unhex("0000 6300"), "NVMe target: status 99"},
		{ulp.NVMe, nvmeRequest, make([]byte, 148), ""},
		{ulp.Lustre, lustreRequest, lustreReject, "Lustre peer: incompatible queue depth (asked for 128, it allows 8)"},
		{ulp.Lustre, lustreRequest, unhex("911be90b 1100 04"), "Lustre peer: incompatible version (asked for 0x12, it has 0x11)"},
		{ulp.Lustre, lustreRequest, unhex("911be90b 1200 02"), "Lustre peer: no resources"},
		{ulp.SRP, srpNative, unhex("c2000000 00010002"), "SRP target: the requested information unit is too large (asked for 8192 bytes)"},
		{ulp.RDS, nil, unhex("00000001"), "RDS peer: incompatible protocol version"},
		{ulp.Unknown, nil, []byte("busy\n\x00"), `"busy\n"`},
		{ulp.Unknown, nil, []byte("A"), "0x41"},
	}
	for _, tt := range tests {
		if got := ulp.Refusal(tt.p, tt.request, tt.reject); got != tt.want {
			t.Errorf("got %q, want %q", got, tt.want)
		}
	}
}

func FuzzPrivateData(f *testing.F) {
	for _, seed := range [][]byte{nvmeRequest, rpcRequest, srpNative, srpOverIP, lustreRequest} {
		f.Add(seed, lustreReject)
	}
	f.Fuzz(func(t *testing.T, request, answer []byte) {
		text := ulp.Identify(0, 0, request).String()
		for p := ulp.Unknown; p <= ulp.IPoIB; p++ {
			text += ulp.Refusal(p, request, answer)
			text += fmt.Sprint(ulp.Describe(p, ulp.Request, request), ulp.Describe(p, ulp.Reply, answer), ulp.Describe(p, ulp.Reject, answer))
		}
		if words.Safe(text) != text {
			t.Fatalf("unsafe text: %q", text)
		}
	})
}

func TestCapsuleSize(t *testing.T) {
	description := make([]byte, 4096)
	description[1792], description[1793] = 4, 1
	for _, tt := range []struct{ from, to, want uint32 }{
		{0, 4096, 4160}, {1024, 2048, 4160}, {1792, 1796, 4160}, {0, 1024, 0}, {1024, 1795, 0}, {2048, 3072, 0},
	} {
		if got := ulp.CapsuleSize(description[tt.from:tt.to], uint64(tt.from)); got != tt.want {
			t.Errorf("%+v: got %d", tt, got)
		}
	}
}
