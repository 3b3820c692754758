package tui

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// colourless matches bold, faint, reverse video and their end.
var colourless = regexp.MustCompile("\x1b\\[[127]?m")

// hostileReport has control characters wherever text can come from outside.
func hostileReport(text string) *analyzer.Report {
	r := testReport()
	r.Captures[0].Name, r.Captures[0].Warnings = text, []string{text}
	r.Connections[1].Service, r.Connections[1].Client.Address = text, text
	f := &r.Findings[0]
	f.Headline, f.Evidence[1].Label, f.Next[0], f.WiresharkFilter = text, text, text, text
	r.Exchanges[1].Request, r.Exchanges[1].To = text, text
	r.Subnets, r.Datagrams = fabricReport().Subnets, fabricReport().Datagrams
	r.Subnets[0].Nodes[0].Label, r.Subnets[0].Timeline[0].Summary, r.Connections[1].Server.Name = text, text, text
	return r
}

// Whatever is pressed, at any size and while the report changes, the viewer fills
// the screen exactly and sends nothing but text and its own styles.
func TestAnyKeysAtAnySize(t *testing.T) {
	keys := strings.Fields("enter enter enter esc tab tab space pgdown pgup j j k g G n N / > < r m e h l 1 2 3 4 5 z w + - d [ ] y Y f i ? : L E u t b 6")
	text := "a\x1b]0;title\x07\x1b[31m\n\u009b\u202e\xff " + strings.Repeat("x", 90)
	rapid.Check(t, func(rt *rapid.T) {
		ascii := rapid.Bool().Draw(rt, "ascii")
		reports := []*analyzer.Report{testReport(), hostileReport(text), crowdedReport(40), fabricReport(), {}}
		if !ascii {
			reports = append(reports, hostileReport(strings.Repeat("漢字é", 30)))
		}
		a := newFakeArchive()
		a.events[1] = healthyEvents(30)
		d := newDriver(t, a, small, Options{ASCII: ascii})
		for i := range 20 {
			switch event := rapid.IntRange(0, 9).Draw(rt, "event"); {
			case i == 0, event == 9:
				d.deliver(snapshot{report: rapid.SampledFrom(reports).Draw(rt, "report"), final: true})
			case event == 8:
				d.send(tea.WindowSizeMsg{Width: rapid.IntRange(0, 170).Draw(rt, "width"), Height: rapid.IntRange(1, 40).Draw(rt, "height")})
			default:
				d.press(rapid.SampledFrom(keys).Draw(rt, "key"))
			}
			checkScreen(rt, d.View().Content, d.size, ascii)
		}
	})
}

func checkScreen(t *rapid.T, screen string, s size, ascii bool) {
	lines := strings.Split(colourless.ReplaceAllString(screen, ""), "\n")
	if len(lines) != s.height {
		t.Fatalf("%d lines on a screen of %d", len(lines), s.height)
	}
	for _, l := range lines {
		if strings.ContainsFunc(l, func(r rune) bool { return !unicode.IsPrint(r) || ascii && r > unicode.MaxASCII }) {
			t.Fatalf("not plain text: %q", l)
		}
		if width := ansi.StringWidth(l); width != s.width {
			t.Fatalf("%d columns on a screen of %d: %q", width, s.width, l)
		}
	}
}

func TestWrapLosesNothing(t *testing.T) {
	th := newTheme(Options{}, true)
	squeeze := strings.NewReplacer(" ", "").Replace
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("ab  漢→")))
		l := line{{text.Draw(t, "label"), strong}, {text.Draw(t, "text"), plain}}
		width, all := rapid.IntRange(4, 30).Draw(t, "width"), ""
		for _, part := range th.wrap(l, width, rapid.IntRange(0, 20).Draw(t, "hang")) {
			if all += part.String(); part.width() > width {
				t.Fatalf("%q is wider than %d", part, width)
			}
		}
		if squeeze(all) != squeeze(l.String()) {
			t.Fatalf("%q became %q", l, all)
		}
	})
}

func TestWrapKeepsACommandWholeIfItFits(t *testing.T) {
	const text = "next: on the peer, read (`rdma res show qp`) and then `dmesg`"
	for width, want := range map[int]string{
		36: "next: on the peer, read|  (`rdma res show qp`) and then|  `dmesg`",
		22: "next: on the peer,|  read|  (`rdma res show qp`)|  and then `dmesg`",
		21: "next: on the peer,|  read (`rdma res|  show qp`) and then|  `dmesg`",
	} {
		var got []string
		for _, l := range newTheme(Options{}, true).wrap(inked(plain, text), width, 2) {
			got = append(got, l.String())
		}
		if strings.Join(got, "|") != want {
			t.Errorf("at width %d: %q, want %q", width, got, want)
		}
	}
}

func TestEachActionHasKeysOfItsOwn(t *testing.T) {
	owners := map[string]action{}
	for _, group := range keyMap {
		for _, b := range group.bindings {
			for _, key := range b.Keys() {
				if other, taken := owners[key]; taken {
					t.Errorf("%s is both %v and %v", key, other, b.action)
				}
				owners[key] = b.action
			}
		}
	}
	for a := actNone + 1; a <= actQuit; a++ {
		if a.String() == "" {
			t.Errorf("action %d has no key", a)
		}
	}
}

func TestOnlyVisibleRowsAreDrawn(t *testing.T) {
	drawn := 0
	rows := list{rows: 100_000, row: func(int) []line { drawn++; return []line{inked(plain, "row")} }}
	c := cursor{at: 50_000}
	if lines := c.draw(newTheme(Options{}, true), rows, small); len(lines) != small.height || drawn > 2*small.height {
		t.Errorf("drew %d rows to show %d", drawn, len(lines))
	}
}
