package tui

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// clock is what a ladder's times count from.
type clock uint8

const (
	sinceConnection clock = iota
	sinceCapture
	sincePrevious

	clocks
)

func (c clock) String() string {
	return [clocks]string{"the connection's first packet", "the capture's first packet", "the row above"}[c]
}

func (p *ladderPane) nextClock() clock {
	p.clock = (p.clock + 1) % clocks
	return p.clock
}

func (p *ladderPane) hints() []hint {
	hints := []hint{{actNext, "evidence"}, {actFilter, "search"}}
	switch r := p.selected(); {
	case r == nil || r.Kind != ladder.RowFold:
		return hints
	case r.page != nil && r.role == roleRow:
		return append(hints, hint{actOpen, "fold"})
	}
	return append(hints, hint{actOpen, "unfold"})
}

func (p *ladderPane) view(t *theme, s size, focused bool) ([]line, string) {
	lines := p.notes(t, s.width)
	if len(p.rungs) == 0 {
		return lines, ""
	}
	if len(lines) > s.height/3 {
		lines = []line{slices.Concat(lines...)}
	}
	header, row := p.layout(t, s.width-gutterWidth)
	lines = append(lines, append(line{blank(gutterWidth)}, header...))
	lines = append(lines, p.cursor.draw(t, list{len(p.rungs), row, pointerIf(focused, pointerResting)}, size{s.width, s.height - len(lines)})...)
	return lines, p.cursor.position(len(p.rungs))
}

// all draws every rung.
func (p *ladderPane) all(t *theme, width int) []line {
	header, row := p.layout(t, width)
	lines := append(p.notes(t, width), header)
	for i := range p.rungs {
		lines = append(lines, row(i)...)
	}
	return lines
}

func (p *ladderPane) notes(t *theme, width int) []line {
	switch {
	case p.err != nil:
		return t.wrap(labelled(bad, "cannot read the packets", p.err.Error()), width, 0)
	case p.ladder == nil, p.sketched && len(p.rungs) == 0:
		return []line{inked(quiet, " Reading the connection's packets…")}
	case p.sketched:
		kept := fmt.Sprintf(" Reading… Meanwhile, the %s of %s that the analysis kept:", words.Number(p.ladder.Packets), words.Count(p.ladder.Connection.Packets, "packet"))
		return []line{inked(warning, kept)}
	case p.ladder.Incomplete:
		return t.wrap(inked(warning, p.ladder.Note()), width, 0)
	}
	return nil
}

// layout returns the header, and a function that draws a rung. The gutter of
// folds is one column, in front of the ladder's own layout.
func (p *ladderPane) layout(t *theme, width int) (line, func(int) []line) {
	timed := *p.ladder
	if p.clock == sinceCapture {
		timed.Start, _ = view.Span(p.report)
	}
	layout := timed.Layout(width-1, t.ascii)
	return inked(quiet, " "+layout.Header().Text), func(i int) []line {
		r := p.rungs[i]
		switch r.role {
		case roleEarlier:
			return []line{turnPage(r.page.skip, "earlier packet")}
		case roleLater:
			return []line{turnPage(r.Fold.Packets-r.page.end(), "later packet")}
		case roleOutside:
			return p.outsiderLines(t, r, width)
		}
		if p.clock == sincePrevious {
			timed.Start = p.previous(i)
		}
		var lines []line
		for n, drawn := range layout.Lines(r.Row) {
			lines = append(lines, line{foldMark(r, n), {drawn.Text, toneInk[drawn.Tone]}})
		}
		return lines
	}
}

func foldMark(r rung, lineNumber int) span {
	switch {
	case r.Kind == ladder.RowFold && lineNumber == 0 && r.page == nil:
		return span{"+", accent}
	case r.Kind == ladder.RowFold && lineNumber == 0:
		return span{"-", accent}
	case r.page != nil:
		return span{"┊", accent}
	}
	return blank(1)
}

func turnPage(packets uint64, noun string) line {
	return inked(accent, fmt.Sprintf("┊  %s: %v turns the page", words.Count(packets, noun), actOpen))
}

// previous returns the time of the packet before a rung, or else the rung's own.
func (p *ladderPane) previous(i int) time.Time {
	for _, r := range slices.Backward(p.rungs[:i]) {
		switch {
		case r.isPacket():
			return r.Event.Time
		case r.Kind == ladder.RowFold && (r.page == nil || r.role == roleLater):
			return r.Fold.End
		case r.role == roleEarlier:
			return p.rungs[i].Event.Time
		}
	}
	return p.rungs[i].Event.Time
}
