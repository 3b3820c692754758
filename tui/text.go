package tui

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// text lays something out for a width.
type text func(t *theme, width int) []line

// textPane scrolls a text.
type textPane struct {
	text text
	// top is the first line shown. The others are as last drawn.
	top, page, lines int
}

func (p *textPane) act(a action) { p.top, _ = step(a, p.top, p.page, p.lines-p.page+1) }

func (p *textPane) hints() []hint { return nil }

func (p *textPane) view(t *theme, s size, _ bool) ([]line, string) {
	lines := p.text(t, s.width)
	p.page, p.lines = s.height, len(lines)
	if p.top = clamp(p.top, p.lines-p.page+1); p.lines <= p.page {
		return lines, ""
	}
	return lines[p.top:], fmt.Sprintf("%d-%d/%d", p.top+1, p.top+p.page, p.lines)
}

// reader is a screen that holds one text.
type reader struct {
	textPane
	m     *model
	name  string
	below screen
}

// read opens a text in place of any other, and closes it if it is open.
func (m *model) read(name string, text text) tea.Cmd {
	var cmd tea.Cmd
	if open, ok := m.top().(*reader); ok {
		if cmd = m.pop(); open.name == name {
			return cmd
		}
	}
	return tea.Batch(cmd, m.push(&reader{textPane{text: text}, m, name, m.top()}))
}

func (r *reader) title() line      { return r.below.title() }
func (r *reader) refresh() tea.Cmd { return nil }
func (r *reader) close()           {}

func (r *reader) hints() []hint { return []hint{{actBack, "back"}, {actMark, "next page"}} }

func (r *reader) act(a action) tea.Cmd {
	switch a {
	case actBack, actOpen, actExplain, actPanePrevious:
		return r.m.pop()
	case actMark:
		a = actPageDown
	}
	r.textPane.act(a)
	return nil
}

func (r *reader) view(s size) []line {
	lines, position := r.textPane.view(r.m.theme, size{s.width, s.height - 1}, true)
	return append([]line{r.m.theme.rule(paneTitle(r.name, true), position, s.width)}, lines...)
}

// proseWidth is as long as a line of prose can be and still read well.
const proseWidth = 100

func explanationText(t *theme, a archive, f *analyzer.Finding, width int) []line {
	if f == nil {
		return []line{inked(quiet, "There is no finding to explain.")}
	}
	page, ok := a.explanation(f.Check)
	if !ok {
		return []line{inked(quiet, "There is no page about "+f.Check+".")}
	}
	var lines []line
	for text := range strings.Lines(page.Text(min(width, proseWidth))) {
		i := strong
		if strings.HasPrefix(text, " ") {
			i = plain
		}
		lines = append(lines, t.wrap(inked(i, strings.TrimRight(text, "\n")), width, 4)...)
	}
	return lines
}

func captureText(t *theme, f *feed, width int) []line {
	if f.report == nil {
		return []line{inked(quiet, "Reading…")}
	}
	var lines []line
	if f.err != nil {
		lines = t.wrap(labelled(bad, "reading failed", f.err.Error()), width, 4)
	}
	remarks, _ := view.Background(f.report, true)
	for _, remark := range remarks {
		i := strong
		if remark.Alarming {
			i = warning
		}
		lines = append(lines, t.wrap(labelled(i, remark.Label, remark.Text), width, 4)...)
	}
	return lines
}

// helpText draws the key map, in two columns if there is room.
func helpText(t *theme, width int) []line {
	const keyWidth, columnWidth = 13, 78
	if width >= 2*columnWidth {
		all := helpText(t, columnWidth)
		half := len(all) / 2
		for all[half-1] != nil { // back to the start of a group
			half--
		}
		column := size{columnWidth, len(all) - half}
		return beside(t.box(all[:half], column), span{}, t.box(all[half:], column))
	}
	var lines []line
	for _, group := range keyMap {
		lines = append(lines, inked(strong, group.title))
		for _, b := range group.bindings {
			l := line{{"  " + words.Pad(b.Help().Key, keyWidth), accent}, {b.Help().Desc, plain}}
			lines = append(lines, t.wrap(l, width, 2+keyWidth)...)
		}
		lines = append(lines, nil)
	}
	return lines
}
