package view

import (
	"cmp"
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

// The labels of the remarks that say where to look, and what to do.
const (
	SuspectsLabel = "look at"
	NextLabel     = "next"
)

// Tag is what leads a finding, as in "error[no-listener]".
func Tag(f *analyzer.Finding) string { return fmt.Sprintf("%s[%s]", f.Severity, f.Check) }

// Headline is the finding's headline, qualified if the packets do not prove it.
func Headline(f *analyzer.Finding) string {
	if f.Confidence == analyzer.ConfidenceLikely {
		return f.Headline + " (likely)"
	}
	return f.Headline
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
	add(SuspectsLabel, Suspects(f))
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
		add(NextLabel, step)
	}
	return remarks
}

// Suspects says where to look, likeliest first. It is "" if the packets point at nobody.
func Suspects(f *analyzer.Finding) string {
	var names []string
	for _, s := range f.Suspects {
		name := cmp.Or(s.Name, s.Address)
		if s.Port != 0 {
			name += " port " + strconv.Itoa(s.Port)
		}
		if s.Name != "" && s.Address != "" {
			name += " (" + s.Address + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", then ")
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
		filters = append(filters, filterOf(r, e.Capture, f.Filter(e.Capture)))
	}
	return filters
}

// ConnectionFilters returns a Wireshark display filter for each capture that saw a connection.
func ConnectionFilters(r *analyzer.Report, c *analyzer.Connection, d *analyzer.Detail) []Remark {
	var filters []Remark
	for i, capture := range d.Captures {
		filter := d.WiresharkFilter
		if i > 0 {
			filter = c.Filter(capture)
		}
		if filter != "" {
			filters = append(filters, filterOf(r, capture, filter))
		}
	}
	return filters
}

func filterOf(r *analyzer.Report, capture int, filter string) Remark {
	switch n := len(r.Captures); {
	case n < 2:
		return Remark{Label: "wireshark", Text: filter}
	case n > maxCaptures: // The report has not listed them.
		return Remark{Label: "wireshark, " + CaptureName(r, capture), Text: filter}
	}
	return Remark{Label: "wireshark, " + r.CaptureLabel(capture), Text: filter}
}

// Also lists a finding's connections after the first.
func Also(f *analyzer.Finding, all bool) string {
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

// EvidenceRows gives the frame, the packet and why it matters, for each piece of evidence.
func EvidenceRows(r *analyzer.Report, f *analyzer.Finding) [][]string {
	rows := make([][]string, len(f.Evidence))
	for i, e := range f.Evidence {
		rows[i] = []string{"frame " + ladder.FrameName(r, e.Capture, e.Frame), e.Packet, e.Label}
	}
	return rows
}
