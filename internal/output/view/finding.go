package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxAlso is how many of a finding's other connections are named.
const maxAlso = 8

const nextLabel = "next"

// FindingText returns a finding as the text report has it, ending in a newline.
func FindingText(r *analyzer.Report, f *analyzer.Finding, o Options) string {
	var text strings.Builder
	newSheet(&text, o).finding(r, f)
	return text.String()
}

// Tag is what leads a finding, as in "error[no-listener]".
func Tag(f *analyzer.Finding) string { return fmt.Sprintf("%s[%s]", f.Severity, f.Check) }

// Headline is the finding's headline, qualified if the packets do not prove it.
func Headline(f *analyzer.Finding) string {
	if f.Confidence == analyzer.ConfidenceLikely {
		return f.Headline + " (likely)"
	}
	return f.Headline
}

// Ends names both ends of a connection, the client first.
func Ends(c *analyzer.Connection) string { return c.Client.String() + " → " + c.Server.String() }

// Carrier is as in "RoCE v2, RC, NVMe-oF".
func Carrier(c *analyzer.Connection) string {
	return strings.Join(slices.DeleteFunc([]string{c.Fabric, c.Transport, c.Service}, func(s string) bool { return s == "" }), ", ")
}

// Remarks returns all that a finding says after its evidence, but for its filters.
func Remarks(f *analyzer.Finding) []Remark {
	var remarks []Remark
	add := func(label, text string) {
		if text != "" {
			remarks = append(remarks, Remark{Label: label, Text: text})
		}
	}
	add("", f.Symptom)
	add("when", when(f))
	for _, note := range f.Notes {
		add("note", note)
	}
	for i, c := range f.Candidates {
		text := c.Cause
		if c.Why != "" {
			text += " (" + c.Why + ")"
		}
		if len(f.Candidates) == 1 {
			add("possibly", text) // A rank would put it above the headline's cause.
		} else {
			add("candidate "+strconv.Itoa(i+1), text)
		}
	}
	for _, step := range f.Next {
		add(nextLabel, step)
	}
	return remarks
}

func when(f *analyzer.Finding) string {
	var parts []string
	if !f.Time.IsZero() {
		parts = append(parts, Timestamp(f.Time))
	}
	if f.Occurrences > 1 {
		parts = append(parts, words.Count(f.Occurrences, "time")+" in all")
	}
	if f.Cost > 0 {
		parts = append(parts, words.Duration(f.Cost)+" lost")
	}
	return strings.Join(parts, "; ")
}

// Filters returns a Wireshark display filter for each capture that a finding cites.
func Filters(r *analyzer.Report, f *analyzer.Finding) []Remark {
	if len(r.Captures) < 2 || len(f.Evidence) == 0 {
		if f.WiresharkFilter == "" {
			return nil
		}
		return []Remark{{Label: "wireshark", Text: f.WiresharkFilter}}
	}
	var filters []Remark
	var seen []int
	for _, e := range f.Evidence {
		if slices.Contains(seen, e.Capture) {
			continue
		}
		seen = append(seen, e.Capture)
		name := ladder.CaptureLetter(e.Capture)
		if len(r.Captures) > maxCaptures {
			name = CaptureName(r, e.Capture) // The report has not listed them.
		}
		filters = append(filters, Remark{Label: "wireshark, " + name, Text: f.Filter(e.Capture)})
	}
	return filters
}

// also lists a finding's connections after the first.
func also(f *analyzer.Finding, all bool) string {
	if len(f.Connections) < 2 {
		return ""
	}
	others, more := f.Connections[1:], 0
	if !all {
		others, more = atMost(others, maxAlso)
	}
	ids := make([]string, len(others))
	for i, id := range others {
		ids[i] = strconv.Itoa(id)
	}
	return words.Plural(len(ids), "connection") + " " + andMore(ids, more)
}

func evidenceRows(r *analyzer.Report, f *analyzer.Finding) [][]string {
	rows := make([][]string, len(f.Evidence))
	for i, e := range f.Evidence {
		rows[i] = []string{"frame " + ladder.FrameName(r, e.Capture, e.Frame), e.Packet, e.Label}
	}
	return rows
}

func (s *sheet) headline(f *analyzer.Finding) {
	s.remark("", severityInk[f.Severity], Tag(f), Headline(f))
}

func (s *sheet) finding(r *analyzer.Report, f *analyzer.Finding) {
	const indent = "  "
	s.headline(f)
	if c := firstConnection(r, f); c != nil {
		s.table(indent, [][]string{{"connection " + strconv.Itoa(c.ID), Ends(c) + gutter + Carrier(c)}}, noInk)
	}
	if others := also(f, s.All); others != "" {
		s.remark(indent, plain, "", "and "+others)
	}
	s.table(indent, evidenceRows(r, f), noInk)
	for _, remark := range Remarks(f) {
		i := faint
		if remark.Label == nextLabel {
			i = bold
		}
		s.remark(indent, i, remark.Label, remark.Text)
	}
	for _, filter := range Filters(r, f) {
		s.verbatim(indent, filter)
	}
}

// verbatim writes a remark on one line, so that it can be copied.
func (s *sheet) verbatim(indent string, r Remark) {
	s.line(indent + s.paint(faint, s.clean(r.Label)+":") + " " + s.clean(r.Text))
}
