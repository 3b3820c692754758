package format

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// markdownLimits bound a document.
type markdownLimits struct{ findings, connections, pages int }

// forTracker aims at the 65,536 characters that a GitHub comment may have.
var forTracker = markdownLimits{findings: 8, connections: 20, pages: 3}

const (
	// maxPages holds even with Options.All, since each page's ladder is in memory.
	maxPages = 100
	// markdownWidth is what a tracker shows of a code block without scrolling.
	markdownWidth = 110
)

// Markdown writes the report for an issue tracker, with the ladders of the
// connections that its findings rest on.
func Markdown(ctx context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
	limits := forTracker
	if o.All {
		limits = markdownLimits{len(r.Findings), len(r.Connections), maxPages}
	}
	ids := view.Exemplars(r, limits.pages)
	if len(ids) == 0 && len(r.Connections) <= limits.pages {
		// With so few, and nothing wrong, the ladders are what was asked for.
		for i := range r.Connections {
			ids = append(ids, r.Connections[i].ID)
		}
	}
	list, err := pages(ctx, r, ids, ladder.Options{MaxRows: ladderRows})
	if err != nil {
		return err
	}
	return writeMarkdown(w, r, list, limits, o)
}

// document is a sheet of Markdown.
type document struct{ *sheet }

func writeMarkdown(w io.Writer, r *analyzer.Report, list []page, limits markdownLimits, o view.Options) error {
	d := document{newSheet(w, o)}
	summary := o.Summary(r)
	d.line("# " + d.escape(summary.String()))
	remarks, leftOut := view.Background(r, o.All)
	d.list(append(remarks, view.Traffic(r, summary)...))
	if len(o.Log) > 0 {
		d.block("## Log")
		d.list(o.Log)
	}
	findings := r.Findings[:min(len(r.Findings), limits.findings)]
	for i := range findings {
		d.finding(r, &findings[i])
	}
	if more := len(r.Findings) - len(findings); more > 0 {
		leftOut = append(leftOut, words.Count(more, "more finding"))
	}
	shown := view.Worst(r, limits.connections)
	d.connections(shown)
	if more := len(r.Connections) - len(shown); more > 0 {
		leftOut = append(leftOut, moreConnections(more, min(summary.Troubled(), len(shown)), summary))
	}
	for i := range list {
		d.page(r, &list[i])
	}
	if more := summary.Troubled() - len(list); more > 0 {
		leftOut = append(leftOut, "the "+words.Plural(more, "ladder")+" of "+words.Count(more, "troubled connection"))
	}
	if len(leftOut) > 0 {
		d.block("Left out: " + words.List(leftOut) + ". `--all` shows more, and `--conn ID` any one connection.")
	}
	return d.err
}

func (d document) block(text string) {
	d.line("")
	d.line(text)
}

func (d document) list(remarks []view.Remark) {
	if len(remarks) > 0 {
		d.line("")
	}
	for _, r := range remarks {
		switch r.Label {
		case "":
			d.line("- " + d.escape(r.Text))
		case view.NextLabel:
			d.line("- **" + view.NextLabel + ":** " + d.withCommands(r.Text))
		default:
			d.line("- **" + d.escape(strings.TrimSpace(r.Label)) + ":** " + d.escape(r.Text))
		}
	}
}

func (d document) filter(r view.Remark) {
	d.line("- **" + d.escape(r.Label) + ":** " + code(d.clean(r.Text)))
}

func (d document) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	d.line("")
	d.row(header)
	d.line(strings.Repeat("|---", len(header)) + "|")
	for _, row := range rows {
		d.row(row)
	}
}

func (d document) row(cells []string) {
	var line strings.Builder
	for _, cell := range cells {
		line.WriteString("| " + d.escape(cell) + " ")
	}
	d.line(line.String() + "|")
}

func (d document) finding(r *analyzer.Report, f *analyzer.Finding) {
	d.block("## " + code(d.clean(view.Tag(f))) + " " + d.escape(view.Headline(f)))
	if c := view.FirstConnection(r, f); c != nil {
		text := fmt.Sprintf("Connection %d: %s (%s)", c.ID, view.Ends(c), view.Carrier(c))
		if others := view.Also(f, d.All); others != "" {
			text += ", and " + others
		}
		d.block(d.escape(text))
	}
	d.table([]string{"Evidence", "Packet", "Why it matters"}, view.EvidenceRows(r, f))
	d.list(view.Remarks(f))
	for _, filter := range view.Filters(r, f) {
		d.filter(filter)
	}
}

func (d document) connections(list []*connection) {
	if len(list) == 0 {
		return
	}
	d.block("## Connections")
	columns := newSheet(io.Discard, view.Options{}).fit(list, briefColumns)
	header, rows := []string{}, make([][]string, len(list))
	for _, col := range columns {
		header = append(header, col.title)
		for i, c := range list {
			rows[i] = append(rows[i], col.cell(c))
		}
	}
	d.table(header, rows)
}

func (d document) page(r *analyzer.Report, p *page) {
	d.block(fmt.Sprintf("## Connection %d: %s", p.ID, d.escape(p.verdict())))
	d.list(view.Overview(r, p.connection, &p.detail))
	for _, filter := range view.ConnectionFilters(r, p.connection, &p.detail) {
		d.filter(filter)
	}
	for _, section := range slices.Concat(view.Sections(p.connection, &p.detail), view.SpeedSections(r, p.connection)) {
		d.block("### " + section.Title)
		d.table(section.Header, section.Rows)
	}
	if r.Saved {
		return
	}
	d.block("### Ladder")
	if note := p.ladder.Note(); note != "" {
		d.block(note)
	}
	// No line can close the fence, since each starts with the ladder's own columns.
	d.block("```text")
	for _, line := range p.ladder.Layout(markdownWidth, d.ASCII).All() {
		d.line(d.clean(line.Text))
	}
	d.line("```")
}
