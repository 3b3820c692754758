package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/applog"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The text shows this many errors in full, and of each this many findings. JSON has them all.
const (
	shownErrors   = 5
	shownFindings = 3
)

func (w *writer) log(l *Log, meanings []Meaning) {
	if len(l.Files) == 0 && len(l.Errors) == 1 {
		w.pasted(l.Errors[0], meanings)
	} else {
		w.errors(l)
	}
	if len(l.Notes)+len(l.Next) > 0 {
		w.line("")
	}
	for _, note := range l.Notes {
		w.wrap("", "    ", "note: "+note)
	}
	for _, step := range l.Next {
		w.wrap("", "    ", "next: "+step)
	}
}

// pasted explains a single line.
func (w *writer) pasted(e LogError, meanings []Meaning) {
	w.meanings(meanings, !e.isExplained())
	w.line("")
	w.line("This error")
	w.details(e)
}

func (w *writer) errors(l *Log) {
	w.wrap("", "    ", verdict(l))
	if len(l.Files) > 0 {
		w.wrap("", "    ", overview(l))
	}
	if len(l.Errors) == 0 {
		return
	}
	w.line("")
	shown, rest := choose(l.Errors, shownErrors)
	for _, e := range shown {
		w.wrap("", "    ", e.Role+": "+e.Term)
		w.details(e)
		w.line("")
	}
	for _, kind := range tally(rest) {
		w.wrap("", "    ", kind.String())
	}
	if len(rest) > 0 {
		w.line("")
	}
	first := l.Errors[0]
	w.meanings(first.meanings[:1], !first.isExplained())
	for _, m := range first.meanings[1:] {
		w.line("")
		w.meanings([]Meaning{m}, false)
	}
}

// choose picks the errors to show in full: the first, then those that a finding
// explains, since a long log may begin with troubles of another day.
func choose(errors []LogError, most int) (shown, rest []LogError) {
	spare := most - 1 - len(slices.DeleteFunc(slices.Clone(errors[min(1, len(errors)):]), func(e LogError) bool {
		return e.Role != applog.Cause.String() || !e.isExplained()
	}))
	for i, e := range errors {
		switch {
		case i > 0 && (e.Role != applog.Cause.String() || len(shown) == most || !e.isExplained() && spare <= 0):
			rest = append(rest, e)
			continue
		case i > 0 && !e.isExplained():
			spare--
		}
		shown = append(shown, e)
	}
	return shown, rest
}

func verdict(l *Log) string {
	if len(l.Files) > 0 && !slices.ContainsFunc(l.Files, func(f applog.File) bool { return f.Lines > 0 }) {
		return "EMPTY: there is no line to read"
	}
	if len(l.Errors) == 0 || l.Errors[0].Role == applog.Notice.String() {
		return "NO RDMA ERROR: no line is one of the errors that are known here"
	}
	first := l.Errors[0]
	text := first.Term
	if who := first.who(); who != "" {
		text += " on " + who
	}
	switch {
	case first.Role == applog.Echo.String():
		return "ONLY ECHOES: " + text + ", and not the error behind it"
	case l.Order == applog.Unordered:
		return "ERRORS, IN NO KNOWN ORDER: " + text + ", and others"
	}
	return "FIRST ERROR: " + text
}

func overview(l *Log) string {
	source, lines := l.Files[0].Name, 0
	if len(l.Files) > 1 {
		source = words.Count(len(l.Files), "log")
	}
	for _, f := range l.Files {
		lines += f.Lines
	}
	parts := []string{words.Count(lines, "line")}
	if n := countOf(l.inRole(applog.Cause)); n > 0 {
		parts = append(parts, words.Count(n, "error"))
	}
	if n := countOf(l.inRole(applog.Echo)); n == 1 {
		parts = append(parts, "1 echo")
	} else if n > 1 {
		parts = append(parts, words.Number(n)+" echoes")
	}
	return source + ": " + strings.Join(parts, ", ")
}

func countOf(errors []LogError) (n int) {
	for _, e := range errors {
		n += e.Count
	}
	return n
}

func (w *writer) details(e LogError) {
	detail := func(label, text string) {
		if text != "" {
			w.wrap("  ", "      ", label+text)
		}
	}
	if e.File != "" {
		detail(e.place()+": ", e.Text)
	}
	when := e.Time
	if e.Count > 1 {
		when = join("; ", when, words.Count(e.Count, "time")+" in all")
	}
	detail("when: ", when)
	detail("from: ", join(", ", e.who(), e.Device, End{Address: e.Local.Address, QP: e.Local.QP}.String()))
	detail("to: ", join(", ", e.Remote.String(), prefixed("GUID ", e.GUID), prefixed("directed route ", e.Route)))
	switch {
	case e.Remote.Address != "":
	case e.Peer.Address != "":
		detail("peer: ", e.Peer.String()+", by the program's own socket; RDMA may use another address")
	default:
		detail("peer: ", e.Peer.Name)
	}
	if e.Capture == nil {
		return
	}
	detail("capture: ", e.Capture.Summary)
	for _, f := range e.Capture.Findings[:min(len(e.Capture.Findings), shownFindings)] {
		detail("", headline(string(f.Severity), f.Check, f.Headline))
	}
}

// tally gives a line to each kind of error.
func tally(errors []LogError) (kinds []view.Remark) {
	for errors = slices.Clone(errors); len(errors) > 0; {
		first, lines, sources, findings := errors[0], 0, map[string]bool{}, []string{}
		errors = slices.DeleteFunc(errors, func(e LogError) bool {
			if e.Term != first.Term {
				return false
			}
			lines, sources[e.who()] = lines+e.Count, true
			if h := e.Capture; e.isExplained() && e.Role == applog.Cause.String() && !slices.Contains(findings, h.Findings[0].Check) {
				findings = append(findings, h.Findings[0].Check)
			}
			return true
		})
		text := words.Count(lines, "line")
		if len(sources) > 1 {
			text += fmt.Sprintf(" from %s ranks or hosts", words.Number(len(sources)))
		}
		text = join("; ", text+prefixed(", first at ", first.place())+prefixed(" on ", first.who()), prefixed("fits ", words.List(findings)))
		label := first.Role
		if first.Role == applog.Cause.String() {
			label = "more"
		}
		kinds = append(kinds, view.Remark{Label: label, Text: first.Term + ": " + text})
	}
	return kinds
}

func (e LogError) place() string {
	if e.Line == 0 {
		return ""
	}
	return fmt.Sprint(cmp.Or(e.File, "line"), ":", e.Line)
}

// who is the host and the rank that logged the error.
func (e LogError) who() string {
	if e.Rank == nil {
		return e.Host
	}
	return join(", ", e.Host, fmt.Sprint("rank ", *e.Rank))
}

func (e End) String() string {
	text := join(" ", e.Address, e.Name)
	if e.Address != "" && e.Name != "" {
		text = e.Address + " (" + e.Name + ")"
	}
	if e.Port != 0 {
		text += fmt.Sprint(" port ", e.Port)
	}
	if e.QP != 0 {
		text = join(" ", text, fmt.Sprintf("QP %#x", e.QP))
	}
	return text
}

// join leaves out what is empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
