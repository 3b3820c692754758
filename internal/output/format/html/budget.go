package html

import (
	"html/template"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The most bytes that each part may take. They leave 200 kB of the 5 MB for the frame around them.
const (
	pagesBudget    = 1_900_000
	tableBudget    = 1_100_000
	findingsBudget = 500_000
	matrixBudget   = 300_000
	trafficBudget  = 200_000
	fabricBudget   = 200_000
	checksBudget   = 200_000
	// listingBudget holds six times: for the lead, the opening remarks and each table about the captures.
	listingBudget = 60_000
)

// builder renders the parts of a page. It stops at the first failure, which stays in err.
type builder struct {
	report *analyzer.Report
	// anchors has the IDs of the connections' pages and of the findings, and ladders those that fitted.
	anchors map[string]bool
	ladders []*ladder.Ladder
	leftOut []string
	err     error
}

// fit renders the first n items with the named template, or as many as the budget
// has room for, and returns how many that was.
func (b *builder) fit(name string, budget, n int, item func(int) any) (template.HTML, int) {
	var all strings.Builder
	kept := 0
	for ; kept < n && b.err == nil; kept++ {
		var one strings.Builder
		b.err = templates().ExecuteTemplate(&one, name, item(kept))
		markup := tidy(one.String())
		if all.Len()+len(markup) > budget {
			break
		}
		all.WriteString(markup)
	}
	return template.HTML(all.String()), kept
}

// tidy drops the templates' indentation, and spells out the characters that act
// on text without being markup, such as direction overrides.
func tidy(markup string) string {
	var out strings.Builder
	for line := range strings.Lines(markup) {
		if line = strings.TrimSpace(line); line != "" {
			out.WriteString(words.Safe(line) + "\n")
		}
	}
	return out.String()
}

func (b *builder) leaveOut(n int, noun string) {
	if n > 0 {
		b.leftOut = append(b.leftOut, words.Count(n, noun))
	}
}

// link is text that leads to an anchor, if the page has it.
type link struct{ Text, Anchor string }

func (b *builder) link(text, anchor string) link {
	if !b.anchors[anchor] {
		anchor = ""
	}
	return link{text, anchor}
}
