package packet

import (
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

func overUDP(port int, header string, b []byte) []byte {
	return inEthernet(etherIPv4, inIPv4(protocolUDP, inUDP(port, prefix(header, b))))
}

// wrappedForms are the forms of the RoCE v2 packet in tags, mirrors and tunnels.
func wrappedForms() map[string]linkForm {
	plain := inEthernet(etherIPv4, roce2CNP)
	form := func(b []byte, flags Flags, overlay OverlayKind) linkForm {
		f := linkForm{frame: whole(capture.LinkEthernet, b), fabric: RoCEv2, flags: flags | BECN}
		if overlay != NoOverlay {
			f.tunnel = uint32(overlay)<<24 | 77
		}
		return f
	}
	const mirror = HasMACs | Mirrored
	return map[string]linkForm{
		"erspan III as II":    form(inGRE("100088be 00000001 20000001 00000000 00000000", plain), mirror, 0),
		"erspan II as III":    form(inGRE("100022eb 00000001 10000001 00000000", plain), mirror, 0),
		"spectrum":            form(inGRE("00008949", slices.Concat(make([]byte, 22), plain)), mirror, 0),
		"tzsp":                form(overUDP(portTZSP, "01000001 01", plain), mirror, 0),
		"tzsp with tags":      form(overUDP(portTZSP, "01000001 00 2902 0101 01", plain), mirror, 0),
		"arista 64":           form(inEthernet(etherArista, prefix("0001 0010 00000000 00000000 0800", roce2CNP)), HasMACs, 0),
		"arista 48":           form(inEthernet(etherArista, prefix("0001 0121 0000 00000000 0800", roce2CNP)), HasMACs, 0),
		"vn-tag":              form(inEthernet(etherVNTag, prefix("00010002 0800", roce2CNP)), HasMACs, 0),
		"vxlan of linux":      form(overUDP(portLinuxVXLAN, "08000000 00004d00", plain), HasMACs, LinuxVXLAN),
		"geneve":              form(overUDP(portGeneve, "02006558 00004d00 01028001 00000009", plain), HasMACs, Geneve),
		"geneve of ip":        form(overUDP(portGeneve, "00000800 00004d00", roce2CNP), 0, Geneve),
		"nvgre":               form(inGRE("20006558 00004d5a", plain), HasMACs, NVGRE),
		"nvgre with checksum": form(inGRE("a0006558 ffff0000 00004d5a", plain), HasMACs, NVGRE),
		"ip in gre":           form(inGRE("00000800", roce2CNP), 0, 0),
		"ip in ip":            form(inEthernet(etherIPv4, inIPv4(protocolIPv4, roce2CNP)), 0, 0),
		"ip in ipv6 in ip":    form(inEthernet(etherIPv4, inIPv4(protocolIPv6, inIPv6(protocolIPv4, roce2CNP))), 0, 0),
		"srv6":                form(inEthernet(etherIPv6, inIPv6(protocolRouting, prefix("04020400 00000000"+v6Server, roce2CNP))), 0, 0),
		"srv6 of ethernet":    form(inEthernet(etherIPv6, inIPv6(protocolEthernet, plain)), HasMACs, 0),
		"mpls":                form(inEthernet(etherMPLS, prefix("003e8040 003e9140", roce2CNP)), 0, 0),
		"mpls pseudowire":     form(inEthernet(etherMPLS, prefix("003e8140 00000007", plain)), HasMACs, 0),
		"mpls in gre":         form(inGRE("00008847 003e8140", roce2CNP), 0, 0),
	}
}

func TestPacketStaysSmall(t *testing.T) {
	if size := unsafe.Sizeof(Packet{}); size > 168 {
		t.Errorf("%d bytes", size)
	}
}

func TestEveryTunnelCountsTowardsTheLimit(t *testing.T) {
	for name, wrap := range map[string]func([]byte) []byte{
		"ip":   func(b []byte) []byte { return inIPv4(protocolIPv4, b) },
		"gre":  func(b []byte) []byte { return inIPv4(protocolGRE, prefix("00000800", b)) },
		"mpls": func(b []byte) []byte { return inIPv4(protocolGRE, prefix("00008847 003e8140", b)) },
	} {
		b := roce2CNP
		for range MaxTunnelDepth {
			b = wrap(b)
		}
		if deepest, deeper := decode(whole(capture.LinkRawIP, b)), decode(whole(capture.LinkRawIP, wrap(b))); deepest.Kind != KindRDMA || deeper.Problem != TunnelTooDeep {
			t.Errorf("%s: kind %d, then %v", name, deepest.Kind, deeper.Problem)
		}
	}
}

func TestMarkOnATunnelIsThePacketsButNotAMarkOnAMirror(t *testing.T) {
	marked := func(b []byte) []byte { return patch(b, ethernetSize+1, "03") }
	capable := inEthernet(etherIPv4, roce2CNP)
	var d Decoder
	for name, test := range map[string]struct {
		data []byte
		want uint8
	}{
		"overlay":                {marked(inVXLAN(capable)), 0xc3},
		"mirror of an overlay":   {inGRE("000088be", marked(inVXLAN(capable))), 0xc3},
		"unmarked":               {inVXLAN(capable), 0xc2},
		"not capable":            {marked(inVXLAN(patch(capable, ethernetSize+1, "c0"))), 0xc0},
		"mirror":                 {marked(inGRE("000088be", capable)), 0xc2},
		"overlay under a mirror": {marked(inVXLAN(inGRE("000088be", capable))), 0xc2},
	} {
		var p Packet
		if d.Decode(whole(capture.LinkEthernet, test.data), &p); p.TrafficClass != test.want {
			t.Errorf("%s: class %#x, want %#x", name, p.TrafficClass, test.want)
		}
	}
}

func TestDestinationUnderSRv6IsTheLastSegment(t *testing.T) {
	const last = "20010db8000000000000000000000009"
	b := inIPv6(protocolRouting, prefix("11040401 01000000"+last+v6Server, roce2CNP[ipv4Size:]))
	if p := decode(whole(capture.LinkRawIP, b)); p.Kind != KindRDMA || p.Dst != addr("2001:db8::9") {
		t.Errorf("%+v", p)
	}
}

func TestWrapping(t *testing.T) {
	junk := make([]byte, 40)
	for want, data := range map[string][]byte{
		"EtherType 0x88e5 (MACsec)":  inEthernet(etherVLAN, prefix("0064 88e5", junk)),
		"EtherType 0x1234":           inVXLAN(inEthernet(0x1234, junk)),
		"EtherType 0xd28b (Arista)":  inEthernet(etherArista, prefix("cafe 0001", junk)),
		"EtherType 0x8847 (MPLS)":    inEthernet(etherMPLS, prefix("003e8140 10", junk)),
		"IEEE 802.3 LLC":             inEthernet(len(junk), junk),
		"IP protocol 50 (IPsec ESP)": inEthernet(etherIPv6, inIPv6(50, junk)),
		"IP protocol 47 (GRE)":       inGRE("3001880b", junk),
		"GRE protocol 0x894f (NSH)":  inGRE("0000894f", junk),
		"UDP port 9999":              overUDP(9999, "", junk),
		"UDP port 37008 (TZSP)":      overUDP(portTZSP, "01000001", junk),
		"UDP port 8472 (VXLAN)":      overUDP(portLinuxVXLAN, "", junk),
		"UDP port 6081 (Geneve)":     overUDP(portGeneve, "40006558", junk),
		"UDP port 6343 (sFlow)":      overUDP(portSFlow, "00000004", junk),
	} {
		p := decode(whole(capture.LinkEthernet, data))
		if got, ok := p.Wrapping(); !ok || got.String() != want {
			t.Errorf("%v, want %s", got, want)
		}
	}
	for name, data := range map[string][]byte{
		"rdma with a key": inEthernet(etherIPv4, inRoCE(unhex("1700ffff 00000014 80000009 00010077"))),
		"later fragment":  inEthernet(etherIPv4, patch(roce2CNP, 6, "00b9")),
		"cut tunnel":      inGRE("00008949", junk[:9]),
	} {
		p := decode(whole(capture.LinkEthernet, data))
		if got, ok := p.Wrapping(); ok {
			t.Errorf("%s: %v", name, got)
		}
	}
}

// stampedAt decodes a frame that the file has at one time and an Arista header at another.
func stampedAt(file, stamp time.Time) Packet {
	header := be.AppendUint32(be.AppendUint32(unhex("0001 0010"), uint32(stamp.Unix())), uint32(stamp.Nanosecond()))
	f := whole(capture.LinkEthernet, inEthernet(etherArista, slices.Concat(header, inVXLAN(inEthernet(etherIPv4, roce2CNP))[12:])))
	f.Time = file
	return decode(f)
}

func TestStampCorrectsTheTimeOnlyWhereTheClocksAgree(t *testing.T) {
	const us = time.Microsecond
	for _, file := range []time.Time{time.Unix(1_800_000_000, 500_000_007), time.Unix(1_800_000_000, 7), time.Unix(1_800_000_000, 999_999_007)} {
		for ahead, want := range map[time.Duration]time.Duration{
			-80 * us: -80 * us, 300 * us: 300 * us, -1000 * us: -1000 * us,
			37*time.Second - 80*us: -80 * us, // TAI
			-1500 * us:             -500 * us,
			-2000 * us:             0, 2001 * us: 0, 300 * time.Millisecond: 0, -time.Hour - 499*time.Millisecond: 0,
		} {
			p := stampedAt(file, file.Add(ahead))
			if got := time.Duration(p.Time - file.UnixNano()); got != want || p.Has(Stamped) != (want != 0) {
				t.Errorf("a stamp %v ahead of %v moves the time by %v, want %v", ahead, file, got, want)
			}
		}
	}
	if file := time.Unix(1_800_000_000, 900); stampedAt(file, time.Unix(0, 0)).Time != file.UnixNano() {
		t.Error("a stamp of 0 was used")
	}
}

func TestNoClockOffsetMakesTimesJump(t *testing.T) {
	file := time.Unix(1_800_000_000, 500_000_000)
	last := file.UnixNano()
	for ahead := -3 * time.Millisecond; ahead < 3*time.Millisecond; ahead += time.Microsecond {
		now := stampedAt(file, file.Add(ahead)).Time
		if time.Duration(now-last).Abs() > time.Microsecond {
			t.Fatalf("a jump of %d ns at %v", now-last, ahead)
		}
		last = now
	}
}

func TestOnlyERSPANsTimeOfDayIsUsed(t *testing.T) {
	for clock, want := range map[string]int64{"00": 1300, "02": 1300, "04": 1000, "06": 1300} {
		f := whole(capture.LinkEthernet, inGRE("000022eb 20000001 000003e8 000000"+clock, inEthernet(etherIPv4, roce2CNP)))
		f.Time = time.Unix(0, 1300)
		if got := decode(f).Time; got != want {
			t.Errorf("clock %s: %d, want %d", clock, got, want)
		}
	}
}
