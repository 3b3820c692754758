package dissect

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// Frames are written here as hex, with spaces anywhere.
const (
	macs = "020000000002 020000000001"
	// ack is an IPv4 packet from 192.0.2.1 to 192.0.2.2.
	ack      = "45000030 00004000 40110000 c0000201 c0000202 c35012b7 001c0000 1100ffff 00000014 00abcdef 1f000005 00000000"
	ackFrame = macs + "0800" + ack
)

func hexLen(s string) int { return len(strings.ReplaceAll(s, " ", "")) / 2 }

func overIP(protocol int, s string) string {
	return fmt.Sprintf("%s 0800 4500%04x 00004000 40%02x0000 cb007101 cb007102 %s", macs, 20+hexLen(s), protocol, s)
}

func overUDP(port int, s string) string {
	return overIP(17, fmt.Sprintf("c350%04x %04x0000 %s", port, 8+hexLen(s), s))
}

func xdrRecord(format int, s string) string { return fmt.Sprintf("%08x %08x %s", format, hexLen(s), s) }

func fromHex(s string) *capture.Frame {
	data, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return &capture.Frame{Link: capture.LinkEthernet, Data: data, Length: len(data), Time: time.Unix(0, 0)}
}

var (
	sampledACK = xdrRecord(1, "00000001 00000042 00000004 0000003e"+ackFrame+"0000")
	flowSample = xdrRecord(1, "00000001 00000007 00001000 00002328 00000002 00000007 00000009 00000001"+sampledACK)
	dropSample = xdrRecord(5, "00000001 00000000 00000007 00000000 00000007 00000011 00000103 00000002"+sampledACK+
		xdrRecord(1041, "00000000 00000003 611b6200"))
)

func inSFlow(samples ...string) string {
	return overUDP(6343, fmt.Sprintf("00000005 00000001 cb007109 00000003 00000009 000003e8 %08x %s", len(samples), strings.Join(samples, "")))
}

// wrappings have, for each field, our path, its value, and tshark's name if it has one.
var wrappings = map[string]struct{ frame, fields string }{
	"erspan III as II": {overIP(47, "100088be 00000009 20640005 000003e8 0000000c"+ackFrame), `outer.erspan.version=2=erspan.version
		outer.erspan.timestamp=1000=erspan.timestamp outer.erspan.clock=2=erspan.gra outer.erspan.egress=true=erspan.direction`},
	"spectrum": {overIP(47, "00008949 07"+strings.Repeat("00", 21)+ackFrame), "outer.gre.type=35145=gre.proto outer.spectrum.header=07" + strings.Repeat("00", 21)},
	"tzsp":     {overUDP(37008, "01010001 00 2902003e 01"+ackFrame), "outer.tzsp.type=1=tzsp.type outer.tzsp.version=1=tzsp.version"},
	"arista 64": {macs + "d28b 0001 0110 6b49d200 00000309 0800" + ack,
		"arista_timestamp.seconds=1800000000=avsp.64sec arista_timestamp.nanoseconds=777=avsp.64ns arista_timestamp.version_text=UTC"},
	"arista 48 after a vlan": {macs + "8100 0064 d28b 0001 0020 0102 00000309 0800" + ack,
		"arista_timestamp.seconds=258=avsp.48sec arista_timestamp.nanoseconds=777=avsp.48ns vlan.id=100=vlan.id"},
	"vn-tag twice": {macs + "8926 81230456 8926 00010002 0800" + ack,
		"vn_tag_2.destination=291=vntag.dst vn_tag_2.source=1110=vntag.src vn_tag_2.from_bridge=true=vntag.dir vn_tag.source=2"},
	"vxlan":          {overUDP(4789, "08000000 01024d00"+ackFrame), "outer.vxlan.vni=66125=vxlan.vni"},
	"vxlan of linux": {overUDP(8472, "08000000 01024d00"+ackFrame), "outer.vxlan.vni=66125"},
	"geneve": {overUDP(6081, "02006558 01024d00 01028001 00000009"+ackFrame),
		"outer.geneve.vni=66125=geneve.vni outer.geneve.type=25944=geneve.proto_type outer.geneve.options=0102800100000009"},
	"nvgre":     {overIP(47, "20006558 01024d5a"+ackFrame), "outer.gre.key=16928090=gre.key"},
	"ip in gre": {overIP(47, "b0000800 00000000 00000005 00000006"+ack), "outer.gre.key=5=gre.key outer.gre.sequence=6=gre.sequence_number"},
	"ip in ip":  {overIP(4, ack), "outer.ipv4.protocol=4=ip.proto outer.ipv4.source=203.0.113.1=ip.src"},
	"srv6": {macs + "86dd 60000000 00582b40 20010db8000000000000000000000001 20010db8000000000000000000000002" +
		"04040401 01000000 20010db8000000000000000000000009 20010db8000000000000000000000002" + ack,
		"outer.ipv6.segments.0=2001:db8::9=ipv6.routing.srh.addr outer.ipv6.segments.1=2001:db8::2"},
	"mpls": {macs + "8847 003e8640 003e9141" + ack, `outer.mpls.labels.0.label=1000=mpls.label
		outer.mpls.labels.0.traffic_class=3=mpls.exp outer.mpls.labels.0.ttl=64=mpls.ttl outer.mpls.labels.1.label=1001`},
	"mpls pseudowire": {macs + "8847 003e8140 00000007 0a1b2c3d4e5f 0a1b2c3d4e60 0800" + ack, "outer.mpls.labels.0.label=1000=mpls.label"},
	"sflow": {inSFlow(flowSample), `sflow.agent=203.0.113.9=sflow_245.agent sflow.sub_agent=3=sflow_245.sub_agent_id
		sflow.sequence=9=sflow_245.sequence_number sflow.uptime=1000=sflow_245.sysuptime sflow.samples.0.rate=4096=sflow.flow_sample.sampling_rate
		sflow.samples.0.input=7=sflow.flow_sample.input_interface sflow.samples.0.output=9=sflow.flow_sample.output_interface_value
		sflow.samples.0.unreported=2=sflow.flow_sample.dropped_packets sflow.samples.0.packet.length=62`},
	"sflow expanded": {inSFlow(xdrRecord(3, "00000001 00000000 00000007 00000200 00002328 00000000 00000000 00000007 00000001 00000102 00000001"+sampledACK)),
		`sflow.samples.0.rate=512=sflow.flow_sample.sampling_rate sflow.samples.0.input=7=sflow.flow_sample.input_interface_value
		sflow.samples.0.reason=258=sflow.flow_sample.output_interface_value sflow.samples.0.dropped=true`},
	"sflow drop": {inSFlow(dropSample), `sflow.samples.0.output=17 sflow.samples.0.reason=259 sflow.samples.0.trap=a\x1bb`},
}

// wrappedFields returns path, value and maybe tshark's name, for the wrapping's fields and for the packet inside.
func wrappedFields(name string) (fields [][]string) {
	inside := "bth.psn=11259375"
	if strings.HasPrefix(name, "sflow") {
		inside = "sflow.samples.0.packet." + inside
	}
	if !slices.Contains([]string{"spectrum", "vxlan of linux", "sflow drop"}, name) { // tshark 4.0 cannot open these
		inside += "=infiniband.bth.psn"
	}
	for f := range strings.FieldsSeq(wrappings[name].fields + " " + inside) {
		fields = append(fields, strings.Split(f, "="))
	}
	return fields
}

func TestWrappings(t *testing.T) {
	for name, w := range wrappings {
		got := flatJSON(t, new(Dissector).Dissect(fromHex(w.frame)))
		for _, f := range wrappedFields(name) {
			if got[f[0]] != f[1] {
				t.Errorf("%s: %s is %q, want %s", name, f[0], got[f[0]], f[1])
			}
		}
	}
}

func TestDamagedWrappingsGiveSoundTrees(t *testing.T) {
	var d Dissector
	check := func(data []byte, length int) {
		tree := d.Dissect(&capture.Frame{Link: capture.LinkEthernet, Data: data, Length: length})
		flatJSON(t, tree)
		checkRanges(t, tree.Layers, len(data))
	}
	for _, w := range wrappings {
		data := fromHex(w.frame).Data
		for at := range data {
			check(data[:at], len(data))
			for _, bits := range []byte{0x01, 0xff} {
				data[at] ^= bits
				check(data, len(data))
				data[at] ^= bits
			}
		}
	}
}

func TestWrappingsAgreeWithTshark(t *testing.T) {
	testenv.Program(t, "tshark")
	var samples []sample
	var fields []string
	for name, w := range wrappings {
		samples = append(samples, sample{origin: name, frame: fromHex(w.frame)})
		for _, f := range wrappedFields(name) {
			fields = append(fields, f[2:]...)
		}
	}
	slices.Sort(fields)
	for i, row := range runTshark(t, capture.LinkEthernet, samples, slices.Compact(fields)) {
		for _, f := range wrappedFields(samples[i].origin) {
			if len(f) > 2 && canonical(row[f[2]]) != canonical(f[1]) {
				t.Errorf("%s: tshark's %s is %q, want %s", samples[i].origin, f[2], row[f[2]], f[1])
			}
		}
	}
}

func TestOverlayFiltersSelectTheirOwnFrameInTshark(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	var frames []capture.Frame
	filters := map[int]string{}
	for _, name := range slices.Sorted(maps.Keys(wrappings)) {
		f := fromHex(wrappings[name].frame)
		var p packet.Packet
		if new(packet.Decoder).Decode(f, &p); p.Tunnel != 0 {
			frames = append(frames, *fromHex(strings.Replace(wrappings[name].frame, "01024d", "01024e", 1)), *f)
			filters[len(frames)] = p.Overlay().Filter()
		}
	}
	var pcap bytes.Buffer
	if err := dialogue.WritePcap(&pcap, frames); err != nil || len(filters) != 4 {
		t.Fatalf("%v; %d overlays", err, len(filters))
	}
	for number, filter := range filters {
		cmd := exec.Command(tshark, "-n", "-r", "-", "-T", "fields", "-e", "frame.number", "-Y", filter)
		cmd.Stdin = bytes.NewReader(pcap.Bytes())
		if out, err := cmd.Output(); err != nil || strings.TrimSpace(string(out)) != fmt.Sprint(number) {
			t.Errorf("%s selects %q, want %d: %v", filter, out, number, err)
		}
	}
}

func TestSamplesAreListedAndSelected(t *testing.T) {
	f := fromHex(inSFlow(strings.Replace(flowSample, "00000014", "00000015", 1), xdrRecord(2, "00000001 00000007 00000000"), dropSample))
	const (
		datagram = "     0    0.000000  203.0.113.1 → 203.0.113.2  sFlow  agent 203.0.113.9, 1 packet sample, 1 drop notification, 1 other sample\n"
		indent   = "                      "
		sampled  = indent + "1 in 4096, from port 7, to port 9  192.0.2.1 → 192.0.2.2  RoCE v2  RC ACK, QP 0x15, PSN 0xabcdef, MSN 5, bad ICRC\n"
		dropped  = indent + `from port 7, to port 17, dropped: no buffer space, a\x1bb  192.0.2.1 → 192.0.2.2  RoCE v2  RC ACK, QP 0x14, PSN 0xabcdef, MSN 5, bad ICRC` + "\n"
	)
	for want, qps := range map[string][]uint32{datagram + sampled + dropped: nil, datagram + dropped: {0x14}, "": {0x16}} {
		l := Listing{Filter: Filter{QPNs: qps}}
		if got := string(l.Append(nil, f)); got != want {
			t.Errorf("QPs %v:\n%swant\n%s", qps, got, want)
		}
	}
	psn := leaves(new(Dissector).Dissect(f).Layers, "", map[string]Field{})["/sFlow/Samples/Sample1/Packet/BTH/PSN"]
	if got := hex.EncodeToString(f.Data[psn.Start:psn.End]); got != "abcdef" {
		t.Errorf("the PSN is said to be the bytes %q", got)
	}
}

func TestDCIsNeverShownAsRD(t *testing.T) {
	const base, dc = "00ffff 00000014 00000009", "11000021 00000022 00000023 00000024 00000025"
	for transport, want := range map[string]map[string]string{
		"4a" + base + dc + "0000000000001000 00000077 00000004 01020304": {
			"info":      "DC WRITE Only, QP 0x14, PSN 0x9, address 0x1000, R_Key 0x77, length 4, 4 bytes, bad ICRC",
			"dc.header": strings.ReplaceAll(dc, " ", ""), "reth.length": "4", "payload.first_bytes": "01020304"},
		"51" + base + dc + "1f000005": {"info": "DC ACK, QP 0x14, PSN 0x9, MSN 5, bad ICRC", "bth.opcode_text": "DC Acknowledge", "aeth.msn": "5"},
		"4c" + base + dc + "0000000000001000 00000077 00000004": {
			"info": "DC opcode 0x4c, QP 0x14, PSN 0x9, 36 bytes of headers and data, bad ICRC", "reth.length": "", "dc.header": ""},
	} {
		want["rdeth.ee_context"], want["deth.q_key"] = "", ""
		expectJSON(t, new(Dissector).Dissect(fromHex(overUDP(4791, transport+"00000000"))), want)
	}
}
