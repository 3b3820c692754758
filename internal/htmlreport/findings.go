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
	markup, kept := b.fit("finding", findingsBudget, len(all), func(i int) any { return b.finding(i) })
	b.leaveOut(len(all)-kept, "more finding")
	return markup
}

func (b *builder) finding(index int) finding {
	f := &b.report.Findings[index]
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
		view.Frames = append(view.Frames, evidence{b.frameLink(index, e), e.Packet, e.Label})
	}
	return view
}

type citation struct {
	finding int
	label   string
}

// frameLink leads to the evidence in a ladder. That shows a packet once, however
// many captures saw it, so the row may have another capture's frame number.
func (b *builder) frameLink(finding int, e analyzer.Evidence) link {
	frame := ladder.FrameName(b.report, e.Capture, e.Frame)
	anchor := frameAnchor(frame)
	if rows := b.cited[citation{finding, e.Label}]; !b.anchors[anchor] && len(rows) == 1 {
		anchor = rows[0]
	}
	return b.link("frame "+frame, anchor)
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
