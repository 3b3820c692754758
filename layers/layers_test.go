package layers_test

import (
	"bytes"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

type stack = []gopacket.SerializableLayer

type fabric struct {
	names   string
	first   gopacket.LayerType
	framing bth.Framing
	before  int // bytes before those that the ICRC covers
	after   int
	headers func() stack
}

func ethernet(next golayers.EthernetType) *golayers.Ethernet {
	return &golayers.Ethernet{SrcMAC: net.HardwareAddr{2, 5: 1}, DstMAC: net.HardwareAddr{2, 5: 2}, EthernetType: next}
}

func udp() *golayers.UDP { return &golayers.UDP{SrcPort: 49152, DstPort: layers.UDPPortRoCEv2} }

func global() *grh.GRH { return &grh.GRH{Version: grh.Version, NextHeader: grh.NextBTH, HopLimit: 1} }

var fabrics = []fabric{
	{"LRH", lrh.LayerType, bth.FromLRH, 0, 2, func() stack { return stack{&lrh.LRH{NextHeader: lrh.NextBTH}} }},
	{"LRH GRH", lrh.LayerType, bth.FromLRH, 0, 2, func() stack { return stack{&lrh.LRH{NextHeader: lrh.NextGRH}, global()} }},
	{"Ethernet GRH", golayers.LayerTypeEthernet, bth.FromGRH, 14, 0, func() stack {
		return stack{ethernet(layers.EthernetTypeRoCEv1), global()}
	}},
	{"Ethernet IPv4 UDP", golayers.LayerTypeEthernet, bth.FromIPv4, 14, 0, func() stack {
		ip := &golayers.IPv4{Version: 4, TTL: 64, Protocol: golayers.IPProtocolUDP, SrcIP: net.IP{192, 0, 2, 1}, DstIP: net.IP{192, 0, 2, 2}}
		return stack{ethernet(golayers.EthernetTypeIPv4), ip, udp()}
	}},
	{"Ethernet IPv6 UDP", golayers.LayerTypeEthernet, bth.FromIPv6, 14, 0, func() stack {
		ip := &golayers.IPv6{Version: 6, NextHeader: golayers.IPProtocolUDP, SrcIP: net.ParseIP("2001:db8::1"), DstIP: net.ParseIP("2001:db8::2")}
		return stack{ethernet(golayers.EthernetTypeIPv6), ip, udp()}
	}},
}

func serialize(t *testing.T, s stack) []byte {
	t.Helper()
	layers.Register()
	buf := layertest.DirtyBuffer()
	if err := layers.Serialize(buf, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, s...); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func datagram(header *mad.MAD, body gopacket.SerializableLayer) stack {
	return stack{&bth.BTH{Opcode: bth.NewOpcode(bth.UD, bth.SendOnly), DestQP: 1, DETH: bth.DETH{QKey: mad.QKey, SourceQP: 1}}, header, body}
}

func TestAREQOnEveryFabric(t *testing.T) {
	for _, f := range fabrics {
		t.Run(f.names, func(t *testing.T) {
			req := &cm.REQ{LocalQPN: 0x14, PrivateData: make([]byte, 92)}
			data := serialize(t, append(f.headers(), datagram(cm.Header(req, 1), req)...))
			wantNames := "[" + f.names + " BTH MAD CM REQ]"

			packet := gopacket.NewPacket(data, f.first, gopacket.Default)
			var types []gopacket.LayerType
			for _, l := range packet.Layers() {
				types = append(types, l.LayerType())
			}
			if diff := layertest.Diff(req, packet.Layer(cm.LayerTypeREQ)); diff != "" || fmt.Sprint(types) != wantNames {
				t.Errorf("NewPacket: %v\n%s", types, diff)
			}
			if !strings.Contains(packet.String(), "LocalQPN=0x14") {
				t.Errorf("printed as %s", packet)
			}

			var got cm.REQ
			err := newParser(f.first, new(bth.BTH), &got).DecodeLayers(data, &types)
			if diff := layertest.Diff(req, &got); err != nil || diff != "" || fmt.Sprint(types) != wantNames {
				t.Errorf("DecodingLayerParser: %v, error %v\n%s", types, err, diff)
			}
		})
	}
}

func newParser(first gopacket.LayerType, more ...gopacket.DecodingLayer) *gopacket.DecodingLayerParser {
	return gopacket.NewDecodingLayerParser(first, append(more, new(golayers.Ethernet), new(golayers.IPv4), new(golayers.IPv6),
		new(golayers.UDP), new(lrh.LRH), new(grh.GRH), new(mad.MAD), new(gopacket.Payload))...)
}

func TestSerializeComputesEveryChecksum(t *testing.T) {
	for _, f := range fabrics {
		s := append(f.headers(), &bth.BTH{Opcode: bth.Opcode(bth.SendOnly), DestQP: 0x14}, gopacket.Payload("hello"))
		data := serialize(t, s)
		if !new(bth.Checksummer).Verify(f.framing, data[f.before:len(data)-f.after]) {
			t.Errorf("%s: wrong ICRC in %x", f.names, data)
		}
		if f.framing == bth.FromLRH && !lrh.VerifyVCRC(data) {
			t.Errorf("%s: wrong VCRC in %x", f.names, data)
		}
		// With the ICRC in place, gopacket alone must arrive at the same UDP checksum.
		buf := gopacket.NewSerializeBuffer()
		if err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{ComputeChecksums: true}, s...); err != nil || !bytes.Equal(buf.Bytes(), data) {
			t.Errorf("%s: serialized again as %x, error %v", f.names, buf.Bytes(), err)
		}
		if got := gopacket.NewPacket(data, f.first, gopacket.Default).ApplicationLayer(); got == nil || string(got.Payload()) != "hello" {
			t.Errorf("%s: payload %v", f.names, got)
		}
	}
}

func TestPayloadOfACutPacketIsNotTakenForAnICRC(t *testing.T) {
	for _, f := range fabrics {
		data := serialize(t, append(f.headers(), &bth.BTH{Opcode: bth.Opcode(bth.SendOnly)}, gopacket.Payload("kept here|lost")))
		data = data[:bytes.IndexByte(data, '|')]
		var parsed bth.BTH
		if err := newParser(f.first, &parsed).DecodeLayers(data, new([]gopacket.LayerType)); err != nil {
			t.Fatal(err)
		}
		for _, b := range []*bth.BTH{&parsed, gopacket.NewPacket(data, f.first, gopacket.Default).Layer(bth.LayerType).(*bth.BTH)} {
			if string(b.Payload) != "kept here" || b.ICRC != 0 {
				t.Errorf("%s: payload %q, ICRC %#x", f.names, b.Payload, b.ICRC)
			}
		}
	}
}

func TestLinkTypeLeadsToTheLRH(t *testing.T) {
	data := serialize(t, append(fabrics[0].headers(), &bth.BTH{}))
	if packet := gopacket.NewPacket(data, layers.LinkTypeInfiniBand, gopacket.Lazy); packet.Layer(bth.LayerType) == nil {
		t.Errorf("decoded as %v", packet)
	}
}

// Linux computed these ICRCs, so they check ours independently, over IPv6 too.
func TestCapturedPacketsSerializeToTheSameICRC(t *testing.T) {
	for _, name := range []string{"ok-rping", "ok-ipv6", "ok-vlan", "ok-atomic", "ok-jumbo", "ok-sidr", "ok-uc", "cm-rejected"} {
		checked := 0
		for i, packet := range layertest.Packets(t, testenv.Pcap(filepath.Join(name, "client.pcap"))) {
			transport, ok := packet.Layer(bth.LayerType).(*bth.BTH)
			if !ok || packet.Metadata().Truncated {
				continue
			}
			var s stack
			for _, l := range packet.Layers() {
				s = append(s, l.(gopacket.SerializableLayer))
			}
			want := transport.ICRC
			transport.ICRC = 0
			if serialize(t, s); transport.ICRC != want {
				t.Fatalf("%s, frame %d: ICRC %#x, want %#x", name, i+1, transport.ICRC, want)
			}
			checked++
		}
		if checked == 0 {
			t.Errorf("%s has no whole RoCE packet", name)
		}
	}
}

// Linux derives a REQ's flow label from the two ports, so the fields check one another.
func TestFlowLabelOfACapturedREQ(t *testing.T) {
	for _, packet := range layertest.Packets(t, testenv.Pcap("ok-rping/client.pcap")) {
		if req, ok := packet.Layer(cm.LayerTypeREQ).(*cm.REQ); ok {
			ip, _, _ := req.IPHeader()
			if want := (31*uint32(ip.SrcPort) + uint32(req.ServiceID.Port())) & 0xFFFFF; want == 0 || req.Primary.FlowLabel != want {
				t.Errorf("flow label %#x, want %#x", req.Primary.FlowLabel, want)
			}
			return
		}
	}
	t.Error("no REQ")
}

func FuzzPacket(f *testing.F) {
	for _, name := range []string{"cm-rejected/client.pcap", "synthetic/ib-no-path-record.pcap"} {
		for _, packet := range layertest.Packets(f, testenv.Pcap(name)) {
			if udp := packet.TransportLayer(); udp != nil {
				f.Add(udp.LayerPayload())
			} else {
				f.Add(packet.Data())
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, first := range []gopacket.LayerType{lrh.LayerType, grh.LayerType, bth.LayerType} {
			size := 0
			for _, l := range gopacket.NewPacket(data, first, gopacket.DecodeOptions{SkipDecodeRecovery: true}).Layers() {
				if size += len(l.LayerContents()); size > len(data) && l.LayerType() != gopacket.LayerTypeDecodeFailure {
					t.Errorf("the layers hold %d bytes of %d", size, len(data))
				}
			}
		}
	})
}
