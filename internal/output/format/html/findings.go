package html

import (
	"html/template"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// maxNamed is how many of a finding's connections are named.
const maxNamed = 12

type finding struct {
	*analyzer.Finding
	Anchor string
	// Ends describes the first of the Named connections, and Unnamed counts the rest.
	Ends    string
	Named   []link
	Unnamed int

	Frames           []citation
	Unlinked         string
	Remarks, Filters []view.Remark
}

func findingAnchor(index int) string { return "finding-" + strconv.Itoa(index+1) }

func (b *builder) findings() template.HTML {
	all := b.report.Findings
	markup, kept := b.fit("finding", findingsBudget, len(all), func(i int) any { return b.finding(i) })
	for i := range kept {
		b.anchors[findingAnchor(i)] = true
	}
	b.leaveOut(len(all)-kept, "more finding")
	return markup
}

func (b *builder) finding(index int) finding {
	f := &b.report.Findings[index]
	shown := finding{Finding: f, Anchor: findingAnchor(index), Remarks: withoutRepeatedLabels(view.Remarks(f)), Filters: view.Filters(b.report, f)}
	for _, id := range f.Connections[:min(len(f.Connections), maxNamed)] {
		shown.Named = append(shown.Named, b.link(strconv.Itoa(id), pageAnchor(id)))
	}
	shown.Unnamed = len(f.Connections) - len(shown.Named)
	if len(f.Connections) > 0 {
		if c := b.report.Connection(f.Connections[0]); c != nil {
			shown.Ends = view.Ends(c) + " (" + view.Carrier(c) + ")"
		}
	}
	for _, e := range f.Evidence {
		shown.Frames = append(shown.Frames, b.citation(e))
	}
	shown.Unlinked = b.unlinked(f, shown.Frames)
	return shown
}

// lead is the worst fault and its first step, for a screen too small to reach the findings.
type lead struct{ Headline, Next string }

func leadOf(r *analyzer.Report) *lead {
	if story := view.Story(r); story != "" && len(r.Findings[0].Next) > 0 {
		return &lead{story, r.Findings[0].Next[0]}
	}
	return nil
}

// withoutRepeatedLabels leaves a label on only the first of a run of remarks.
func withoutRepeatedLabels(remarks []view.Remark) []view.Remark {
	for i := range slices.Backward(remarks) {
		if i > 0 && remarks[i].Label == remarks[i-1].Label {
			remarks[i].Label = ""
		}
	}
	return remarks
}
