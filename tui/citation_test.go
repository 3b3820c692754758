package tui

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

// shownPacket returns the packet pane of the screen on top.
func (d *driver) shownPacket() *packetPane {
	switch s := d.top().(type) {
	case *connectionScreen:
		return &s.packet
	case *evidence:
		return &s.packet
	case *frameScreen:
		return &s.packet
	}
	d.tb.Fatalf("this screen has no packet:\n%s", d.screen())
	return nil
}

// showsFrame checks the packet pane against the frame in its file.
func (d *driver) showsFrame(id frameID, want capture.Frame) {
	d.tb.Helper()
	name := frameName(d.feed.report, id)
	if p := d.shownPacket().packet; p == nil || !bytes.Equal(p.data, want.Data) || !p.tree.Time.Equal(want.Time) {
		d.tb.Fatalf("the packet pane does not hold frame %s:\n%s", name, d.screen())
	}
	d.shows(" Frame " + name + "  ")
}

func TestEveryCitationLeadsToItsOwnBytes(t *testing.T) {
	for _, corpus := range []string{testenv.Pcap(""), testenv.Path("testdata", "fabric")} {
		rows, err := truth.Load(corpus)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			t.Run(filepath.Base(corpus)+"/"+row.String(), func(t *testing.T) {
				t.Parallel()
				files, err := row.Files(corpus, t.TempDir())
				if err != nil {
					t.Fatal(err)
				}
				followCitations(t, analyze(t, files...))
			})
		}
	}
}

// followCitations opens each finding as a user would, and presses n until it has come round.
func followCitations(t *testing.T, r *analyzer.Report) {
	frames, most := map[int][]capture.Frame{}, 0
	for _, f := range r.Findings {
		most += len(f.Evidence)
	}
	for i, f := range r.Findings {
		d := newDriver(t, captures{}, size{minWidth, minHeight}, Options{}).deliver(snapshot{report: r, final: true})
		d.top().(*overview).findings.at, d.top().(*overview).onFindings = i, true
		d.press("enter", "2", "z")
		var left []frameID
		for _, e := range f.Evidence {
			left = append(left, frameID{e.Capture, e.Frame})
		}
		for range most {
			if id := d.shownPacket().want.frameID; slices.Contains(left, id) {
				if frames[id.capture] == nil {
					frames[id.capture] = testenv.Frames(t, r.Captures[id.capture].Name)
				}
				d.showsFrame(id, frames[id.capture][id.number-1])
				left = slices.DeleteFunc(left, func(other frameID) bool { return other == id })
			}
			if len(left) == 0 {
				break
			}
			d.press("n")
		}
		if len(left) > 0 {
			t.Errorf("%s: n never reaches %v", f.Check, left)
		}
	}
}

func TestARowFromTheOtherCaptureShowsBothNumbers(t *testing.T) {
	d := openFiles(t, testenv.Pcap("reordering/client.pcap"), testenv.Pcap("reordering/server.pcap")).press("enter")
	s := d.top().(*connectionScreen)
	for range s.finding().Evidence {
		if row, cited := frameOf(&s.ladder.selected().Event), s.ladder.current(); row != cited {
			d.pointsAt(frameName(s.report, row)).shows("also frame "+frameName(s.report, cited), " Frame "+frameName(s.report, cited))
			return
		}
		d.press("n")
	}
	t.Errorf("no citation is from another capture than its row:\n%s", d.screen())
}

func TestACitedFrameOutsideTheLadderSaysSoAndOpens(t *testing.T) {
	r := testReport()
	r.Findings[0].Evidence = append(r.Findings[0].Evidence, analyzer.Evidence{Frame: 900, Packet: "PFC pause", Label: "holds priority 3"})
	d := open(t, r, small).press("enter", "nn").pointsAt("frame 900  PFC pause  [not a packet of this connection]").shows("Evidence 4 of 4.")
	d.press("enter").shows("Frame 900")
}

// Whatever a frame is, folded, an echo or no connection's, going to it shows that frame.
func TestGoToAnyFrame(t *testing.T) {
	files := []string{testenv.Pcap("loss-writes/client.pcap"), testenv.Pcap("loss-writes/server.pcap")}
	r := analyze(t, files...)
	for i, name := range files {
		frames := testenv.Frames(t, name)
		for n := 0; n < len(frames); n += len(frames)/12 + 1 {
			id := frameID{i, frames[n].Number}
			d := newDriver(t, captures{}, small, Options{}).deliver(snapshot{report: r, final: true})
			d.press(":", frameName(r, id), "enter").showsFrame(id, frames[n])
		}
	}
}

func TestGoToFrame(t *testing.T) {
	d := open(t, testReport(), small).press(":", "frame 1,500", "enter").shows("Connection 1 ", "Frame 1500").pointsAt(" 1500 ")
	d.press(":", "2400", "enter").pointsAt(" 2400 ").press(":", "47", "enter").shows("Connection 2 ").pointsAt(" 47 ")
	d.press(":", "5001", "enter").shows("Frame 5001", "no packet of a connection")
	d.press("esc").shows("Connection 2 ").press(":", "9999", "enter").shows("sniffer.pcap has only 5,120 frames", "Go to frame: 9999")

	a := newFakeArchive()
	a.pipe = true
	d = newDriver(t, a, small, Options{}).deliver(snapshot{report: testReport(), final: true})
	d.press(":", "47", "enter").shows("cannot be read again").press("enter", ":", "47", "enter").pointsAt(" 47 ")
}

func TestEscapeAbandonsGoingToAFrame(t *testing.T) {
	d := open(t, testReport(), small).press(":", "47")
	_, looking := d.Update(namedKeys["enter"])
	d.shows("looking…").press("esc").run(looking)
	d.shows("Connections").lacks("looking…")
}

func TestParseFrame(t *testing.T) {
	r := &analyzer.Report{Captures: []analyzer.Capture{{Name: "a.pcap", Packets: 10}, {Name: "b.pcap", Packets: 2000}}}
	for typed, want := range map[string]string{
		"B:153": "{1 153}", "frame b: 1,530": "{1 1530}", "A:10": "{0 10}",
		"A:11": "a.pcap has only 10 frames",
		"7":    "name one of the captures too, as in A:7; i lists them",
		"C:7":  "name one of the captures too, as in A:7; i lists them",
		"A:0":  `"A:0" is no frame; type one as in A:1`,
		"":     `"" is no frame; type one as in A:1`,
	} {
		id, err := parseFrame(r, typed)
		got := fmt.Sprint(id)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gave %s, want %s", typed, got, want)
		}
	}
}

func TestSearchLooksInsideFolds(t *testing.T) {
	d := open(t, testReport(), small).press("tab", "G", "enter", "/", "PSN 1100", "enter").pointsAt(" 2401 ").shows("Match 1 of 2.")
	d.press("n").pointsAt(" 2402 ").press("n").pointsAt(" 2401 ").press("N").pointsAt(" 2402 ")
	d.press("/", "0x1 ack", "enter").pointsAt(" 204 ").shows("Match 1 of 1.")
	d.press("/", "NAK", "enter").shows("No packet of this connection matches NAK.").lacks("searching")
}

func TestStorageCommandsShowAndCanBeSearchedFor(t *testing.T) {
	client, server := testenv.Pcap("nvme-fine/client.pcap"), testenv.Pcap("nvme-fine/server.pcap")
	for _, files := range [][]string{{client}, {client, server}} {
		openFiles(t, files...).press("enter", "/", "nvme read reply", "enter").pointsAt("NVMe Read reply")
	}
}

func TestEscapeEndsASearch(t *testing.T) {
	d := open(t, testReport(), small).press("enter", "/", "resent !later", "enter").pointsAt(" 46 ").shows("searching for resent")
	d.press("esc", "n").shows("Evidence 3 of 3.")
}
