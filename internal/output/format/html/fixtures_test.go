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
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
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
	must(t, Write(t.Context(), &page, r, view.Options{}))
	return page.String()
}

// tap makes a capture of RoCE v2 packets, 10 µs apart unless the test moves its clock.
type tap struct {
	t    *testing.T
	now  time.Time
	file bytes.Buffer
	w    *pcapgo.Writer
}

func newTap(t *testing.T) *tap {
	w := &tap{t: t, now: time.Date(2025, 3, 1, 14, 3, 22, 0, time.UTC)}
	w.w = pcapgo.NewWriter(&w.file)
	must(t, w.w.WriteFileHeader(1<<16, golayers.LinkTypeEthernet))
	return w
}

func (w *tap) send(from, to net.IP, header *bth.BTH, size int) {
	buf := gopacket.NewSerializeBuffer()
	must(w.t, layers.Serialize(buf, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
		&golayers.Ethernet{SrcMAC: append([]byte{2, 0}, from...), DstMAC: append([]byte{2, 0}, to...), EthernetType: golayers.EthernetTypeIPv4},
		&golayers.IPv4{Version: 4, TTL: 64, Protocol: golayers.IPProtocolUDP, SrcIP: from, DstIP: to},
		&golayers.UDP{SrcPort: 49152, DstPort: 4791}, header, make(gopacket.Payload, size)))
	w.now = w.now.Add(10 * time.Microsecond)
	must(w.t, w.w.WritePacket(gopacket.CaptureInfo{Timestamp: w.now, CaptureLength: len(buf.Bytes()), Length: len(buf.Bytes())}, buf.Bytes()))
}

func (w *tap) write(client, server net.IP, qp ib.QPN, psn ib.PSN, size int, answer bth.AETH) {
	w.send(client, server, &bth.BTH{
		Opcode: bth.NewOpcode(bth.RC, bth.WriteOnly), PKey: ib.DefaultPKey, DestQP: qp, PSN: psn, AckReq: true,
		RETH: bth.RETH{Length: uint32(size)},
	}, size)
	w.send(server, client, &bth.BTH{Opcode: bth.NewOpcode(bth.RC, bth.Acknowledge), PKey: ib.DefaultPKey, DestQP: qp, PSN: psn, AETH: answer}, 0)
}

func (w *tap) analyse() *analyzer.Report {
	path := filepath.Join(w.t.TempDir(), "made.pcap")
	must(w.t, os.WriteFile(path, w.file.Bytes(), 0o666))
	return read(w.t, path)
}

// cluster analyses a capture of connections that each WRITE once. Connection n,
// from 0, goes from 10.0.0.(1 + n%hosts) to 10.0.1.(1 + n/hosts%hosts).
func cluster(t *testing.T, hosts, connections int, refused func(n int) bool) *analyzer.Report {
	w := newTap(t)
	for n := range connections {
		answer := bth.AETH{Syndrome: bth.ACKNoCredits, MSN: 1}
		if refused(n) {
			answer = bth.AETH{Syndrome: bth.NAKRemoteAccess}
		}
		w.write(net.IP{10, 0, 0, byte(1 + n%hosts)}, net.IP{10, 0, 1, byte(1 + n/hosts%hosts)}, ib.QPN(0x100+n), ib.PSN(0).Add(n*4099), 4+n%250*4, answer)
	}
	return w.analyse()
}

// twoBursts has two bursts of 2 ms at 819 Mb/s, 10 s apart.
func twoBursts(t *testing.T) *analyzer.Report {
	w := newTap(t)
	for n := range 200 {
		if n == 100 {
			w.now = w.now.Add(10 * time.Second)
		}
		w.write(net.IP{10, 0, 0, 1}, net.IP{10, 0, 1, 1}, 0x100, ib.PSN(n), 2048, bth.AETH{Syndrome: bth.ACKNoCredits, MSN: uint32(n + 1)})
	}
	return w.analyse()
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
