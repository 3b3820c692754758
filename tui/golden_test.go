package tui

import (
	"errors"
	"image/color"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func TestPanes(t *testing.T) {
	for _, c := range []struct {
		name string
		size size
		keys string
	}{
		{"overview", small, ""},
		{"overview-wide", large, "tab"},
		{"overview-filter", small, "/ !healthy"},
		{"overview-sorted", small, "> > > > > space"},
		{"ladder", small, "enter"},
		{"ladder-wide", large, "enter n"},
		{"ladder-lossy", small, "N enter z"},
		{"ladder-unfolded", small, "enter z kkk enter"},
		{"finding", small, "enter tab"},
		{"packet", small, "enter n enter"},
		{"packet-narrow", size{60, 30}, "enter n enter z"},
		{"parameters", small, "enter 3 tab"},
		{"plot", small, "N enter 4 tab"},
		{"plot-zoomed", small, "N enter 4 tab z +"},
		{"explanation", small, "enter 5 tab"},
		{"exchanges", small, "m"},
		{"evidence", small, "n enter j"},
		{"capture", small, "i"},
		{"help", large, "?"},
		{"save", small, "s"},
		{"too-small", size{30, 5}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			golden(t, c.name, open(t, testReport(), c.size).press(strings.Fields(c.keys)...).screen())
		})
	}
}

func TestPanesWhileLoading(t *testing.T) {
	d := newDriver(t, newFakeArchive(), small, Options{})
	d.feed.progress = analyzer.Progress{Bytes: 450, Total: 1000, Packets: 1_234_567}
	d.shows("Reading…", "reading 45%, 1,234,567 packets")
	r := crowdedReport(100)
	r.Partial = true
	golden(t, "loading", d.deliver(snapshot{report: r}).screen())
}

func TestPanesOnAPipe(t *testing.T) {
	a := newFakeArchive()
	a.pipe = true
	r := testReport()
	r.Connections[1].Packets = 900
	golden(t, "pipe", newDriver(t, a, small, Options{}).deliver(snapshot{report: r, final: true}).press("enter", "2").screen())
}

func TestPanesInASCII(t *testing.T) {
	d := newDriver(t, newFakeArchive(), small, Options{ASCII: true}).deliver(snapshot{report: testReport(), final: true})
	golden(t, "ascii", d.press("enter", "4").screen())
}

func TestPanesInColour(t *testing.T) {
	d := newDriver(t, newFakeArchive(), size{60, 12}, Options{Color: true}).deliver(snapshot{report: testReport(), final: true})
	dark := d.View().Content
	d.send(tea.BackgroundColorMsg{Color: color.White})
	golden(t, "colour", strings.ReplaceAll(dark+"\n\n"+d.View().Content+"\n", "\x1b", "^"))
}

func TestFailuresToReadAreShown(t *testing.T) {
	a := newFakeArchive()
	d := newDriver(t, a, small, Options{}).deliver(snapshot{report: testReport(), final: true, err: errors.New("input/output error")})
	d.shows("reading failed: input/output error", "receiver-not-ready")

	d.press("enter")
	a.broken = errors.New("the file has gone")
	d.press("2").shows("cannot read it: the file has gone")
	d.press("kkk", "enter").shows("\nthe file has gone")
	d.press("esc", "enter").shows("cannot read the packets: the file has gone")
}
