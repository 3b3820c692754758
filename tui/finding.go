package tui

import (
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// sameFinding recognises a finding in a later snapshot, where its numbers have grown.
func sameFinding(a, b *analyzer.Finding) bool {
	first := func(f *analyzer.Finding) []int { return f.Connections[:min(len(f.Connections), 1)] }
	return a.Check == b.Check && a.Time.Equal(b.Time) && slices.Equal(first(a), first(b))
}

func headline(f *analyzer.Finding) line {
	return labelled(severityInk[f.Severity], view.Tag(f), view.Headline(f))
}

// brief is the headline and where to look, for a list of findings.
func brief(f *analyzer.Finding) line {
	if suspects := view.Suspects(f); suspects != "" {
		return append(headline(f), span{"  " + view.SuspectsLabel + ": ", strong}, span{suspects, plain})
	}
	return headline(f)
}

func findingText(t *theme, r *analyzer.Report, f *analyzer.Finding, current frameID, width int) []line {
	return append(t.wrap(headline(f), width, 2), findingBody(t, r, f, current, width)...)
}

// findingBody is all but the headline. It points at the current frame, if that is evidence.
func findingBody(t *theme, r *analyzer.Report, f *analyzer.Finding, current frameID, width int) []line {
	const indent, hang = 2, 4
	var lines []line
	add := func(l line) { lines = append(lines, t.wrap(append(line{blank(indent)}, l...), width, hang)...) }
	if n := len(f.Connections); n > 1 {
		add(inked(plain, fmt.Sprintf("on %s; the evidence is from connection %d", words.Count(n, "connection"), f.Connections[0])))
	}
	for _, e := range f.Evidence {
		l := append(line{blank(indent)}, evidenceLine(r, &e)...)
		if (frameID{e.Capture, e.Frame}) == current {
			l[0] = span{" ►", strong}
		}
		lines = append(lines, t.wrap(l, width, hang)...)
	}
	for _, remark := range slices.Concat(view.Remarks(f), view.Filters(r, f)) {
		i := quiet
		if remark.Label == view.NextLabel || remark.Label == view.SuspectsLabel {
			i = strong
		}
		add(labelled(i, remark.Label, remark.Text))
	}
	return lines
}
