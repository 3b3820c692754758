package html

import (
	"html/template"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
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
	Remarks, Filters []view.Remark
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
	shown := finding{Finding: f, Remarks: withoutRepeatedLabels(view.Remarks(f)), Filters: view.Filters(b.report, f)}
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
		shown.Frames = append(shown.Frames, evidence{b.frameLink(index, e), e.Packet, e.Label})
	}
	return shown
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
func withoutRepeatedLabels(remarks []view.Remark) []view.Remark {
	for i := range slices.Backward(remarks) {
		if i > 0 && remarks[i].Label == remarks[i-1].Label {
			remarks[i].Label = ""
		}
	}
	return remarks
}
