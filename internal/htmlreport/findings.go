package htmlreport

import (
	"html/template"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/report"
)

// maxNamed is how many of a finding's connections are named.
const maxNamed = 12

type finding struct {
	*analyzer.Finding
	// Ends describes the first of the Named connections, and Unnamed counts the rest.
	Ends    string
	Named   []link
	Unnamed int

	Frames           []evidence
	Remarks, Filters []report.Remark
}

type evidence struct {
	Frame         link
	Packet, Label string
}

func (b *builder) findings() template.HTML {
	all := b.report.Findings
	markup, kept := b.fit("finding", findingsBudget, len(all), func(i int) any { return b.finding(&all[i]) })
	b.leaveOut(len(all)-kept, "more finding")
	return markup
}

func (b *builder) finding(f *analyzer.Finding) finding {
	view := finding{Finding: f, Remarks: withoutRepeatedLabels(report.Remarks(f)), Filters: report.Filters(b.report, f)}
	for _, id := range f.Connections[:min(len(f.Connections), maxNamed)] {
		view.Named = append(view.Named, b.link(strconv.Itoa(id), pageAnchor(id)))
	}
	view.Unnamed = len(f.Connections) - len(view.Named)
	if len(f.Connections) > 0 {
		if c := b.report.Connection(f.Connections[0]); c != nil {
			view.Ends = report.Ends(c) + " (" + report.Carrier(c) + ")"
		}
	}
	for _, e := range f.Evidence {
		frame := ladder.FrameName(b.report, e.Capture, e.Frame)
		view.Frames = append(view.Frames, evidence{b.link("frame "+frame, frameAnchor(frame)), e.Packet, e.Label})
	}
	return view
}

// withoutRepeatedLabels leaves a label on only the first of a run of remarks.
func withoutRepeatedLabels(remarks []report.Remark) []report.Remark {
	for i := range slices.Backward(remarks) {
		if i > 0 && remarks[i].Label == remarks[i-1].Label {
			remarks[i].Label = ""
		}
	}
	return remarks
}
