package html

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	dom "golang.org/x/net/html"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

// everyCase runs a test on the report of each committed case that has findings, from one capture and from several.
func everyCase(t *testing.T, test func(*testing.T, *analyzer.Report)) {
	for _, folder := range []string{testenv.Pcap("."), testenv.Pcap("synthetic")} {
		rows, err := truth.Load(folder)
		must(t, err)
		for _, row := range rows {
			t.Run(row.String(), func(t *testing.T) {
				files, err := row.Files(folder, t.TempDir())
				must(t, err)
				if r := read(t, files...); len(r.Findings) > 0 {
					test(t, r)
				}
			})
		}
	}
}

func TestEveryCase(t *testing.T) {
	t.Parallel()
	var tally citationTally
	everyCase(t, func(t *testing.T, r *analyzer.Report) {
		p := parse(t, render(t, r))
		p.checkLinks(t)
		for _, c := range r.Connections {
			if c.Verdict.Troubled() && !slices.Contains(p.ids, pageAnchor(c.ID)) {
				t.Errorf("connection %d has no ladder", c.ID)
			}
		}
		frames := framesOf(t, r)
		for i := range r.Findings {
			p.wants(t, regexp.QuoteMeta(strings.Join(strings.Fields(r.Findings[i].Headline), " ")))
			tally.follow(t, p, r, i, frames)
		}
		checkResends(t, p, r)
	})
	t.Logf("%+v", tally)
	if tally.direct == 0 || tally.otherCapture == 0 || tally.explained == 0 {
		t.Errorf("a kind of citation was never met: %+v", tally)
	}
}

type sighting struct {
	analyzer.Event
	data []byte
}

// framesOf returns every frame under the name that the page gives it.
func framesOf(t *testing.T, r *analyzer.Report) map[string]sighting {
	frames := map[string]sighting{}
	must(t, r.Replay(t.Context(), nil, func(e *analyzer.Event, f *capture.Frame) bool {
		frames[ladder.FrameName(r, e.Capture, e.Frame)] = sighting{*e, slices.Clone(f.Data)}
		return true
	}))
	return frames
}

type citationTally struct{ direct, otherCapture, explained int }

// follow clicks on each frame that a finding cites, and reads the row that it lands on.
func (n *citationTally) follow(t *testing.T, p parsed, r *analyzer.Report, finding int, frames map[string]sighting) {
	f := &r.Findings[finding]
	rows := elements(p.byID[findingAnchor(finding)], "tr")
	if len(rows) != len(f.Evidence) {
		t.Fatalf("%s: %d rows for %d frames", f.Check, len(rows), len(f.Evidence))
	}
	for i, e := range f.Evidence {
		cited, links := ladder.FrameName(r, e.Capture, e.Frame), elements(rows[i], "a")
		if len(links) == 0 {
			n.explained++
			why := regexp.MustCompile(`No link to a ladder: \w|No link for [^.]*frame ` + cited + `\b[^.]*: \w`)
			if !why.MatchString(textOf(p.byID[findingAnchor(finding)])) || len(f.Connections) > 0 && frames[cited].Connection == f.Connections[0] {
				t.Errorf("a frame of connection %d: %s", frames[cited].Connection, textOf(rows[i]))
			}
			continue
		}
		target := p.byID[strings.TrimPrefix(links[0].Attr[0].Val, "#")]
		shown := textOf(elements(target, "td")[0])
		if !strings.Contains(textOf(target), strings.Join(strings.Fields(e.Label), " ")) {
			t.Errorf("frame %s leads to a row without its label: %s", cited, textOf(target))
		}
		if shown == cited {
			n.direct++
			continue
		}
		n.otherCapture++
		if !samePacket(frames[cited], frames[shown]) {
			t.Errorf("frame %s leads to %s:\n%x\n%x", cited, shown, frames[cited].data, frames[shown].data)
		}
		if !strings.Contains(textOf(target), "also frame "+cited) || !strings.Contains(textOf(rows[i]), "= "+shown) {
			t.Errorf("%q and %q do not both give both numbers", textOf(rows[i]), textOf(target))
		}
	}
}

// samePacket compares all but what a router rewrites. The IPv4 ID stays, and tells a resend from its original.
func samePacket(a, b sighting) bool {
	unrouted := func(frame []byte) []byte {
		ip := slices.Clone(frame[14:])
		if ip[0]>>4 == 6 {
			return ip[8:]
		}
		ip[1], ip[8], ip[10], ip[11] = 0, 0, 0, 0
		return ip
	}
	x, y := unrouted(a.data), unrouted(b.data)
	// A packet that was damaged on the way has only its headers in common.
	if (a.Marks|b.Marks)&analyzer.MarkBadICRC != 0 {
		const headers = 40
		x, y = x[:headers], y[:headers]
	}
	return a.Capture != b.Capture && bytes.Equal(x, y)
}

var resendsInLegend = regexp.MustCompile(` resend ([\d,]+)`)

func checkResends(t *testing.T, p parsed, r *analyzer.Report) {
	for _, c := range r.Connections {
		page := p.byID[pageAnchor(c.ID)]
		if page == nil {
			continue
		}
		var plotted uint64
		for _, figure := range elements(page, "figure") {
			if m := resendsInLegend.FindStringSubmatch(textOf(figure)); m != nil {
				n, err := strconv.ParseUint(strings.ReplaceAll(m[1], ",", ""), 10, 64)
				must(t, err)
				plotted += n
			}
		}
		if plotted != c.Resent {
			t.Errorf("connection %d resent %d packets, and its legends count %d", c.ID, c.Resent, plotted)
		}
	}
}

func elements(root *dom.Node, name string) (found []*dom.Node) {
	for n := range root.Descendants() {
		if n.Type == dom.ElementNode && n.Data == name {
			found = append(found, n)
		}
	}
	return found
}

func textOf(root *dom.Node) string {
	var words []string
	for n := range root.Descendants() {
		if n.Type == dom.TextNode && n.Parent.Data != "style" && n.Parent.Data != "script" {
			words = append(words, strings.Fields(n.Data)...)
		}
	}
	return strings.Join(words, " ")
}
