package format

import (
	"context"
	"io"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Stats lists the formats of a report's figures, the default first. They have the names of the report's own.
var Stats = []Format{
	{Name: "text", Write: statsText},
	{Name: "json", Write: statsJSON},
	{Name: "csv", RowsOnly: true, Write: statsCSV},
	{Name: "markdown", Write: statsMarkdown},
}

// chartWidth is the most columns that a chart takes.
const chartWidth = 100

// statsNotes says how far the figures can be trusted, and what was left out.
func statsNotes(total *analyzer.Figures, leftOut []string) (notes []view.Remark) {
	if total.Estimated {
		notes = append(notes, view.Remark{Label: "note", Text: view.EstimateNote})
	}
	if total.Approximate {
		notes = append(notes, view.Remark{Label: "note", Text: "some rates and percentiles rest on a sample of the traffic"})
	}
	if len(leftOut) > 0 {
		notes = append(notes, view.Remark{Label: "left out", Text: words.List(leftOut) + "; --all shows everything"})
	}
	return notes
}

func statsText(_ context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
	s, stats := newSheet(w, o), r.Stats()
	summary := o.Summary(r)
	s.remark("", verdictInk[summary.Verdict], summary.Word, summary.Sentence)
	s.remarks(slices.Concat(view.Caveats(r), view.Totals(r, &stats.Total)))
	for _, chart := range view.Charts(r, stats.Timeline, min(s.Width, chartWidth), o.ASCII) {
		s.heading(s.clean(chart.Title))
		for _, line := range chart.Lines {
			s.line(line)
		}
	}
	sections, leftOut := view.StatsSections(r, stats, o.All)
	for _, section := range sections {
		s.heading(section.Title)
		s.grid(section)
	}
	if notes := statsNotes(&stats.Total, leftOut); len(notes) > 0 {
		s.line("")
		s.remarks(notes)
	}
	return s.err
}

// grid writes a table of many short columns. Those that do not fit go to a further table below, beside the first column.
func (s *sheet) grid(section view.Section) {
	rows := append([][]string{section.Header}, section.Rows...)
	widths := make([]int, len(section.Header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], words.Width(s.clean(cell)))
		}
	}
	keys := 1
	if section.Header[0] == "from" {
		keys = 2
	}
	needed := len(widths) * len(columnGutter)
	for _, width := range widths {
		needed += width
	}
	for first := keys; first < len(widths); {
		fits := func(line string, i int) bool {
			// The round trips stay together.
			return words.Width(line)+len(columnGutter)+widths[i] <= s.Width && (needed <= s.Width || section.Header[i] != view.RoundTripColumn)
		}
		lines := make([]string, len(rows))
		add := func(i int) {
			for n, row := range rows {
				lines[n] += columnGutter + words.Pad(s.clean(row[i]), widths[i])
			}
		}
		for i := range keys {
			add(i)
		}
		if first > keys {
			s.line("")
		}
		for add(first); first+1 < len(widths) && fits(lines[0], first+1); first++ {
			add(first + 1)
		}
		first++
		s.line(s.paint(faint, lines[0]))
		for _, line := range lines[1:] {
			s.line(line)
		}
	}
}

func statsMarkdown(_ context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
	d, stats := document{newSheet(w, o)}, r.Stats()
	d.line("# " + d.escape(o.Summary(r).String()))
	d.list(slices.Concat(view.Caveats(r), view.Totals(r, &stats.Total)))
	for _, chart := range view.Charts(r, stats.Timeline, chartWidth, o.ASCII) {
		d.block("## " + d.escape(chart.Title))
		d.block("```text")
		for _, line := range chart.Lines {
			d.line(line)
		}
		d.line("```")
	}
	sections, leftOut := view.StatsSections(r, stats, o.All)
	for _, section := range sections {
		d.block("## " + section.Title)
		d.table(section.Header, section.Rows)
	}
	d.list(statsNotes(&stats.Total, leftOut))
	return d.err
}
