package format

import (
	"io"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// What keeps the report to one screen. Only the worst finding is shown whole
// regardless.
const (
	screenLines    = 50
	maxHeadlines   = 8
	maxConnections = 5
	// closingLines is kept for the connections and the hints under them.
	closingLines = maxConnections + 6
)

// Text writes the default report: the verdict, what the capture is worth, the
// findings, and the connections that matter.
func Text(w io.Writer, r *analyzer.Report, o view.Options) error {
	s := newSheet(w, o)
	summary := o.Summary(r)
	s.remark("", verdictInk[summary.Verdict], summary.Word, summary.Sentence)
	remarks, leftOut := view.Background(r, o.All)
	if story := view.Story(r); len(remarks) > 2 && story != "" {
		// Much background must not push the story off the first lines.
		s.remark("", bold, "in short", story)
	}
	s.remarks(append(remarks, view.Traffic(r, summary)...))
	if len(o.Log) > 0 {
		s.line("")
		s.remarks(o.Log)
	}
	leftOut = append(leftOut, s.findings(r)...)
	if shown := connectionsThatMatter(r, summary, o.All); len(shown) > 0 {
		s.line("")
		s.connections(shown, briefColumns)
		if more := len(r.Connections) - len(shown); more > 0 {
			leftOut = append(leftOut, moreConnections(more, min(summary.Troubled(), len(shown)), summary))
		}
	}
	s.hints(r, leftOut)
	return s.err
}

func (s *sheet) remarks(remarks []view.Remark) {
	for _, remark := range remarks {
		i := plain
		if remark.Alarming {
			i = yellow
		}
		s.remark("", i, remark.Label, remark.Text)
	}
}

// findings writes as many whole as there is room for, and then headlines.
func (s *sheet) findings(r *analyzer.Report) (leftOut []string) {
	rest := r.Findings
	for len(rest) > 0 && s.deservesRoom(r, rest) {
		s.line("")
		s.finding(r, &rest[0])
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return nil
	}
	s.line("")
	brief := 0
	for brief < min(len(rest), maxHeadlines) && (brief == 0 || s.lines < screenLines-closingLines) {
		s.headline(&rest[brief])
		brief++
	}
	leftOut = append(leftOut, "the details of "+words.Count(brief, "finding"))
	if more := len(rest) - brief; more > 0 {
		leftOut = append(leftOut, words.Count(more, "more finding"))
	}
	return leftOut
}

// deservesRoom reports whether the first of the remaining findings is shown whole.
func (s *sheet) deservesRoom(r *analyzer.Report, rest []analyzer.Finding) bool {
	f := &rest[0]
	switch {
	case s.All:
		return true
	case len(rest) == len(r.Findings):
		// Without connections, even a note is all there is to say.
		return view.Leads(f) || len(r.Connections) == 0
	case f.Severity == analyzer.SeverityNote:
		return false
	}
	needed := 1 + s.height(func(trial *sheet) { trial.finding(r, f) }) + min(len(rest)-1, maxHeadlines)
	return s.lines+needed <= screenLines-closingLines
}

// connectionsThatMatter are the troubled ones or, if all is well, the busiest.
func connectionsThatMatter(r *analyzer.Report, summary view.Summary, all bool) []*analyzer.Connection {
	switch {
	case all:
		return view.Worst(r, len(r.Connections))
	case summary.Troubled() > 0 && summary.Total() > maxConnections:
		return view.Worst(r, min(summary.Troubled(), maxConnections))
	}
	return view.Worst(r, maxConnections)
}

func moreConnections(more, troubledShown int, summary view.Summary) string {
	text := words.Count(more, "more connection")
	if troubled := summary.Troubled() - troubledShown; troubled > 0 {
		return text + " (" + words.Number(troubled) + " troubled)"
	}
	return text
}

// hints says what was left out, and where to go from here.
func (s *sheet) hints(r *analyzer.Report, leftOut []string) {
	further := view.SeeAlso(r)
	if len(leftOut)+len(further) > 0 {
		s.line("")
	}
	if len(leftOut) > 0 {
		s.remark("", faint, "left out", words.List(leftOut)+"; --all shows everything")
	}
	if len(further) > 0 {
		s.remark("", faint, "see also", words.List(further))
	}
}
