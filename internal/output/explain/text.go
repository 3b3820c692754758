package explain

import (
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// minWidth is the narrowest that text is wrapped to, whatever is asked for.
const minWidth = 30

// Text renders the page as plain text. Commands are never wrapped, so that
// they can be copied; every other line fits the width unless one word exceeds it.
func (p Page) Text(width int) string {
	w := writer{width: width}
	w.wrap("", "  ", p.Name+": "+p.Summary)
	for _, section := range p.Sections {
		w.line("")
		w.line(section.Title)
		w.markdown(section.Markdown)
	}
	return w.String()
}

// Catalogue renders every check's name and summary as plain text.
func Catalogue(width int) string {
	w := writer{width: width}
	for i, group := range Groups() {
		if i > 0 {
			w.line("")
		}
		w.line(group.Title)
		w.checks(group.Checks, longest(Names()))
	}
	return w.String()
}

type writer struct {
	strings.Builder
	width int
}

func (w *writer) line(s string) {
	w.WriteString(s)
	w.WriteByte('\n')
}

func (w *writer) markdown(source string) {
	fenced := false
	for line := range strings.SplitSeq(source, "\n") {
		item, isItem := strings.CutPrefix(line, "- ")
		switch {
		case strings.HasPrefix(line, "```"):
			fenced = !fenced
		case line == "":
			w.line("")
		case fenced:
			w.line("    " + line)
		case isItem:
			w.wrap("  - ", "    ", item)
		default:
			w.wrap("  ", "  ", line)
		}
	}
}

// checks lists summaries beside their names, or under them if there is no room.
func (w *writer) checks(names []string, nameWidth int) {
	for _, name := range names {
		if indent := nameWidth + 4; w.width-indent >= minWidth {
			w.wrap(words.Pad("  "+name, indent), strings.Repeat(" ", indent), summary(name))
		} else {
			w.line("  " + name)
			w.wrap("    ", "    ", summary(name))
		}
	}
}

// wrap writes text after the first prefix, and what overflows after the other.
func (w *writer) wrap(first, other, text string) {
	prefix := first
	for _, line := range words.Wrap(text, max(w.width, minWidth)-len(other)) {
		w.line(prefix + line)
		prefix = other
	}
}

func longest(names []string) int {
	n := 0
	for _, name := range names {
		n = max(n, len(name))
	}
	return n
}
