package view

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// How much background fits a screen.
const (
	maxCaptures  = 4
	maxWarnings  = 3
	maxRelations = 2
	maxPaths     = 2
)

// Remark is a line with a word or two in front that says what kind it is.
type Remark struct {
	Label, Text string
	// Alarming is set if the line limits what the report is worth.
	Alarming bool
}

func (r Remark) String() string {
	if r.Label == "" {
		return r.Text
	}
	return r.Label + ": " + r.Text
}

// Background says what the captures are worth and how they relate. Unless all
// is set it keeps to a few lines, and names what it left out.
func Background(r *analyzer.Report, all bool) (remarks []Remark, leftOut []string) {
	b := background{report: r, all: all}
	if s := MainSubnet(r); s != nil && len(r.Connections) == 0 {
		b.remarks = FabricRemarks(s)
	}
	b.captures()
	if r.Partial {
		b.remarks = append(b.remarks, Remark{"partial", "reading had not reached the end, so this covers only what was read", true})
	}
	if r.Saved {
		b.remarks = append(b.remarks, Remark{Label: "saved", Text: "this is made of saved reports; ladders, plots and the fate of each packet need the captures"})
	}
	b.some(b.warnings(), maxWarnings, "more warning")
	for _, e := range r.Evictions {
		b.remarks = append(b.remarks, Remark{"limit", EvictionLine(e), true})
	}
	var relations []Remark
	for _, relation := range r.Relations {
		relations = append(relations, Remark{Label: "relation", Text: relation.Summary})
	}
	b.some(relations, maxRelations, "more relation")
	b.paths()
	if line := ExchangesLine(r); line != "" {
		b.remarks = append(b.remarks, Remark{Label: "management", Text: line})
	}
	return b.remarks, b.leftOut
}

type background struct {
	report  *analyzer.Report
	all     bool
	remarks []Remark
	leftOut []string
}

func (b *background) some(remarks []Remark, limit int, noun string) {
	if more := len(remarks) - limit; more > 0 && !b.all {
		remarks, b.leftOut = remarks[:limit], append(b.leftOut, words.Count(more, noun))
	}
	b.remarks = append(b.remarks, remarks...)
}

func (b *background) captures() {
	r := b.report
	if len(r.Captures) > maxCaptures && !b.all {
		sum := total(r.Captures)
		b.remarks = append(b.remarks, Remark{Label: words.Count(len(r.Captures), "capture"), Text: b.worth(&sum)})
		b.leftOut = append(b.leftOut, "each capture's figures")
		return
	}
	for i := range r.Captures {
		b.remarks = append(b.remarks, Remark{Label: CaptureName(r, i), Text: b.worth(&r.Captures[i])})
	}
}

// worth vouches for a capture only if no finding doubts any.
func (b *background) worth(c *analyzer.Capture) string {
	doubted := slices.ContainsFunc(b.report.Findings, func(f analyzer.Finding) bool { return f.AboutCapture() })
	if doubted || c.RDMAPackets == 0 || len(c.Warnings)+len(flaws(c)) > 0 {
		return Worth(c)
	}
	return Worth(c) + "; no sign of capture loss"
}

func (b *background) warnings() []Remark {
	var remarks []Remark
	for i, c := range b.report.Captures {
		for _, warning := range c.Warnings {
			switch n := len(b.report.Captures); {
			case n > maxCaptures:
				warning = CaptureName(b.report, i) + ": " + warning
			case n > 1:
				warning = b.report.CaptureLabel(i) + ": " + warning
			}
			remarks = append(remarks, Remark{"warning", warning, true})
		}
	}
	return remarks
}

func (b *background) paths() {
	paths := WorstPaths(b.report)
	more := 0
	if !b.all {
		paths, more = atMost(paths, maxPaths)
	}
	for i := range paths {
		b.remarks = append(b.remarks, Remark{Label: "path", Text: PathLine(b.report, &paths[i])})
	}
	if more > 0 {
		b.leftOut = append(b.leftOut, words.Count(more, "more path"))
	}
}

// Caveats returns the part of the Background that limits what a report is worth.
func Caveats(r *analyzer.Report) []Remark {
	remarks, _ := Background(r, false)
	return slices.DeleteFunc(remarks, func(r Remark) bool { return !r.Alarming })
}
