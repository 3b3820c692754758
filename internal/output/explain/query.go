package explain

import (
	"slices"
	"strings"
)

// maxQuery is how many bytes of a query are read; ample for any line of a log.
const maxQuery = 16 << 10

// Answer is what is known about a query. At most one of its fields is set.
type Answer struct {
	// Page is set if the query is the name of a check.
	Page *Page `json:"page,omitempty"`
	// Meanings has one entry for each error or code that the query mentions.
	Meanings []Meaning `json:"meanings,omitempty"`
	// Suggestions are names that an unknown query resembles, best first.
	Suggestions []string `json:"suggestions,omitempty"`
}

// Meaning explains one error or code.
type Meaning struct {
	Term string `json:"term"`
	Text string `json:"text"`
	// Checks can lie behind it. There are none if the fault never reaches the wire.
	Checks []string `json:"checks"`
}

// Found reports whether the query was understood.
func (a Answer) Found() bool { return a.Page != nil || len(a.Meanings) > 0 }

// Query explains the name of a check, a code such as "status 12", "REJ 8" or
// "NAK 0x62", or the errors in a whole line of a log.
func Query(text string) Answer {
	text = strings.ToLower(strings.TrimSpace(text[:min(len(text), maxQuery)]))
	if mentions(text, `^[0-9]+$`) {
		text = "status " + text
	}
	if page, ok := Lookup(checkName(text)); ok {
		return Answer{Page: &page}
	}
	var meanings []Meaning
	for _, m := range slices.Concat(events(text), statuses(text), rejects(text), naks(text), vendorErrors(text), phrases(text)) {
		if !slices.ContainsFunc(meanings, func(seen Meaning) bool { return seen.Term == m.Term }) {
			m.Checks = append([]string{}, m.Checks...)
			meanings = append(meanings, m)
		}
	}
	if len(meanings) > 0 {
		return Answer{Meanings: meanings}
	}
	return Answer{Suggestions: suggest(text)}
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
	if a.Page != nil {
		return a.Page.Text(width)
	}
	w := writer{width: width}
	for i, m := range a.Meanings {
		if i > 0 {
			w.line("")
		}
		w.wrap("", "  ", m.Term)
		w.wrap("  ", "  ", m.Text)
		if len(m.Checks) > 0 {
			w.line("")
			w.wrap("  ", "  ", "Checks that can lie behind it:")
			w.checks(m.Checks, longest(m.Checks))
		}
	}
	return w.String()
}
