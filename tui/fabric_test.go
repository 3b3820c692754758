package tui

import (
	"bytes"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// fabricReport has no connections: a switch with two hosts, of which one has gone, and a flow of datagrams.
func fabricReport() *analyzer.Report {
	r := testReport()
	r.Connections, r.Findings = nil, r.Findings[1:2]
	r.Subnets = []analyzer.Subnet{{
		Requests: 2,
		Nodes:    []analyzer.Node{{Label: "leaf1", Kind: "switch"}, {Label: "gpu1", Kind: "host"}},
		Links: []analyzer.Link{
			{From: analyzer.LinkEnd{Port: 1}, To: &analyzer.LinkEnd{Node: 1, Port: 1}, State: "active", Width: "4x", Speed: "EDR"},
			{From: analyzer.LinkEnd{Port: 12}, State: "down", Downs: 3, Suspect: "mad-unanswered"},
		},
		Timeline: []analyzer.SubnetEvent{{Frame: 5000, Time: after(17), Kind: "port", Summary: "leaf1 port 12 went down"}},
	}}
	r.Datagrams = []flow{{
		Frame: 60, From: analyzer.Endpoint{Address: "LID 4", QP: 0x48}, To: analyzer.Endpoint{Address: "LID 12", QP: 0x49},
		Start: after(1), End: after(9), Packets: 2, Bytes: 120,
	}}
	return r
}

func TestACaptureWithoutConnectionsLeadsWithTheFabric(t *testing.T) {
	d := open(t, fabricReport(), small).press("j")
	golden(t, "fabric", d.screen())
	d.press("enter").pointsAt("leaf1 port 12").press("/", "leaf1 port 1", "enter").pointsAt("gpu1 port 1").lacks("port 12")
	d.press("E").shows("went down", "Frame 5000").press("esc").shows("Fabric")
	d.press("G", "enter").shows("LID 4 QP 0x48", "Frame 60").press("enter").shows("the first 1 of 2").pointsAt("UD SEND Only")
	open(t, testReport(), small).press("u").shows("no UD packets").press("L").shows("no links")
}

func TestAFlowListsItsOwnPackets(t *testing.T) {
	name := testenv.Pcap("ok-sidr/client.pcap")
	d, frames := openFiles(t, name).press("u"), testenv.Frames(t, name)
	flows, seen := d.feed.report.Datagrams, map[uint64]bool{}
	if len(flows) < 2 {
		t.Fatalf("the capture has %d flows", len(flows))
	}
	for _, f := range flows {
		s := d.press("enter").top().(*browser[analyzer.Event])
		var payload uint64
		for _, e := range s.table.rows {
			if seen[e.Frame] || !bytes.Equal(s.packets[0].packet.data, frames[e.Frame-1].Data) {
				t.Errorf("frame %d is listed twice, or with other bytes", e.Frame)
			}
			seen[e.Frame], payload = true, payload+uint64(e.Length)
			d.press("j")
		}
		if uint64(len(s.table.rows)) != f.Packets || payload != f.Bytes {
			t.Errorf("%v has %d packets and %d bytes listed", f, len(s.table.rows), payload)
		}
		d.press("esc", "j")
	}
}
