package explain

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/applog"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// How many errors after the first, and kinds of the others, a report lists unless it is to show all.
const (
	laterErrors = 2
	otherKinds  = 3
)

// Remarks words the log for the head of a report: the first error and where it lands, then the others, then the echoes.
func (l *Log) Remarks(all bool) []view.Remark {
	remarks := []view.Remark{{Label: "log", Text: overview(l)}}
	if len(l.Errors) == 0 || l.Errors[0].Role == applog.Notice.String() {
		remarks[0].Text += "; none is an RDMA error that is known here"
		return remarks
	}
	errors := slices.DeleteFunc(slices.Clone(l.Errors), func(e LogError) bool { return e.Role == applog.Notice.String() })
	most := 1 + laterErrors
	if all {
		most = len(errors)
	}
	shown, rest := choose(errors, most)
	for i, e := range shown {
		remarks = append(remarks, view.Remark{Label: l.label(i), Text: e.brief()})
		if e.Capture != nil {
			remarks = append(remarks, view.Remark{Label: "in the capture", Text: e.Capture.brief(), Alarming: !e.isExplained()})
		}
	}
	kinds := tally(rest)
	if more := len(kinds) - otherKinds; more > 0 && !all {
		kinds = append(kinds[:otherKinds], view.Remark{Label: "more", Text: words.Count(more, "other kind") + " of line, which --all lists"})
	}
	remarks = append(remarks, kinds...)
	for _, note := range l.Notes {
		remarks = append(remarks, view.Remark{Label: "note", Text: note})
	}
	if !slices.ContainsFunc(shown, LogError.isExplained) {
		for _, step := range stepsWithoutCapture(errors[0]) {
			remarks = append(remarks, view.Remark{Label: view.NextLabel, Text: step})
		}
	}
	return remarks
}

// label says what the error at that place among those shown is.
func (l *Log) label(place int) string {
	switch {
	case l.Errors[0].Role == applog.Echo.String():
		return "only echoes"
	case l.Order == applog.Unordered:
		return "error"
	case place == 0:
		return "first error"
	}
	return "later error"
}

func (e LogError) brief() string {
	text := e.Term + prefixed(" on ", e.who()) + prefixed(", at ", join(", ", e.Time, e.place()))
	if e.Count > 1 {
		text += "; " + words.Count(e.Count, "time") + " in all"
	}
	return text
}

func (h *Held) brief() string {
	var tags []string
	for _, f := range h.Findings {
		if tag := string(f.Severity) + "[" + f.Check + "]"; h.explained && len(tags) < shownFindings && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return h.Summary + prefixed("; see ", words.List(tags))
}
