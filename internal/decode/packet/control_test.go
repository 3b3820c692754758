package packet

import (
	"net/netip"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

func icmp4(header string) []byte {
	return inEthernet(etherIPv4, inIPv4(protocolICMP, prefix(header, inIPv4(protocolUDP, inUDP(portRoCE, nil)))))
}

func icmp6(header string) []byte {
	return inEthernet(etherIPv6, inIPv6(protocolICMPv6, prefix(header, inIPv6(protocolUDP, inUDP(portRoCE, nil)))))
}

var controlFrames = map[string][]byte{
	"arp request":   inEthernet(etherARP, unhex("0001 0800 06 04 0001 020000000001 c0000201 000000000000 c0000202")),
	"arp reply":     inEthernet(etherARP, unhex("0001 0800 06 04 0002 020000000002 c0000202 020000000001 c0000201")),
	"solicitation":  inEthernet(etherIPv6, inIPv6(protocolICMPv6, unhex("87000000 00000000"+v6Server))),
	"advertisement": inEthernet(etherIPv6, inIPv6(protocolICMPv6, unhex("88000000 60000000"+v6Client+"0201 020000000002"))),
	"echo":          icmp4("0800 0000 00000000"),
	"too big":       icmp4("0304 0000 000005dc"),
	"expired":       icmp4("0b00 0000 00000000"),
	"no host":       icmp4("0301 0000 00000000"),
	"filtered":      icmp4("030d 0000 00000000"),
	"no port":       icmp4("0303 0000 00000000"),
	"v6 too big":    icmp6("0200 0000 000005dc"),
	"v6 expired":    icmp6("0300 0000 00000000"),
	"v6 no host":    icmp6("0103 0000 00000000"),
	"v6 filtered":   icmp6("0101 0000 00000000"),
	"v6 no port":    icmp6("0104 0000 00000000"),
	"pause":         inEthernet(etherPause, unhex("0001 0010")),
	"pfc":           inEthernet(etherPause, unhex("0101 0008 0000 0000 0000 ffff 0000 0000 0000 0000")),
}

func TestControlMessages(t *testing.T) {
	client, server, client6, server6 := addr("192.0.2.1"), addr("192.0.2.2"), addr("2001:db8::1"), addr("2001:db8::2")
	neighbors := map[string]Neighbor{
		"arp request":   {false, client, server, clientMAC},
		"arp reply":     {true, server, client, serverMAC},
		"solicitation":  {false, client6, server6, clientMAC},
		"advertisement": {true, client6, server6, serverMAC},
	}
	errors := map[string]ICMPError{}
	for name, kind := range map[string]ICMPKind{
		"too big": TooBig, "expired": TimeExceeded, "no host": Unreachable, "filtered": Prohibited, "no port": PortUnreachable,
	} {
		mtu := map[ICMPKind]int{TooBig: 1500}[kind]
		errors[name] = ICMPError{kind, mtu, client, server, protocolUDP, 50000, portRoCE}
		errors["v6 "+name] = ICMPError{kind, mtu, client6, server6, protocolUDP, 50000, portRoCE}
	}
	pauses := map[string]Pause{
		"pause": {true, 0xff, [8]uint16{16, 16, 16, 16, 16, 16, 16, 16}},
		"pfc":   {false, 1 << 3, [8]uint16{3: 0xffff}},
	}
	for name, data := range controlFrames {
		p := decode(whole(capture.LinkEthernet, data))
		expect(t, name, p.Neighbor, neighbors)
		expect(t, name, p.ICMPError, errors)
		expect(t, name, p.Pause, pauses)
	}
}

func expect[T comparable](t *testing.T, name string, get func() (T, bool), wanted map[string]T) {
	t.Helper()
	want, wantOK := wanted[name]
	if got, ok := get(); got != want || ok != wantOK {
		t.Errorf("%s: %+v, %t; want %+v", name, got, ok, want)
	}
}

func TestAddr(t *testing.T) {
	ascending := []Addr{addr("192.0.2.1"), addr("192.0.2.2"), AddrOfLID(7), addr("fe80::1")}
	for i, want := range []string{"192.0.2.1", "192.0.2.2", "LID 7", "fe80::1"} {
		a := ascending[i]
		_, isLID := a.LID()
		if a.String() != want || a.IsZero() || isLID == a.IP().IsValid() || a.Less(a) || i > 0 && !ascending[i-1].Less(a) {
			t.Errorf("%s: %#v", want, a)
		}
	}
	if gid := ib.GID(netip.MustParseAddr("::ffff:192.0.2.1").As16()); AddrOfGID(gid) != ascending[0] {
		t.Error("a GID differs from its IPv4 address")
	}
	if !AddrOfIP(netip.Addr{}).IsZero() || AddrOfLID(0).IsZero() {
		t.Error("only the invalid address is zero")
	}
}
