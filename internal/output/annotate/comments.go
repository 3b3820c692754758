package annotate

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

const (
	summaryWidth = 100
	// maxFilters is how many connections have their filter in the summary.
	maxFilters = 10
)

// commenter words the comments.
type commenter struct {
	report  *analyzer.Report
	options Options
	// evidence goes by capture and frame.
	evidence []map[uint64][]string
	text     string
}

// newCommenter is for a report that was selected from one of total connections.
func newCommenter(r *analyzer.Report, total int, o Options) *commenter {
	c := &commenter{report: r, options: o, evidence: make([]map[uint64][]string, len(r.Captures))}
	for i := range r.Findings {
		f := &r.Findings[i]
		for _, e := range f.Evidence {
			comment := fmt.Sprintf("%s: %s", f.Check, view.Headline(f))
			if e.Label != "" {
				comment = fmt.Sprintf("%s: %s [%s: %s]", f.Check, e.Label, f.Severity, view.Headline(f))
			}
			if c.evidence[e.Capture] == nil {
				c.evidence[e.Capture] = map[uint64][]string{}
			}
			c.evidence[e.Capture][e.Frame] = append(c.evidence[e.Capture][e.Frame], comment)
		}
	}
	var text strings.Builder
	options := view.Options{Width: summaryWidth}
	if o.Connections != nil {
		options.SelectedFrom = total
	}
	_ = format.Text(&text, r, options) // A Builder cannot fail.
	c.text = text.String()
	return c
}

// of returns a frame's comments: what findings say of it, what tracking saw, and its storage command.
func (c *commenter) of(e *analyzer.Event, number uint64) []string {
	cited := c.evidence[e.Capture][number]
	comments := cited[:len(cited):len(cited)]
	if mark := mark(e); mark != "" {
		comments = append(comments, mark)
	}
	if _, command := ladder.SplitName(e); command != "" {
		comments = append(comments, fmt.Sprintf("connection %d: %s", e.Connection, command))
	}
	if len(comments) > 0 && c.options.renumbers() {
		comments = append(comments, fmt.Sprintf("frame %d of the original", number))
	}
	return comments
}

// mark is as in "connection 3: resent" or "connection 3: RNR NAK".
func mark(e *analyzer.Event) string {
	// Wireshark shows a congestion mark by itself.
	marks := e.Marks &^ analyzer.MarkCongested
	if marks == 0 && e.Kind != analyzer.EventRefusal {
		return ""
	}
	row := ladder.Row{Event: analyzer.Event{Marks: marks}}
	text := row.Remarks()
	if e.Kind == analyzer.EventRefusal {
		text = strings.TrimSuffix(e.Name+", "+text, ", ")
	}
	if e.Connection == 0 {
		return text
	}
	return fmt.Sprintf("connection %d: %s", e.Connection, text)
}

// summary is the section comment of one capture's copy.
func (c *commenter) summary(index int) string {
	lines := []string{c.text, copyOf + view.CaptureName(c.report, index) + "."}
	if c.options.Connections != nil {
		lines = append(lines, "It holds only the selected connections.")
	}
	if c.options.renumbers() {
		lines = append(lines, `The frame numbers above are the original's. Here, find the evidence with: frame.comment contains "CHECK"`)
	}
	if c.options.Note != "" {
		lines = append(lines, c.options.Note)
	}
	for _, conn := range view.Worst(c.report, maxFilters) {
		if filter := conn.Filter(index); filter != "" && !c.options.renumbers() {
			lines = append(lines, fmt.Sprintf("connection %d: %s", conn.ID, filter))
		}
	}
	return strings.Join(lines, "\n")
}
