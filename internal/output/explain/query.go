package explain

import (
	"context"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/applog"
)

// maxQuery is how many bytes of a query are read; ample for any line of a log.
const maxQuery = 16 << 10

// Answer is what is known about a query. At most one of Page, Meanings and Suggestions is set.
type Answer struct {
	// Page is set if the query is the name of a check.
	Page *Page `json:"page,omitempty"`
	// Meanings has one entry for each error or code that the query mentions.
	Meanings []Meaning `json:"meanings,omitempty"`
	// Suggestions are names that an unknown query resembles, best first.
	Suggestions []string `json:"suggestions,omitempty"`
	// Findings are those of the Page's check in the captures, if there were any captures.
	Findings []analyzer.Finding `json:"findings,omitzero"`
	// Log is set for a log, and for a line that names a host, an address or a QP.
	Log *Log `json:"log,omitempty"`
}

// Meaning explains one error or code.
type Meaning = applog.Meaning

// Found reports whether the query was understood.
func (a Answer) Found() bool { return a.Page != nil || len(a.Meanings) > 0 || a.Log != nil }

// Query explains the name of a check, a code such as "status 12", "REJ 8" or
// "NAK 0x62", or the errors in a whole line of a log.
func Query(text string) Answer { return QueryIn(text, new(applog.Log), nil) }

// QueryIn is Query, and also says what a report, if there is one, holds of the check or the
// error. The log is one that has only names yet.
func QueryIn(text string, log *applog.Log, r *analyzer.Report) Answer {
	text = strings.TrimSpace(text[:min(len(text), maxQuery)])
	folded := strings.ToLower(text)
	if mentions(folded, `^[0-9]+$`) {
		folded = "status " + folded
	}
	if page, ok := Lookup(checkName(folded)); ok {
		return Answer{Page: &page, Findings: findingsOf(page.Name, r)}
	}
	_ = log.Read(context.Background(), strings.NewReader(text), "") // what it does not know is searched below
	errors, _ := log.Errors()
	meanings := meaningsOf(errors)
	if !slices.ContainsFunc(errors, func(e *applog.Error) bool { return e.Program != "" }) {
		meanings = distinct(slices.Concat(events(folded), statuses(folded), rejects(folded), naks(folded), meanings, vendorErrors(folded), terms(folded)))
	}
	if len(meanings) == 0 {
		return Answer{Suggestions: suggest(folded)}
	}
	if len(errors) == 0 {
		for _, m := range meanings {
			log.AddTerm(text, m)
		}
	}
	answer := Answer{Meanings: meanings}
	if r != nil || len(errors) > 1 || slices.ContainsFunc(errors, isPlaced) {
		log.Files = nil
		answer.Log = explainLog(log, r)
	}
	return answer
}

// isPlaced reports whether an error says where it happened.
func isPlaced(e *applog.Error) bool {
	return e.Host+e.Peer+e.Route+e.GUID != "" || e.Rank >= 0 || e.Local != e.Remote
}

func meaningsOf(errors []*applog.Error) (all []Meaning) {
	for _, e := range errors {
		all = distinct(append(all, e.Meanings()...))
	}
	return all
}

func distinct(all []Meaning) (kept []Meaning) {
	for _, m := range all {
		if !slices.ContainsFunc(kept, func(seen Meaning) bool { return seen.Term == m.Term }) {
			m.Checks = append([]string{}, m.Checks...)
			kept = append(kept, m)
		}
	}
	return kept
}

func findingsOf(check string, r *analyzer.Report) []analyzer.Finding {
	if r == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f analyzer.Finding) bool { return f.Check != check })
}

// checkName also takes a name as a report prints it: "error[no-listener]: ...".
func checkName(text string) string {
	for _, severity := range []string{"error[", "warning[", "note["} {
		if rest, ok := strings.CutPrefix(text, severity); ok {
			name, _, _ := strings.Cut(rest, "]")
			return name
		}
	}
	return strings.NewReplacer(" ", "-", "_", "-").Replace(text)
}

// Text renders a found answer as plain text of the given width.
func (a Answer) Text(width int) string {
	w := writer{width: width}
	switch {
	case a.Page != nil:
		w.WriteString(a.Page.Text(width))
		if a.Findings != nil {
			w.line("")
			w.line("In the capture")
			w.findings(a.Findings)
		}
	case a.Log != nil:
		w.log(a.Log, a.Meanings)
	default:
		w.meanings(a.Meanings, true)
	}
	return w.String()
}

func (w *writer) findings(all []analyzer.Finding) {
	if len(all) == 0 {
		w.wrap("  ", "  ", "This check found nothing.")
	}
	for _, f := range all {
		w.wrap("  ", "      ", headline(string(f.Severity), f.Check, f.Headline))
	}
}

func headline(severity, check, text string) string { return severity + "[" + check + "]: " + text }

func (w *writer) meanings(all []Meaning, withChecks bool) {
	for i, m := range all {
		if i > 0 {
			w.line("")
		}
		w.wrap("", "  ", m.Term)
		w.wrap("  ", "  ", m.Text)
		if withChecks && len(m.Checks) > 0 {
			w.line("")
			w.wrap("  ", "  ", "Checks that can lie behind it:")
			w.checks(m.Checks, longest(m.Checks))
		}
	}
}
