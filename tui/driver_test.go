package tui

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	small = size{80, 24}
	large = size{200, 50}
)

// driver runs a model as Bubble Tea would, but in one goroutine and without a
// clock: the test hands over the snapshots.
type driver struct {
	tb testing.TB
	*model
	// other collects the messages that are meant for Bubble Tea itself.
	other []tea.Msg
}

func newDriver(tb testing.TB, a archive, s size, o Options) *driver {
	d := &driver{tb: tb, model: newModel(tb.Context(), nil, a, o)}
	d.send(tea.WindowSizeMsg{Width: s.width, Height: s.height})
	return d
}

// open shows the final report of a file.
func open(tb testing.TB, r *analyzer.Report, s size) *driver {
	return newDriver(tb, newFakeArchive(), s, Options{}).deliver(snapshot{report: r, final: true})
}

func (d *driver) deliver(s snapshot) *driver {
	d.feed.take(s) // Its command would wait for the next.
	d.run(d.top().refresh())
	return d
}

func (d *driver) send(msg tea.Msg) {
	_, cmd := d.Update(msg)
	d.draw() // which is when lists scroll
	d.run(cmd)
}

func (d *driver) run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	switch msg := cmd().(type) {
	case nil:
	case tea.BatchMsg:
		for _, cmd := range msg {
			d.run(cmd)
		}
	case finished:
		d.send(msg)
	default:
		d.other = append(d.other, msg)
	}
}

var namedKeys = map[string]tea.KeyPressMsg{
	"enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape}, "tab": {Code: tea.KeyTab}, "space": {Code: tea.KeySpace, Text: " "},
	"pgdown": {Code: tea.KeyPgDown}, "pgup": {Code: tea.KeyPgUp}, "ctrl+u": {Code: 'u', Mod: tea.ModCtrl}, "ctrl+c": {Code: 'c', Mod: tea.ModCtrl},
}

// press takes names of keys, and types anything else letter by letter.
func (d *driver) press(keys ...string) *driver {
	for _, name := range keys {
		if key, ok := namedKeys[name]; ok {
			d.send(key)
			continue
		}
		for _, letter := range name {
			d.send(tea.KeyPressMsg{Code: letter, Text: string(letter)})
		}
	}
	return d
}

func (d *driver) screen() string {
	var text strings.Builder
	for l := range strings.Lines(ansi.Strip(d.View().Content)) {
		text.WriteString(strings.TrimRight(l, " \n") + "\n")
	}
	return text.String()
}

func (d *driver) shows(texts ...string) *driver {
	d.tb.Helper()
	for _, text := range texts {
		if !strings.Contains(d.screen(), text) {
			d.tb.Fatalf("the screen lacks %q:\n%s", text, d.screen())
		}
	}
	return d
}

func (d *driver) lacks(text string) *driver {
	d.tb.Helper()
	if strings.Contains(d.screen(), text) {
		d.tb.Fatalf("the screen has %q:\n%s", text, d.screen())
	}
	return d
}

// pointsAt checks that some pane's selected row has the text.
func (d *driver) pointsAt(text string) *driver {
	d.tb.Helper()
	for l := range strings.Lines(d.screen()) {
		if strings.HasPrefix(l, "►") && strings.Contains(l, text) {
			return d
		}
	}
	d.tb.Fatalf("no selected row has %q:\n%s", text, d.screen())
	return d
}

func golden(tb testing.TB, name, got string) {
	tb.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		tb.Errorf("%s differs; -update rewrites it (-want +got):\n%s", path, diff)
	}
}
