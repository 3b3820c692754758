package packet

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

var ignoreLink = cmpopts.IgnoreFields(Packet{}, "Time", "Payload", "SrcMAC", "DstMAC")

func TestEveryLinkGivesTheSamePacket(t *testing.T) {
	packets := map[Fabric]Packet{
		InfiniBand: {Src: AddrOfLID(1), Dst: AddrOfLID(4), Size: 28, Opcode: 0x11, DestQP: 0x870408, PSN: 0xd40a55,
			Syndrome: 0x1f, MSN: 1, ICRC: 0x505503a8},
		RoCEv1: {Src: addr("15.0.0.2"), Dst: addr("15.0.0.2"), Size: 60, Opcode: 0x11, DestQP: 0x109, PSN: 0xa788c0,
			MSN: 5, ICRC: 0x38c0f025, TrafficClass: 2, HopLimit: 64},
		RoCEv2: {Src: addr("10.0.17.1"), Dst: addr("10.0.18.1"), Size: 60, Opcode: 0x81, DestQP: 0x118, PayloadLen: 16,
			ICRC: 0x2a00fd82, TrafficClass: 0xc2, HopLimit: 64, IPID: 0x718c, DstPort: portRoCE},
	}
	for name, form := range linkForms() {
		want := packets[form.fabric]
		want.Kind, want.CRC, want.PKey = KindRDMA, CRCGood, 0xffff
		want.Fabric, want.Flags, want.VLAN, want.Tunnel = form.fabric, form.flags, form.vlan, form.tunnel
		if form.vlan != 0 {
			want.Priority = 3
		}
		if form.frame.Link == capture.LinkLinuxSLL2 {
			want.Interface = 2
		}
		got := decode(form.frame)
		if diff := cmp.Diff(want, got, ignoreLink); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if got.Has(HasMACs) && (got.SrcMAC != clientMAC || got.DstMAC != serverMAC) {
			t.Errorf("%s: MACs %v → %v", name, got.SrcMAC, got.DstMAC)
		}
	}
}

// The interface is how a copy from another place is told from a resend.
func TestWhereAndWhenAFrameWasCapturedSurvivesTunnels(t *testing.T) {
	for name, form := range linkForms() {
		f := form.frame
		first := decode(f).Interface
		f.Number, f.Time, f.Interface = 7, time.Unix(1, 5), 3
		if p := decode(f); p.Frame != 7 || p.Time != 1_000_000_005 || p.Interface != first+3 {
			t.Errorf("%s: frame %d at %d on interface %d", name, p.Frame, p.Time, p.Interface)
		}
	}
	cooked := prefix("0800 0000 00000009 0001 00 06 0200000000010000", inVXLAN(inEthernet(etherIPv4, roce2CNP))[ethernetSize:])
	if p := decode(whole(capture.LinkLinuxSLL2, cooked)); p.Kind != KindRDMA || p.Interface != 9 {
		t.Errorf("under a cooked header: %+v", p)
	}
}

func TestExtensionHeaders(t *testing.T) {
	const base = "ffff 00000014 80000009"
	for transport, want := range map[string]Packet{
		"0a10" + base + "0000000000001000 00000077 00000003 616263 00":                {Opcode: 0x0a, Address: 0x1000, Key: 0x77, Length: 3, PayloadLen: 3},
		"1400" + base + "0000000000001000 00000077 0000000000000001 0000000000000000": {Opcode: 0x14, Address: 0x1000, Key: 0x77, Length: 8},
		"1700" + base + "00000077":          {Opcode: 0x17, Key: 0x77},
		"6400" + base + "80010000 00000001": {Opcode: 0x64, Key: 0x80010000, SrcQP: 1},
		"1100" + base + "62000005":          {Opcode: 0x11, Syndrome: bth.NAKRemoteAccess, MSN: 5},
		"c400" + base + "01020304":          {Opcode: 0xc4, PayloadLen: 4},
	} {
		p := decode(whole(capture.LinkRawIP, inRoCE(unhex(transport))))
		got := Packet{Opcode: p.Opcode, Address: p.Address, Key: p.Key, Length: p.Length, PayloadLen: p.PayloadLen,
			SrcQP: p.SrcQP, Syndrome: p.Syndrome, MSN: p.MSN}
		if diff := cmp.Diff(want, got); diff != "" || p.Kind != KindRDMA || p.Flags != AckRequested || len(p.Payload) != int(p.PayloadLen) {
			t.Errorf("%s: %+v (-want +got):\n%s", transport, p, diff)
		}
	}
}

func TestChecksums(t *testing.T) {
	send := unhex("0400ffff 00000014 00000009 61626364 00000000")
	v6 := inIPv6(protocolUDP, inUDP(portRoCE, send))
	new(bth.Checksummer).Seal(bth.FromIPv6, v6)
	withOptions := patch(slices.Insert(slices.Clone(roce2CNP), ipv4Size, 1, 1, 1, 1), 0, "46c2 0040")
	withGRH := prefix("0003 0004 0011 0001", roce1ACK)
	for name, test := range map[string]struct {
		frame   *capture.Frame
		crc     CRC
		badVCRC bool
	}{
		"ipv6":                {whole(capture.LinkIPv6, v6), CRCGood, false},
		"routed and marked":   {whole(capture.LinkRawIP, patch(patch(roce2CNP, 1, "03"), 8, "01")), CRCGood, false},
		"port rewritten":      {whole(capture.LinkRawIP, patch(roce2CNP, 20, "c000")), CRCBad, false},
		"ip options":          {whole(capture.LinkRawIP, withOptions), CRCUnchecked, false},
		"ipv6 extension":      {whole(capture.LinkRawIP, inIPv6(protocolDestOptions, prefix("1100 010400000000", inUDP(portRoCE, send)))), CRCUnchecked, false},
		"infiniband with GRH": {whole(capture.LinkInfiniBand, withGRH), CRCGood, false},
		"lane rewritten":      {whole(capture.LinkInfiniBand, patch(infiniBandACK, 0, "10")), CRCGood, true},
		"psn damaged":         {whole(capture.LinkInfiniBand, patch(infiniBandACK, 19, "00")), CRCBad, true},
	} {
		if p := decode(test.frame); p.Kind != KindRDMA || p.CRC != test.crc || p.Has(BadVCRC) != test.badVCRC {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestEveryCutOfAWrite(t *testing.T) {
	const baseEnd, headersEnd = ethernetSize + ipv4Size + udpSize + 12, ethernetSize + ipv4Size + udpSize + 28
	data := inEthernet(etherIPv4, inRoCE(unhex("0a10ffff 00000014 00000009 0000000000001000 00000077 00000003 616263 00")))
	for n := range len(data) {
		wantKind, wantPayload := KindOther, ""
		switch {
		case n >= headersEnd:
			wantKind, wantPayload = KindRDMA, "abc"[:min(3, n-headersEnd)]
		case n >= baseEnd-12:
			wantKind = KindCut
		}
		frames := []*capture.Frame{{Link: capture.LinkEthernet, Data: data[:n], Length: len(data)}}
		if n >= ethernetSize+ipv4Size { // a mirror's cut shows only in the IP length
			frames = append(frames, whole(capture.LinkEthernet, inGRE("000088be", data[:n])))
		}
		for _, f := range frames {
			p := decode(f)
			if p.Kind != wantKind || !p.Has(Truncated) || p.CRC != CRCUnchecked || string(p.Payload) != wantPayload ||
				n >= baseEnd && (p.PayloadLen != 3 || p.PSN != 9) {
				t.Errorf("cut to %d: %+v", n, p)
			}
		}
	}
}

func TestMalformed(t *testing.T) {
	const ip, native = capture.LinkRawIP, capture.LinkInfiniBand
	nested, tags := inEthernet(etherIPv4, roce2CNP), prefix("0064 0800", roce2CNP)
	for range MaxTunnelDepth {
		nested = inVXLAN(nested)
	}
	for range MaxVLANTags - 1 {
		tags = prefix("0064 8100", tags)
	}
	for name, test := range map[string]struct {
		frame *capture.Frame
		want  Problem
	}{
		"deepest tunnel":   {whole(capture.LinkEthernet, nested), NoProblem},
		"deeper tunnel":    {whole(capture.LinkEthernet, inVXLAN(nested)), TunnelTooDeep},
		"most tags":        {whole(capture.LinkEthernet, inEthernet(etherVLAN, tags)), NoProblem},
		"more tags":        {whole(capture.LinkEthernet, inEthernet(etherVLAN, prefix("0064 8100", tags))), TunnelTooDeep},
		"runt":             {whole(capture.LinkEthernet, make([]byte, 9)), ShortFrame},
		"ip header length": {whole(ip, patch(roce2CNP, 0, "44")), BadIPHeader},
		"ip length":        {whole(ip, patch(roce2CNP, 2, "0018")), BadIPLength},
		"udp too long":     {whole(ip, patch(roce2CNP, 24, "0029")), BadUDPLength},
		"udp too short":    {whole(ip, patch(roce2CNP, 24, "0007")), BadUDPLength},
		"first fragment":   {whole(ip, patch(roce2CNP, 6, "2000")), Fragmented},
		"ipv6 fragment":    {whole(ip, inIPv6(protocolFragment, prefix("1100 0001 00000001", roce2CNP[ipv4Size:]))), Fragmented},
		"no room for RETH": {whole(ip, inRoCE(unhex("0a00ffff 00000014 00000009"))), ShortRDMA},
		"no room for pad":  {whole(ip, inRoCE(unhex("0430ffff 00000014 00000009"))), ShortRDMA},
		"tcp offset":       {whole(ip, inIPv4(protocolTCP, make([]byte, tcpSize))), BadTCPHeader},
		"grh next header":  {whole(capture.LinkEthernet, inEthernet(etherRoCE, patch(roce1ACK, 6, "11"))), BadGRH},
		"lrh length":       {whole(native, patch(infiniBandACK, 4, "0001")), BadLRHLength},
		"no room for GRH":  {whole(native, patch(infiniBandACK, 1, "03")), BadLRHLength},
		"stale record":     {whole(capture.LinkERF, inERF(erfInfiniBand, "", slices.Concat(infiniBandACK, make([]byte, 64)))), BadRecordLength},
	} {
		p := decode(test.frame)
		if p.Problem != test.want || (p.Kind == KindMalformed) != (test.want != NoProblem) || p.Problem.String() == "" {
			t.Errorf("%s: kind %d, %v; want %v", name, p.Kind, p.Problem, test.want)
		}
	}
}

func TestKindsWithoutRDMA(t *testing.T) {
	dns := inIPv4(protocolUDP, inUDP(53, nil))
	for name, test := range map[string]struct {
		frame *capture.Frame
		want  Kind
	}{
		"udp":            {whole(capture.LinkRawIP, dns), KindUDP},
		"from port 4791": {whole(capture.LinkRawIP, patch(dns, ipv4Size, "12b7")), KindUDP},
		"later fragment": {whole(capture.LinkRawIP, patch(roce2CNP, 6, "00b9")), KindOther},
		"lldp":           {whole(capture.LinkERF, inERF(erfInfiniBand, "", inEthernet(etherLLDP, make([]byte, 46)))), KindOther},
		"raw infiniband": {whole(capture.LinkInfiniBand, patch(infiniBandACK, 1, "00")), KindOther},
		"ipoib":          {whole(242, dns), KindIPoIB},
		"cooked ipoib":   {whole(capture.LinkLinuxSLL, prefix("0000 0020 0014 0000000000000000 0800", dns)), KindIPoIB},
		"wifi":           {whole(105, dns), KindUnknownLink},
		"erf of atm":     {whole(capture.LinkERF, inERF(3, "", dns)), KindUnknownLink},
	} {
		if got := decode(test.frame).Kind; got != test.want {
			t.Errorf("%s: kind %d, want %d", name, got, test.want)
		}
	}
}

// A GRH that announces 2048 bytes has IPv4's EtherType just where Ethernet would.
func TestGRHIsNotTakenForEthernet(t *testing.T) {
	packet := slices.Concat(unhex("0003 0004 020c 0001"), patch(roce1ACK[:40], 4, "0800"), unhex("0400ffff"), make([]byte, 2044))
	if p := decode(whole(capture.LinkERF, inERF(erfInfiniBand, "", packet))); p.Kind != KindRDMA || p.Fabric != InfiniBand {
		t.Errorf("%+v", p)
	}
}

func TestTCP(t *testing.T) {
	segment := unhex("c350 1f90 00000064 000000c8 6018 0200 0000 0000 01010101 616263")
	for name, test := range map[string]struct {
		data    []byte
		missing int
	}{
		"padded":             {slices.Concat(inIPv4(protocolTCP, segment), make([]byte, 6)), 0},
		"offloaded":          {patch(inIPv4(protocolTCP, segment), 2, "0000"), 0},
		"offloaded and cut":  {patch(inIPv4(protocolTCP, segment), 2, "0000"), 70000},
		"offloaded, on ipv6": {patch(inIPv6(protocolTCP, segment), 4, "0000"), 0},
	} {
		p := decode(&capture.Frame{Link: capture.LinkRawIP, Data: test.data, Length: len(test.data) + test.missing})
		if p.Kind != KindTCP || p.TCP != (TCP{100, 200, 512, PSH | ACK}) || p.SrcPort != 50000 || p.DstPort != 8080 ||
			string(p.Payload) != "abc" || int(p.PayloadLen) != 3+test.missing || p.TrafficClass != 0x6a {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestTrace(t *testing.T) {
	d := Decoder{Trace: new(Trace)}
	d.Decode(linkForms()["vxlan"].frame, new(Packet))
	if span, _ := d.Trace.Find(LayerIPv4); span != (Span{LayerIPv4, 64, 84}) {
		t.Errorf("innermost IPv4 at %v", span)
	}
	d.Decode(whole(capture.LinkInfiniBand, prefix("0003 0004 0011 0001", slices.Concat(roce1ACK, u16(0)))), new(Packet))
	want := Trace{SrcGID: addr("15.0.0.2"), DstGID: addr("15.0.0.2"), Spans: []Span{
		{LayerLRH, 0, 8}, {LayerGRH, 8, 48}, {LayerBTH, 48, 64}, {LayerPayload, 64, 64}, {LayerICRC, 64, 68}, {LayerVCRC, 68, 70},
	}}
	if diff := cmp.Diff(want, *d.Trace, cmpopts.IgnoreUnexported(Trace{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
