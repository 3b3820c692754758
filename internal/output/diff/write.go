package diff

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxFaults is how many faults of a run the text lists.
const maxFaults = 5

// Style is how text is to look.
type Style struct {
	Width int
	ASCII bool
}

// WriteJSON writes the comparison as one JSON object.
func (c *Comparison) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(c)
}

// WriteText writes the comparison for a person.
func (c *Comparison) WriteText(w io.Writer, style Style) error {
	t := &text{width: style.Width}
	t.run("good", c.Good)
	t.run("bad", c.Bad)
	if c.Fabric != nil {
		t.fabric(c.Fabric)
	}
	switch {
	case c.Good.Connections == 0 || c.Bad.Connections == 0:
		if c.Fabric == nil {
			t.section("There is nothing to compare: each run needs a connection.")
		}
	case len(c.Differences) == 0:
		t.section("Nothing of note differs.")
	default:
		t.differences(c)
	}
	t.figures(&c.Good.Figures, &c.Bad.Figures)
	if len(c.Same) > 0 {
		t.section("The same: " + words.List(c.Same) + ".")
	}
	if len(c.Unknown) > 0 {
		t.section("Seen in one run only: " + words.List(c.Unknown) + ".")
	}
	out := t.String()
	if style.ASCII {
		out = words.ASCII(out)
	}
	_, err := io.WriteString(w, out)
	return err
}

type text struct {
	strings.Builder
	width int
}

func (t *text) paragraph(first, rest, s string) {
	for i, line := range words.Wrap(s, t.width-len(rest)) {
		if i > 0 {
			first = rest
		}
		t.WriteString(first + line + "\n")
	}
}

func (t *text) section(s string) {
	t.WriteString("\n")
	t.paragraph("", "", s)
}

func (t *text) run(label string, r Run) {
	const indent = "      "
	name := words.Count(len(r.Captures), "capture")
	if len(r.Captures) <= maxShown {
		name = words.List(r.Captures)
	}
	summary := name + ": " + words.Count(r.Connections, "connection")
	if r.Compared < r.Connections {
		summary += fmt.Sprintf("; comparing the %s in trouble", words.Number(r.Compared))
	}
	if len(r.Faults) == 0 {
		summary += ", no fault"
	}
	t.paragraph(words.Pad(label, len(indent)), indent, summary)
	for _, f := range r.Faults[:min(len(r.Faults), maxFaults)] {
		t.paragraph(indent, indent+"  ", fmt.Sprintf("%s[%s]: %s", f.Severity, f.Check, f.Headline))
	}
	if more := len(r.Faults) - maxFaults; more > 0 {
		t.paragraph(indent, indent, fmt.Sprintf("and %d more", more))
	}
}

func (t *text) differences(c *Comparison) {
	var nameWidth, goodWidth int
	for _, d := range c.Differences {
		nameWidth, goodWidth = max(nameWidth, words.Width(d.label())), max(goodWidth, words.Width(d.Good), len("good"))
	}
	row := func(name, good, bad string) {
		t.WriteString("  " + words.Pad(name, nameWidth) + "   " + words.Pad(good, goodWidth) + "   " + bad + "\n")
	}
	for i, d := range c.Differences {
		if i == 0 || d.Explains != c.Differences[i-1].Explains {
			t.section(c.heading(d))
			row("", "good", "bad")
		}
		row(d.label(), d.Good, d.Bad)
		if next := c.Differences[i+1:]; d.Why != "" && (len(next) == 0 || next[0].Why != d.Why) {
			t.paragraph("    ", "    ", d.Why)
		}
	}
}

func (c *Comparison) heading(d Difference) string {
	switch {
	case d.Explains != "":
		return "Could explain " + d.Explains + ":"
	case slices.ContainsFunc(c.Differences, func(d Difference) bool { return d.Explains != "" }):
		return "Other differences:"
	case len(c.Bad.Faults) > 0:
		return "Differences, none of them a known cause of the bad run's faults:"
	}
	return "Differences:"
}

func (d Difference) label() string {
	if d.Side == bothSides {
		return d.Name
	}
	return d.Name + " (" + d.Side + ")"
}
