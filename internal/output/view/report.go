// Package view words a report as verdicts, remarks and tables. It draws nothing:
// the formats, the viewer and live mode do, and so they all say the same.
package view

import (
	"strconv"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// Options say how much of a report to show, and on what. The
// zero value is plain text that is never wrapped.
type Options struct {
	// Width is the number of columns to fit, or 0 for any.
	Width int
	Color bool
	// ASCII replaces arrows, lines and the like.
	ASCII bool
	// All lifts the limits that keep a report to one screen.
	All bool
	// SelectedFrom is how many connections there were before some were selected, or 0.
	SelectedFrom int
	// Log words what some logs say and what the report holds of it, and LogData is the same for JSON.
	Log     []Remark
	LogData any
}

// Timestamp writes a time for comparing with logs. Reports always use UTC, so
// that they read the same wherever they are made.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000") + " UTC" }

// Span returns when the captures begin and end, on the report's clock. Both are
// zero if there are no packets.
func Span(r *analyzer.Report) (start, end time.Time) {
	for _, c := range r.Captures {
		if c.Start.IsZero() {
			continue
		}
		if first := c.Start.Add(-c.ClockOffset); start.IsZero() || first.Before(start) {
			start = first
		}
		if last := c.End.Add(-c.ClockOffset); last.After(end) {
			end = last
		}
	}
	return start, end
}

// atMost returns the first n items, and how many that leaves out.
func atMost[T any](items []T, n int) (kept []T, leftOut int) {
	n = min(n, len(items))
	return items[:n], len(items) - n
}

// Story is the headline of the worst finding, or "" if that is no fault.
func Story(r *analyzer.Report) string {
	if len(r.Findings) == 0 || !Leads(&r.Findings[0]) {
		return ""
	}
	return Headline(&r.Findings[0])
}

// SeeAlso names the commands that say more about the worst of a report.
func SeeAlso(r *analyzer.Report) []string {
	var further []string
	if ids := Exemplars(r, 1); len(ids) > 0 {
		further = append(further, `"show `+strconv.Itoa(ids[0])+` FILE" for the ladder`)
	}
	if MainSubnet(r) != nil {
		further = append(further, `"fabric FILE" for the subnet`)
	}
	if len(r.Findings) > 0 && Leads(&r.Findings[0]) {
		further = append(further, `"explain `+r.Findings[0].Check+`" for the background`)
	}
	return further
}
