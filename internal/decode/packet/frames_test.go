package packet

import (
	"encoding/hex"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Packets that adapters sent, with the CRCs that they computed.
var (
	infiniBandACK = unhex("0002000400070001 1140ffff0087040800d40a55 1f000001 a8035550 3081")
	roce1ACK      = unhex("6020000000141b40 00000000000000000000ffff0f000002 00000000000000000000ffff0f000002" +
		"1140ffff0000010900a788c0 00000005 25f0c038")
	roce2CNP = unhex("45c2003c718c4000401191610a0011010a001201 000012b700280000 8100ffff4000011800000000" +
		"00000000000000000000000000000000 82fd002a")
)

const (
	v4Addresses = "c0000201 c0000202"
	v6Client    = "20010db8000000000000000000000001"
	v6Server    = "20010db8000000000000000000000002"
)

var (
	clientMAC = MAC{2, 0, 0, 0, 0, 1}
	serverMAC = MAC{2, 0, 0, 0, 0, 2}
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

func addr(s string) Addr { return AddrOfIP(netip.MustParseAddr(s)) }

func u16(n int) []byte { return be.AppendUint16(nil, uint16(n)) }

func prefix(header string, b []byte) []byte { return slices.Concat(unhex(header), b) }

func patch(b []byte, at int, with string) []byte {
	b = slices.Clone(b)
	copy(b[at:], unhex(with))
	return b
}

func inEthernet(etherType int, b []byte) []byte {
	return slices.Concat(serverMAC[:], clientMAC[:], u16(etherType), b)
}

func inIPv4(protocol byte, b []byte) []byte {
	return slices.Concat(unhex("456a"), u16(ipv4Size+len(b)), unhex("0007 4000 40"), []byte{protocol}, unhex("0000"+v4Addresses), b)
}

func inIPv6(protocol byte, b []byte) []byte {
	return slices.Concat(unhex("66a00000"), u16(len(b)), []byte{protocol, 64}, unhex(v6Client+v6Server), b)
}

func inUDP(port int, b []byte) []byte {
	return slices.Concat(u16(50000), u16(port), u16(udpSize+len(b)), u16(0), b)
}

func inGRE(header string, b []byte) []byte {
	return inEthernet(etherIPv4, inIPv4(protocolGRE, prefix(header, b)))
}

func inVXLAN(b []byte) []byte {
	return overUDP(portVXLAN, "08000000 00004d00", b)
}

func inERF(kind byte, afterHeader string, b []byte) []byte {
	rest := prefix(afterHeader, b)
	return slices.Concat(make([]byte, 8), []byte{kind, 4}, u16(erfSize+len(rest)), u16(0), u16(len(b)), rest)
}

// inRoCE returns an IPv4 packet that holds the transport headers and an ICRC.
func inRoCE(transport []byte) []byte {
	b := inIPv4(protocolUDP, inUDP(portRoCE, slices.Concat(transport, make([]byte, bth.ICRCLen))))
	new(bth.Checksummer).Seal(bth.FromIPv4, b)
	return b
}

func whole(link capture.LinkType, b []byte) *capture.Frame {
	return &capture.Frame{Link: link, Data: b, Length: len(b)}
}

func decode(f *capture.Frame) Packet {
	var p Packet
	new(Decoder).Decode(f, &p)
	return p
}

// linkForm is one way to capture one of the three packets above.
type linkForm struct {
	frame  *capture.Frame
	fabric Fabric
	flags  Flags
	vlan   uint16
	tunnel uint32
}

func linkForms() map[string]linkForm {
	const ethernet, erf = capture.LinkEthernet, capture.LinkERF
	plain := inEthernet(etherIPv4, roce2CNP)
	v2 := func(link capture.LinkType, b []byte, flags Flags) linkForm {
		return linkForm{frame: whole(link, b), fabric: RoCEv2, flags: flags | BECN}
	}
	native := func(link capture.LinkType, b []byte) linkForm {
		return linkForm{frame: whole(link, b), fabric: InfiniBand}
	}
	tagged := func(b []byte, flags Flags) linkForm {
		return linkForm{whole(ethernet, b), RoCEv2, flags | BECN | HasMACs | HasVLAN, 100, 0}
	}
	overlay := func(b []byte, flags Flags) linkForm {
		return linkForm{whole(ethernet, b), RoCEv2, flags | BECN | HasMACs, 0, 1<<24 + 77}
	}
	forms := map[string]linkForm{
		"ethernet":            v2(ethernet, plain, HasMACs),
		"with FCS":            v2(ethernet, slices.Concat(plain, unhex("deadbeef")), HasMACs),
		"vlan":                tagged(inEthernet(etherVLAN, prefix("6064 0800", roce2CNP)), 0),
		"qinq":                tagged(inEthernet(etherQinQ, prefix("000a 8100 6064 0800", roce2CNP)), 0),
		"raw ip":              v2(capture.LinkRawIP, roce2CNP, 0),
		"ipv4":                v2(capture.LinkIPv4, roce2CNP, 0),
		"cooked":              v2(capture.LinkLinuxSLL, prefix("0004 0001 0006 0200000000010000 0800", roce2CNP), Outgoing),
		"cooked v2":           v2(capture.LinkLinuxSLL2, prefix("0800 0000 00000002 0001 00 06 0200000000010000", roce2CNP), Incoming),
		"erspan I":            v2(ethernet, inGRE("000088be", plain), HasMACs|Mirrored),
		"erspan II":           v2(ethernet, inGRE("100088be 00000001 10000001 00000000", plain), HasMACs|Mirrored),
		"erspan II with tag":  tagged(inGRE("100088be 00000001 10647001 00000000", plain), Mirrored),
		"erspan III":          v2(ethernet, inGRE("100022eb 00000001 20000001 00000000 00000000", plain), HasMACs|Mirrored),
		"erspan III extra":    v2(ethernet, inGRE("000022eb 20000001 00000000 00000001 0000000000000000", plain), HasMACs|Mirrored),
		"erspan III of ip":    v2(ethernet, inGRE("000022eb 20000001 00000000 00000800", roce2CNP), Mirrored),
		"bridged gre":         v2(ethernet, inGRE("00006558", plain), HasMACs|Mirrored),
		"vxlan":               overlay(inVXLAN(plain), 0),
		"mirrored vxlan":      overlay(inGRE("000088be", inVXLAN(plain)), Mirrored),
		"erf ethernet":        v2(erf, inERF(erfEthernet, "0000", plain), HasMACs),
		"erf ipv4":            v2(erf, inERF(erfIPv4, "", roce2CNP), 0),
		"ibdump on ethernet":  v2(erf, inERF(erfInfiniBand, "", plain), HasMACs),
		"roce v1 with FCS":    {frame: whole(ethernet, inEthernet(etherRoCE, slices.Concat(roce1ACK, unhex("deadbeef")))), fabric: RoCEv1, flags: HasMACs | HasGRH},
		"infiniband":          native(capture.LinkInfiniBand, infiniBandACK),
		"without VCRC":        native(capture.LinkInfiniBand, infiniBandACK[:len(infiniBandACK)-2]),
		"ibdump":              native(erf, inERF(erfInfiniBand, "", infiniBandACK)),
		"erf with padding":    native(erf, slices.Concat(inERF(erfInfiniBand, "", infiniBandACK), u16(0))),
		"erf with extensions": native(erf, inERF(erfInfiniBand|erfMoreBit, "9000000000000000 1100000000000000", infiniBandACK)),
	}
	maps.Copy(forms, wrappedForms())
	return forms
}
