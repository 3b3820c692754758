package html

import (
	"html/template"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/explain"
)

// check is an explanation, for a reader who has the page and not the program.
type check struct {
	Name, Summary string
	Blocks        []block
}

// block has one of its fields set.
type block struct {
	Heading, Paragraph string
	Items, Commands    []string
}

func (b *builder) checks() template.HTML {
	pages := slices.DeleteFunc(slices.Clone(explain.Pages()), func(p explain.Page) bool {
		return !slices.ContainsFunc(b.report.Findings, func(f analyzer.Finding) bool { return f.Check == p.Name })
	})
	markup, kept := b.fit("check", checksBudget, len(pages), func(i int) any {
		view := check{Name: pages[i].Name, Summary: pages[i].Summary}
		for _, section := range pages[i].Sections {
			view.Blocks = appendBlocks(append(view.Blocks, block{Heading: section.Title}), section.Markdown)
		}
		return view
	})
	b.leaveOut(len(pages)-kept, "more explanation")
	return markup
}

// appendBlocks reads the little Markdown that package explain allows.
func appendBlocks(blocks []block, markdown string) []block {
	fenced := false
	for line := range strings.SplitSeq(markdown, "\n") {
		last := &blocks[len(blocks)-1]
		switch item, isItem := strings.CutPrefix(line, "- "); {
		case strings.HasPrefix(line, "```"):
			if fenced = !fenced; fenced {
				blocks = append(blocks, block{})
			}
		case fenced:
			last.Commands = append(last.Commands, line)
		case isItem && last.Items != nil:
			last.Items = append(last.Items, item)
		case isItem:
			blocks = append(blocks, block{Items: []string{item}})
		case line != "":
			blocks = append(blocks, block{Paragraph: line})
		}
	}
	return blocks
}

type span struct {
	Text string
	Code bool
}

// spans splits text at pairs of backticks.
func spans(text string) []span {
	parts := strings.Split(text, "`")
	if len(parts)%2 == 0 {
		return []span{{Text: text}}
	}
	list := make([]span, len(parts))
	for i, part := range parts {
		list[i] = span{part, i%2 == 1}
	}
	return list
}
