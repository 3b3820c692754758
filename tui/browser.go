package tui

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// catalog describes a list of things other than connections, such as MAD exchanges.
type catalog[T any] struct {
	name string
	// summary counts what a report has of them. It is "" if there are none.
	summary func(*analyzer.Report) string
	rows    func(*analyzer.Report) []*T
	columns func(*analyzer.Report) []column[*T]
	// trouble is the word for the rows that are troubled. Both may be unset.
	trouble  string
	troubled func(*T) bool
	// packets are the side panes. A row is known by the first in a later snapshot.
	packets []packetTab[T]
	// open, if set, is what Enter does in place of going to the packet.
	open func(*model, *analyzer.Report, *T) tea.Cmd
}

type packetTab[T any] struct {
	name  string
	frame func(*T) frameRef
}

func pointers[T any](all []T) []*T {
	rows := make([]*T, len(all))
	for i := range all {
		rows[i] = &all[i]
	}
	return rows
}

func (c *catalog[T]) title() string { return c.name }

func (c *catalog[T]) count(r *analyzer.Report) string { return c.summary(r) }

func (c *catalog[T]) isTroubled(row *T) bool { return c.troubled != nil && c.troubled(row) }

// frames returns those of a row's packets that were captured.
func (c *catalog[T]) frames(row *T) (frames []frameID) {
	for _, p := range c.packets {
		if id := p.frame(row).frameID; id.number != 0 {
			frames = append(frames, id)
		}
	}
	return frames
}

func (c *catalog[T]) glimpse(r *analyzer.Report) pane { return c.table(r) }

// table starts at the first troubled row.
func (c *catalog[T]) table(r *analyzer.Report) *catalogTable[T] {
	p := &catalogTable[T]{catalog: c}
	p.set(r)
	p.cursor.jump(max(slices.IndexFunc(p.rows, c.isTroubled), 0))
	return p
}

// browser is the screen of a catalog, with the selected row's packets beside it.
type browser[T any] struct {
	m *model
	split
	table   *catalogTable[T]
	packets []*packetPane
}

func (c *catalog[T]) browse(m *model, r *analyzer.Report) screen {
	s := &browser[T]{m: m, table: c.table(r)}
	s.main = tab{c.name, s.table}
	for _, p := range c.packets {
		pane := newPacketPane(m)
		s.packets, s.tabs = append(s.packets, &pane), append(s.tabs, tab{p.name, &pane})
	}
	return s
}

func (s *browser[T]) listed() string { return s.table.name }

func (s *browser[T]) close() {
	for _, p := range s.packets {
		p.reading.stop()
	}
}

func (s *browser[T]) refresh() tea.Cmd {
	if s.table.report != s.m.feed.report {
		s.table.set(s.m.feed.report)
	}
	return s.sync()
}

func (s *browser[T]) sync() tea.Cmd {
	if len(s.packets) == 0 {
		return nil
	}
	want := frameRef{caption: "Nothing is selected."}
	if row := s.table.selected(); row != nil {
		want = s.table.packets[s.chosen].frame(row)
	}
	return s.packets[s.chosen].show(s.table.report, want)
}

func (s *browser[T]) act(a action) tea.Cmd {
	switch table, row := s.table, s.table.selected(); {
	case a == actBack && s.retreat():
	case a == actBack && table.filter != "":
		return s.filter("")
	case a == actBack:
		return s.m.pop()
	case a == actFilter:
		return s.m.askFilter(table.filter, s.filter)
	case a == actNext, a == actPrevious:
		wanted := func(i int) bool { return table.troubled == nil || table.troubled(table.rows[i]) }
		if !table.cursor.seek(a, len(table.rows), wanted) && row != nil {
			return s.m.say("None of these is marked as %s.", table.trouble)
		}
	case a == actFollow:
		table.cursor.toggleFollow(len(table.rows))
	case a == actCopy && row != nil:
		return s.m.copyFrames(table.report, table.frames(row)...)
	case a == actExport:
		name := strings.ToLower(strings.ReplaceAll(table.name, " ", "-")) + ".txt"
		return s.m.exportText(table.report, "the list", name, table.all(s.m.theme))
	case len(s.tabs) == 0:
		table.act(a)
	case a == actOpen && !s.onSide && row != nil && table.open != nil:
		return table.open(s.m, table.report, row)
	case a == actOpen && !s.onSide:
		s.onSide = true
	default:
		s.split.act(a)
	}
	return s.sync()
}

func (s *browser[T]) filter(text string) tea.Cmd {
	s.table.filter = text
	s.table.set(s.table.report)
	if s.main.name = s.table.name; text != "" {
		s.main.name += " matching " + text
	}
	return s.sync()
}

func (s *browser[T]) title() line {
	return line{{s.table.name + "  ", strong}, {s.table.summary(s.table.report), plain}}
}

func (s *browser[T]) hints() []hint {
	if len(s.tabs) == 0 {
		return slices.Concat([]hint{{actBack, "back"}}, s.table.hints(), []hint{{actExport, "export"}})
	}
	return s.split.hints(hint{actCopy, "copy filter"}, hint{actExport, "export"})
}

func (s *browser[T]) view(room size) []line {
	if len(s.tabs) == 0 {
		return s.mainView(s.m.theme, room)
	}
	return s.split.view(s.m.theme, room)
}

// catalogTable is the main pane of a browser.
type catalogTable[T any] struct {
	*catalog[T]
	report *analyzer.Report
	filter string
	rows   []*T
	cursor cursor
}

func (p *catalogTable[T]) set(r *analyzer.Report) {
	old := p.selected()
	p.report, p.rows = r, p.catalog.rows(r)
	if f, columns := parseFilter(p.filter), p.columns(r); len(f) > 0 {
		p.rows = slices.DeleteFunc(p.rows, func(row *T) bool { return !f.matches(p.searchable(columns, row)...) })
	}
	at := -1
	if old != nil && len(p.packets) > 0 {
		first := p.packets[0].frame
		at = slices.IndexFunc(p.rows, func(row *T) bool { return first(row).frameID == first(old).frameID })
	}
	p.cursor.settle(at, len(p.rows))
}

// searchable includes the columns that the screen is too narrow for.
func (p *catalogTable[T]) searchable(columns []column[*T], row *T) (values []string) {
	for _, col := range columns {
		values = append(values, col.cell(row))
	}
	for _, id := range p.frames(row) {
		values = append(values, "#"+strconv.FormatUint(id.number, 10))
	}
	if p.isTroubled(row) {
		return append(values, p.trouble)
	}
	return values
}

func (p *catalogTable[T]) selected() *T {
	if len(p.rows) == 0 {
		return nil
	}
	return p.rows[p.cursor.at]
}

func (p *catalogTable[T]) act(a action) { p.cursor.move(a, len(p.rows)) }

func (p *catalogTable[T]) hints() (hints []hint) {
	if p.open != nil {
		hints = append(hints, hint{actOpen, "packets"})
	}
	if p.troubled != nil {
		hints = append(hints, hint{actNext, p.trouble})
	}
	return append(hints, hint{actFilter, "filter"})
}

func (p *catalogTable[T]) view(t *theme, s size, focused bool) ([]line, string) {
	if len(p.rows) == 0 {
		return []line{inked(quiet, fmt.Sprintf(" None matches. %v clears the filter.", actBack))}, ""
	}
	table := fitTable(t, p.columns(p.report), p.rows, &p.cursor, size{s.width - gutterWidth, s.height})
	rows := list{len(p.rows), func(i int) []line { return []line{table.row(p.rows[i])} }, pointerIf(focused, pointerResting)}
	header := append(line{blank(gutterWidth)}, table.header()...)
	return append([]line{header}, p.cursor.draw(t, rows, size{s.width, s.height - 1})...), p.cursor.position(len(p.rows))
}

// all draws every row and column.
func (p *catalogTable[T]) all(t *theme) []line {
	table := fitTable(t, p.columns(p.report), p.rows, &cursor{}, size{math.MaxInt32, len(p.rows)})
	lines := []line{table.header()}
	for _, row := range p.rows {
		lines = append(lines, table.row(row))
	}
	return lines
}
