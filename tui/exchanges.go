package tui

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

type exchange = analyzer.Exchange

// exchanges is the screen of management requests, with each one's packets.
type exchanges struct {
	m *model
	split
	table             exchangeTable
	request, response packetPane
}

func newExchanges(m *model) *exchanges {
	s := &exchanges{m: m, request: newPacketPane(m), response: newPacketPane(m)}
	s.main = tab{"Exchanges", &s.table}
	s.tabs = []tab{{"Request", &s.request}, {"Response", &s.response}}
	s.table.set(m.feed.report)
	s.table.cursor.jump(max(slices.IndexFunc(s.table.rows, func(e *exchange) bool { return e.Failed }), 0))
	return s
}

func (s *exchanges) close() {
	s.request.reading.stop()
	s.response.reading.stop()
}

func (s *exchanges) refresh() tea.Cmd {
	if s.table.report != s.m.feed.report {
		s.table.set(s.m.feed.report)
	}
	return s.sync()
}

func (s *exchanges) sync() tea.Cmd {
	r, e := s.table.report, s.table.selected()
	pane := []*packetPane{&s.request, &s.response}[s.chosen]
	switch {
	case e == nil:
		return pane.show(r, frameRef{caption: "No exchange is selected."})
	case pane == &s.request:
		return pane.show(r, frameRef{frameID: frameID{e.Capture, e.Frame}, caption: e.Request})
	case e.ResponseFrame == 0:
		return pane.show(r, frameRef{caption: "No response was captured."})
	}
	return pane.show(r, frameRef{frameID: frameID{e.Capture, e.ResponseFrame}, caption: e.Outcome})
}

func (s *exchanges) act(a action) tea.Cmd {
	switch table, e := &s.table, s.table.selected(); {
	case a == actBack && s.retreat():
	case a == actBack && table.filter != "":
		return s.filter("")
	case a == actBack, a == actExchanges:
		return s.m.pop()
	case a == actFilter:
		return s.m.askFilter(table.filter, s.filter)
	case a == actNext, a == actPrevious:
		if !table.cursor.seek(a, len(table.rows), func(i int) bool { return table.rows[i].Failed }) {
			return s.m.say("None of these exchanges failed.")
		}
	case a == actFollow:
		table.cursor.follow = !table.cursor.follow
		table.cursor.settle(table.cursor.at, len(table.rows))
	case a == actCopy && e != nil:
		frames := analyzer.Finding{Evidence: []analyzer.Evidence{{Capture: e.Capture, Frame: e.Frame}}}
		if e.ResponseFrame != 0 {
			frames.Evidence = append(frames.Evidence, analyzer.Evidence{Capture: e.Capture, Frame: e.ResponseFrame})
		}
		return s.m.copyEvidence(table.report, &frames, e.Capture)
	case a == actExport:
		return s.m.exportText(table.report, "the exchanges", "exchanges.txt", table.all(s.m.theme))
	case a == actOpen && !s.onSide:
		s.onSide = true
	default:
		s.split.act(a)
	}
	return s.sync()
}

func (s *exchanges) filter(text string) tea.Cmd {
	s.table.filter = text
	s.table.set(s.table.report)
	if s.main.name = "Exchanges"; text != "" {
		s.main.name += " matching " + text
	}
	return s.sync()
}

func (s *exchanges) title() line {
	return line{{"MADs  ", strong}, {view.ExchangesLine(s.table.report), plain}}
}

func (s *exchanges) hints() []hint {
	return s.split.hints(hint{actCopy, "copy filter"}, hint{actExport, "export"})
}

func (s *exchanges) view(room size) []line { return s.split.view(s.m.theme, room) }

// exchangeTable is the main pane of the exchanges.
type exchangeTable struct {
	report *analyzer.Report
	filter string
	rows   []*exchange
	cursor cursor
}

func (p *exchangeTable) set(r *analyzer.Report) {
	old, f := p.selected(), parseFilter(p.filter)
	p.report, p.rows = r, nil
	for i := range r.Exchanges {
		if e := &r.Exchanges[i]; len(f) == 0 || f.matches(searchableExchange(e)...) {
			p.rows = append(p.rows, e)
		}
	}
	at := slices.IndexFunc(p.rows, func(e *exchange) bool { return old != nil && e.Capture == old.Capture && e.Frame == old.Frame })
	p.cursor.settle(at, len(p.rows))
}

func searchableExchange(e *exchange) []string {
	values := []string{"#" + strconv.FormatUint(e.Frame, 10), e.From, e.To, e.Request, e.Outcome}
	if e.Failed {
		return append(values, "failed")
	}
	return values
}

func (p *exchangeTable) selected() *exchange {
	if len(p.rows) == 0 {
		return nil
	}
	return p.rows[p.cursor.at]
}

func (p *exchangeTable) act(a action) { p.cursor.move(a, len(p.rows)) }

func (p *exchangeTable) hints() []hint { return []hint{{actNext, "failed"}, {actFilter, "filter"}} }

func (p *exchangeTable) columns() []column[*exchange] {
	return []column[*exchange]{
		{title: "FRAME", right: true, cell: func(e *exchange) string { return ladder.FrameName(p.report, e.Capture, e.Frame) }},
		{title: "TIME (UTC)", spare: 4, cell: func(e *exchange) string { return e.Time.UTC().Format("15:04:05.000") }},
		{title: "FROM", spare: 1, cell: func(e *exchange) string { return e.From }},
		{title: "TO", elastic: true, cell: func(e *exchange) string { return e.To }},
		{title: "REQUEST", elastic: true, cell: func(e *exchange) string { return e.Request }},
		{title: "TRIES", right: true, spare: 2, cell: func(e *exchange) string { return words.Number(e.Attempts) }},
		{title: "LATENCY", right: true, spare: 3, cell: func(e *exchange) string {
			if e.ResponseFrame == 0 {
				return ""
			}
			return words.Duration(e.Latency)
		}},
		{title: "OUTCOME", elastic: true, cell: func(e *exchange) string { return e.Outcome }, ink: func(e *exchange) ink {
			if e.Failed {
				return bad
			}
			return plain
		}},
	}
}

func (p *exchangeTable) view(t *theme, s size, focused bool) ([]line, string) {
	if len(p.rows) == 0 {
		return []line{inked(quiet, fmt.Sprintf(" None matches. %v clears the filter.", actBack))}, ""
	}
	table := fitTable(t, p.columns(), p.rows, &p.cursor, size{s.width - gutterWidth, s.height})
	rows := list{len(p.rows), func(i int) []line { return []line{table.row(p.rows[i])} }, pointerIf(focused, pointerResting)}
	header := append(line{blank(gutterWidth)}, table.header()...)
	return append([]line{header}, p.cursor.draw(t, rows, size{s.width, s.height - 1})...), p.cursor.position(len(p.rows))
}

// all draws every row and column.
func (p *exchangeTable) all(t *theme) []line {
	table := fitTable(t, p.columns(), p.rows, &cursor{}, size{math.MaxInt32, len(p.rows)})
	lines := []line{table.header()}
	for _, e := range p.rows {
		lines = append(lines, table.row(e))
	}
	return lines
}
