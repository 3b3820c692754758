package tui

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func TestAHealthyJobSaysWhatMoved(t *testing.T) {
	d := openFiles(t, testenv.Pcap("ok-write/client.pcap"))
	total := d.feed.report.Total()
	d.shows("moved: "+view.Moved(&total)).press("t").shows("all hosts: "+view.Moved(&total), "█")
	d.press("esc", "enter", "3", "z", "G").shows("rate while active")
}

func TestTheTimelineZoomsToBurstsFarApart(t *testing.T) {
	d := open(t, testReport(), small).press("t")
	golden(t, "timeline", d.screen())
	golden(t, "timeline-burst", d.press("b").shows("at 0.500500 s: 4 Gb/s").screen())
	d.press("b").shows("at 2.500500 s: 8 Gb/s")
	d.press("-").shows("(2.25 ms)").press("+", "+").shows("at 2.500500 s: 8 Gb/s")
	d.press("b").shows("(3 s)")
	d.press("d").shows("from 192.0.2.9").press("d").shows("all hosts")
	d.press("t").shows("Connections")
}

func TestTheTimelineStepsThroughFindings(t *testing.T) {
	d := open(t, testReport(), large).press("t", "+", "+", "+", "G", "N").shows("at 0.030000 s", "warning[packet-loss]")
	d.press("n").shows("at 0.012000 s", "error[receiver-not-ready]")
	open(t, crowdedReport(1), small).press("t", "n").shows("no finding")
	openFiles(t, testenv.Pcap("ok-ring/mirror.pcap")).shows("capture-truncated").press("t", "n").shows("no finding")
}

func TestAConnectionsTimelineFollowsItsLadder(t *testing.T) {
	d := open(t, testReport(), small).press("N", "enter", "6").shows("both ways", "at 0.000210 s")
	d.press("j").shows("at 0.000220 s").press("6", "z", "G").shows("at 0.297000 s").lacks("Ladder")
	d.press("d").shows("from the client").press("d").shows("from the server: no data")
}
