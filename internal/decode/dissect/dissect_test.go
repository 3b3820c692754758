package dissect

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func expectJSON(t *testing.T, tree Tree, want map[string]string) {
	t.Helper()
	got := flatJSON(t, tree)
	for path, value := range want {
		if got[path] != value {
			t.Errorf("%s is %q, want %q", path, got[path], value)
		}
	}
}

// find dissects a capture in order, up to the first frame whose info has the text.
func find(t *testing.T, name, info string) (Tree, *capture.Frame) {
	t.Helper()
	var d Dissector
	for _, f := range readFrames(t, testenv.Pcap(name)) {
		if tree := d.Dissect(f); strings.Contains(tree.Info, info) {
			return tree, f
		}
	}
	t.Fatalf("%s has no %q", name, info)
	return Tree{}, nil
}

func TestCaptures(t *testing.T) {
	for _, test := range []struct {
		name, info string
		want       map[string]string
	}{
		{"rnr-exceeded", "RC RNR NAK, QP 0x11, PSN 0xf6d208, MSN 5, wait 655 ms", map[string]string{
			"frame": "17", "bth.opcode": "17", "bth.dest_qp": "17", "aeth.rnr_timer": "0", "aeth.rnr_timer_text": "655 ms", "icrc.status": "good"}},
		{"rnr-exceeded", "CM REQ, port 7471", map[string]string{
			"cm_req.service_id": "0x0000000001061d2f", "cm_req.mtu_text": "1024", "cm_req.ip_header.destination": "192.0.2.2"}},
		{"rnr-exceeded", "192.0.2.1 asks for 192.0.2.2", map[string]string{"protocol": "ARP", "arp.sender_mac": "02:00:00:00:00:01"}},
		{"cm-no-listener", "CM REJ, reason 8", map[string]string{"cm_rej.reason_text": "invalid service ID"}},
		{"ok-nvme", "CM REP", map[string]string{"cm_rep.upper_protocol.name": "NVMe-oF", "cm_rep.upper_protocol.controller_receive_queue_size": "32"}},
		{"ok-vlan", "RC", map[string]string{"vlan.type_text": "IPv4"}},
		{"ok-ipv6", "RC", map[string]string{"ipv6.next_header": "17", "icrc.status": "good"}},
		{"iwarp-rejected", "MPA reject", map[string]string{"protocol": "iWARP", "iwarp.mpa.rejected": "true"}},
		{"iwarp-ok-read", "READ request", map[string]string{"iwarp.fpdus.0.queue": "1"}},
		{"iwarp-no-receive", "Terminate, DDP", map[string]string{
			"iwarp.fpdus.0.terminate.error_code": "2", "iwarp.fpdus.0.terminate.offender.opcode_text": "SEND"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			tree, _ := find(t, test.name+"/client.pcap", test.info)
			expectJSON(t, tree, test.want)
		})
	}
}

// A viewer asks for frames in any order, and for the same one again.
func TestIWARPOutOfOrder(t *testing.T) {
	want, frame := find(t, "iwarp-no-receive/client.pcap", "SEND, MSN 4")
	var d Dissector
	for _, f := range readFrames(t, testenv.Pcap("iwarp-no-receive/client.pcap")) {
		d.Read(f)
	}
	for range 2 {
		if got := d.Dissect(frame); got.Info != want.Info {
			t.Errorf("%q, want %q", got.Info, want.Info)
		}
	}
}

// A field's range must hold every byte that changes it, and its first byte must.
func TestRangesHoldTheirFields(t *testing.T) {
	frames := noisyFrames(0)
	for name, info := range map[string]string{"ok-vlan": "CM REQ", "ok-ipv6": "CM REQ", "iwarp-ok-send": "MPA reply"} {
		_, frames[name] = find(t, name+"/client.pcap", info)
	}
	for name, f := range frames {
		var d Dissector
		before := leaves(d.Dissect(f).Layers, "", map[string]Field{})
		for at := range f.Data {
			f.Data[at] ^= 0xff
			after := leaves(d.Dissect(f).Layers, "", map[string]Field{})
			f.Data[at] ^= 0xff
			for path, was := range before {
				now, kept := after[path]
				if !kept || was.End == 0 || now.Start != was.Start || now.End != was.End || dependent(path) {
					continue
				}
				changed, inside := differ(was.Value, now.Value), at >= was.Start && at < was.End
				if changed && !inside || !changed && at == was.Start {
					t.Errorf("%s: %s at %d-%d: byte %d changes it: %t", name, path, was.Start, was.End, at, changed)
				}
			}
		}
	}
}

// differ ignores what a number means, which may depend on other fields.
func differ(a, b Value) bool {
	return a.number != b.number || (a.form == formText || a.form == formBytes) && a.text != b.text
}

// dependent is true of fields whose extent another field decides.
func dependent(path string) bool {
	return slices.ContainsFunc([]string{"/Info", "/Info length", " path", "IP header/Source", "IP header/Destination"},
		func(end string) bool { return strings.HasSuffix(path, end) })
}

func TestCutMessageShowsOnlyWhatWasCaptured(t *testing.T) {
	f := noisyFrames(0)["REQ"]
	whole := flatJSON(t, new(Dissector).Dissect(f))
	f.Data = f.Data[:madAt+mad.HeaderLen+46] // inside the starting PSN
	expectJSON(t, new(Dissector).Dissect(f), map[string]string{
		"info": "CM REQ, cut by the capture", "cm_req.local_qp": whole["cm_req.local_qp"],
		"cm_req.starting_psn": "", "cm_req.primary_path.hop_limit": "", "cm_req.private_data": "", "icrc.status": "",
	})
}

func TestTableOfRecords(t *testing.T) {
	body := make([]byte, mad.DataLen)
	copy(body, []byte{1, 1, 7, 0, 0, 0, 0, 1, 0, 0, 0, 20 + 2*64, 21: 8})
	body[saDataAt+41], body[saDataAt+64+41] = 5, 6
	tree := new(Dissector).Dissect(madFrame(mad.ClassSA, mad.MethodGetTableResp, mad.AttrPathRecord, body))
	expectJSON(t, tree, map[string]string{"sa.records.0.dlid": "5", "sa.records.1.dlid": "6", "sa.records.2.dlid": ""})
	if dlid := leaves(tree.Layers, "", map[string]Field{})["/SA/Records/PathRecord1/DLID"]; dlid.Start != madAt+mad.HeaderLen+saDataAt+64+40 {
		t.Errorf("the second DLID is at %d", dlid.Start)
	}
}

func TestTextFromTheWireStaysText(t *testing.T) {
	body := append(make([]byte, smpDataAt), "node\x1b[2J\"\n\xff"...)
	tree := new(Dissector).Dissect(madFrame(mad.ClassSMP, mad.MethodGetResp, mad.AttrNodeDescription, body))
	const want = `node\x1b[2J"\n\xff`
	expectJSON(t, tree, map[string]string{"node_description.text": want})
	if text := string(tree.AppendText(nil)); !strings.Contains(text, "    Text: "+want+"\n") {
		t.Error(text)
	}
}

// tunnelled mirrors a frame of a VXLAN overlay through ERSPAN III.
func tunnelled(inner []byte) *capture.Frame {
	headers, _ := hex.DecodeString(fmt.Sprintf(
		"020000000063020000000064"+"0800"+"4500%04x00004000402f0000cb007101cb007102"+"100022eb00000009"+"200000050000000000000000"+
			"020000000061020000000062"+"88a8000a8100000b0800"+"4500%04x0000400040110000c6336401c6336402"+"c35012b5%04x0000"+"0800000000004d00",
		len(inner)+98, len(inner)+36, len(inner)+16))
	data := slices.Concat(headers, inner)
	return &capture.Frame{Link: capture.LinkEthernet, Data: data, Length: len(data)}
}

func TestTunnelsKeepKeysUnique(t *testing.T) {
	_, f := find(t, "ok-send/client.pcap", "RC SEND")
	expectJSON(t, new(Dissector).Dissect(tunnelled(f.Data)), map[string]string{
		"ipv4.source": "192.0.2.1", "icrc.status": "good",
		"outer.ipv4.source": "198.51.100.1", "outer.vxlan.vni": "77", "outer.vlan.id": "11", "outer.vlan_2.id": "10",
		"outer.outer.ipv4.source": "203.0.113.1", "outer.outer.gre.sequence": "9", "outer.outer.erspan.session": "5",
	})
}

func TestListingSelects(t *testing.T) {
	host := func(s string) []packet.Addr { return []packet.Addr{packet.AddrOfIP(netip.MustParseAddr(s))} }
	frames := readFrames(t, testenv.Pcap("rnr-exceeded/client.pcap")) // 2 ARP, 3 to connect, 18 of data, 2 to close
	for name, test := range map[string]struct {
		listing Listing
		skip    int
		want    uint64
	}{
		"everything":        {want: 25},
		"host":              {Listing{Filter: Filter{Hosts: host("192.0.2.2")}}, 0, 25},
		"other host":        {Listing{Filter: Filter{Hosts: host("192.0.2.3")}}, 0, 0},
		"port":              {Listing{Filter: Filter{Ports: []uint16{7471}}}, 0, 23},
		"client's QP":       {Listing{Filter: Filter{QPNs: []uint32{0x11}}}, 0, 23},
		"server's QP":       {Listing{Filter: Filter{QPNs: []uint32{0x14}}}, 0, 22},
		"QP without CM":     {Listing{Filter: Filter{QPNs: []uint32{0x14}}}, 5, 10},
		"QP 0 is not ARP's": {Listing{Filter: Filter{QPNs: []uint32{0}}}, 0, 0},
		"QP and other port": {Listing{Filter: Filter{QPNs: []uint32{0x11}, Ports: []uint16{1}}}, 0, 0},
		"window": {Listing{Window: func(start time.Time) (since, until time.Time) {
			return start.Add(500 * time.Millisecond), start.Add(2 * time.Second)
		}}, 0, 4},
	} {
		var out []byte
		for _, f := range frames[test.skip:] {
			out = test.listing.Append(out, f)
		}
		if lines := strings.Count(string(out), "\n"); test.listing.Written != test.want || lines != int(test.want) {
			t.Errorf("%s: %d lines, want %d", name, lines, test.want)
		}
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	var cs connections
	for n := range uint32(maxRemembered + 1) {
		cs.follow(&packet.Packet{Kind: packet.KindRDMA}, &cm.REQ{LocalCommID: n})
	}
	if len(cs.byID) > maxRemembered {
		t.Errorf("%d connections are remembered", len(cs.byID))
	}
}

func FuzzDissect(f *testing.F) {
	for _, frame := range noisyFrames(0) {
		f.Add(uint16(frame.Link), frame.Data, uint8(0))
	}
	for _, name := range []string{"iwarp-no-receive", "cm-nvme-wrong-port", "ok-ipv6"} {
		for _, frame := range readFrames(f, testenv.Pcap(name+"/client.pcap")) {
			f.Add(uint16(frame.Link), frame.Data, uint8(0))
			f.Add(uint16(frame.Link), tunnelled(frame.Data).Data, uint8(len(frame.Data)/3))
		}
	}
	for _, w := range wrappings {
		f.Add(uint16(capture.LinkEthernet), fromHex(w.frame).Data, uint8(0))
	}
	f.Fuzz(func(t *testing.T, link uint16, data []byte, cut uint8) {
		frame := &capture.Frame{Link: capture.LinkType(link), Data: data[:max(0, len(data)-int(cut))], Length: len(data)}
		tree := new(Dissector).Dissect(frame)
		flatJSON(t, tree)
		if text := string(tree.AppendText(nil)); strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("unprintable: %q", text)
		}
		checkRanges(t, tree.Layers, len(frame.Data))
	})
}

func checkRanges(t *testing.T, fields []Field, size int) {
	for _, f := range fields {
		if f.Start < 0 || f.End < f.Start || f.End > size {
			t.Errorf("%s is at %d-%d of %d bytes", f.Name, f.Start, f.End, size)
		}
		checkRanges(t, f.Fields, size)
	}
}

func BenchmarkListing(b *testing.B) {
	frames := readFrames(b, testenv.Pcap("ok-write/client.pcap"))
	for style, name := range []string{Lines: "lines", Fields: "fields", JSON: "json"} {
		b.Run(name, func(b *testing.B) {
			l := Listing{Style: Style(style)}
			var out []byte
			for i := 0; b.Loop(); i++ {
				out = l.Append(out[:0], frames[i%len(frames)])
			}
		})
	}
}
