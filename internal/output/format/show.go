package format

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// The most packets and folds in a ladder, without Options.All and with it.
const (
	ladderRows   = 80
	unfoldedRows = 100_000
)

// page is all that is shown of one connection.
type page struct {
	*connection
	detail analyzer.Detail
	ladder *ladder.Ladder
}

func pages(ctx context.Context, r *analyzer.Report, ids []int, options ladder.Options) ([]page, error) {
	ladders, err := ladder.Build(ctx, r, ids, options)
	if err != nil {
		return nil, err
	}
	list := make([]page, len(ladders))
	for i, l := range ladders {
		list[i] = page{l.Connection, l.Connection.Detail(), l}
	}
	return list, nil
}

func (p *page) title() string { return "connection " + strconv.Itoa(p.ID) }

func (p *page) verdict() string {
	if p.Cause == "" {
		return string(p.Verdict)
	}
	return string(p.Verdict) + " (" + p.Cause + ")"
}

func (p *page) folded() bool {
	return slices.ContainsFunc(p.ladder.Rows, func(r ladder.Row) bool { return r.Kind == ladder.RowFold })
}

// Show writes one connection's page: parameters, traffic, ladder and findings.
// With Options.All the ladder is not folded.
func Show(ctx context.Context, w io.Writer, r *analyzer.Report, id int, o view.Options) error {
	options := ladder.Options{MaxRows: ladderRows}
	if o.All {
		options = ladder.Options{MaxRows: unfoldedRows, Unfolded: true}
	}
	list, err := pages(ctx, r, []int{id}, options)
	if err != nil {
		return err
	}
	s := newSheet(w, o)
	s.page(r, &list[0])
	return s.err
}

func (s *sheet) page(r *analyzer.Report, p *page) {
	const indent = "  "
	s.line(s.paint(bold, p.title()+":") + " " + s.paint(verdictInk[p.Verdict], s.clean(p.verdict())))
	var overview [][]string
	for _, remark := range view.Overview(r, p.connection, &p.detail) {
		overview = append(overview, []string{remark.Label, remark.Text})
	}
	s.table(indent, overview, noInk)
	for _, filter := range view.ConnectionFilters(r, p.connection, &p.detail) {
		s.verbatim(indent, filter)
	}
	s.remarks(view.Caveats(r))
	for _, section := range slices.Concat(view.Sections(p.connection, &p.detail), view.SpeedSections(r, p.connection)) {
		s.section(indent, section)
	}
	if r.Saved {
		s.line("")
		s.remark("", faint, "left out", "the ladder, which needs the capture and not its saved report")
	} else {
		s.ladder(p)
	}
	for _, f := range view.FindingsOf(r, p.ID) {
		s.line("")
		s.finding(r, f)
	}
}

func (s *sheet) heading(title string) {
	s.line("")
	s.line(s.paint(bold, title))
}

func (s *sheet) section(indent string, section view.Section) {
	s.heading(section.Title)
	s.table(indent, append([][]string{section.Header}, section.Rows...), func(row int) ink {
		switch {
		case row == 0:
			return faint
		case slices.Contains(section.Flagged, row-1):
			return yellow
		}
		return plain
	})
}

func (s *sheet) ladder(p *page) {
	title := "Ladder"
	if p.folded() && !s.All {
		title += " (--all unfolds it)"
	}
	s.heading(title)
	if note := p.ladder.Note(); note != "" {
		s.remark("  ", plain, "", note)
	}
	for _, line := range p.ladder.Layout(s.Width, s.ASCII).All() {
		s.line(s.paint(toneInk[line.Tone], strings.TrimRight(s.clean(line.Text), " ")))
	}
}
