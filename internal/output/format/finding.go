package format

import (
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// FindingText returns a finding as the text report has it, ending in a newline.
func FindingText(r *analyzer.Report, f *analyzer.Finding, o view.Options) string {
	var text strings.Builder
	newSheet(&text, o).finding(r, f)
	return text.String()
}

func (s *sheet) headline(f *analyzer.Finding) {
	s.remark("", severityInk[f.Severity], view.Tag(f), view.Headline(f))
}

func (s *sheet) finding(r *analyzer.Report, f *analyzer.Finding) {
	const indent = "  "
	s.headline(f)
	if c := view.FirstConnection(r, f); c != nil {
		s.table(indent, [][]string{{"connection " + strconv.Itoa(c.ID), view.Ends(c) + gutter + view.Carrier(c)}}, noInk)
	}
	if others := view.Also(f, s.All); others != "" {
		s.remark(indent, plain, "", "and "+others)
	}
	s.table(indent, view.EvidenceRows(r, f), noInk)
	for _, remark := range view.Remarks(f) {
		i := faint
		if remark.Label == view.NextLabel {
			i = bold
		}
		s.remark(indent, i, remark.Label, remark.Text)
	}
	for _, filter := range view.Filters(r, f) {
		s.verbatim(indent, filter)
	}
}

// verbatim writes a remark on one line, so that it can be copied.
func (s *sheet) verbatim(indent string, r view.Remark) {
	s.line(indent + s.paint(faint, s.clean(r.Label)+":") + " " + s.clean(r.Text))
}
