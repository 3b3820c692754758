package html

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, paths ...string) *analyzer.Report {
	t.Helper()
	r, err := analyzer.ReadFiles(t.Context(), paths, analyzer.Options{})
	must(t, err)
	return r
}

// recorded analyses committed captures, and gives them names that are the same on every machine.
func recorded(t *testing.T, names ...string) *analyzer.Report {
	t.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, testenv.Pcap(name))
	}
	r := read(t, paths...)
	for i := range r.Captures {
		r.Captures[i].Name = filepath.Base(r.Captures[i].Name)
	}
	return r
}

func render(t *testing.T, r *analyzer.Report) string {
	t.Helper()
	var page strings.Builder
	must(t, Write(t.Context(), &page, r))
	return page.String()
}

// cluster analyses a capture of connections that each WRITE once. Connection n,
// from 0, goes from 10.0.0.(1 + n%hosts) to 10.0.1.(1 + n/hosts%hosts).
func cluster(t *testing.T, hosts, connections int, refused func(n int) bool) *analyzer.Report {
	t.Helper()
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	must(t, w.WriteFileHeader(1<<16, golayers.LinkTypeEthernet))
	now, buf := time.Date(2025, 3, 1, 14, 3, 22, 0, time.UTC), gopacket.NewSerializeBuffer()
	send := func(from, to net.IP, header *bth.BTH, size int) {
		must(t, layers.Serialize(buf, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
			&golayers.Ethernet{SrcMAC: append([]byte{2, 0}, from...), DstMAC: append([]byte{2, 0}, to...), EthernetType: golayers.EthernetTypeIPv4},
			&golayers.IPv4{Version: 4, TTL: 64, Protocol: golayers.IPProtocolUDP, SrcIP: from, DstIP: to},
			&golayers.UDP{SrcPort: 49152, DstPort: 4791}, header, make(gopacket.Payload, size)))
		now = now.Add(10 * time.Microsecond)
		must(t, w.WritePacket(gopacket.CaptureInfo{Timestamp: now, CaptureLength: len(buf.Bytes()), Length: len(buf.Bytes())}, buf.Bytes()))
	}
	for n := range connections {
		client, server := net.IP{10, 0, 0, byte(1 + n%hosts)}, net.IP{10, 0, 1, byte(1 + n/hosts%hosts)}
		qp, psn, size := ib.QPN(0x100+n), ib.PSN(0).Add(n*4099), 4+n%250*4
		answer := bth.AETH{Syndrome: bth.ACKNoCredits, MSN: 1}
		if refused(n) {
			answer = bth.AETH{Syndrome: bth.NAKRemoteAccess}
		}
		send(client, server, &bth.BTH{
			Opcode: bth.NewOpcode(bth.RC, bth.WriteOnly), PKey: ib.DefaultPKey, DestQP: qp, PSN: psn, AckReq: true,
			RETH: bth.RETH{Length: uint32(size)},
		}, size)
		send(server, client, &bth.BTH{Opcode: bth.NewOpcode(bth.RC, bth.Acknowledge), PKey: ib.DefaultPKey, DestQP: qp, PSN: psn, AETH: answer}, 0)
	}
	path := filepath.Join(t.TempDir(), "cluster.pcap")
	must(t, os.WriteFile(path, file.Bytes(), 0o666))
	return read(t, path)
}

// oneBadServer has 12 clients and 12 servers, of which 10.0.1.3 refuses everything.
func oneBadServer(t *testing.T) *analyzer.Report {
	return cluster(t, 12, 144, func(n int) bool { return n/12 == 2 })
}

// withText puts text wherever a report has some that came from a file or the wire.
func withText(r *analyzer.Report, text string) *analyzer.Report {
	r.Captures[0].Name, r.Captures[0].Warnings = text, []string{text, text, text, text}
	r.Relations = append(r.Relations, analyzer.Relation{Summary: text})
	r.Paths = append(r.Paths, analyzer.Path{From: text, To: text, Rewrites: []string{text}})
	for i := range r.Connections {
		r.Connections[i].Client.Address, r.Connections[i].Service = text, text
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Headline, f.Symptom, f.WiresharkFilter, f.Notes = text, text, text, []string{"`" + text + "`"}
		for j := range f.Evidence {
			f.Evidence[j].Packet, f.Evidence[j].Label = text, text
		}
	}
	return r
}
