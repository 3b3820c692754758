package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/applog"
	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxListed bounds the connections and the findings that one error lists.
const maxListed = 64

// Log is what some logs say, and what the captures hold of it. docs/logs.md describes the fields.
type Log struct {
	Files   []applog.File `json:"files"`
	Order   applog.Order  `json:"order"`
	Errors  []LogError    `json:"errors"`
	Omitted int           `json:"omitted"`
	Notes   []string      `json:"notes"`
	Next    []string      `json:"next"`
}

// LogError is one error with its repetitions.
type LogError struct {
	Role    string `json:"role"`
	Term    string `json:"term"`
	Status  string `json:"status,omitempty"`
	Program string `json:"program,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Text    string `json:"text"`
	Time    string `json:"time,omitempty"`
	Count   int    `json:"count"`
	Host    string `json:"host,omitempty"`
	Rank    *int   `json:"rank,omitempty"`
	Device  string `json:"device,omitempty"`
	Local   End    `json:"local,omitzero"`
	Remote  End    `json:"remote,omitzero"`
	Peer    End    `json:"peer,omitzero"`
	GUID    string `json:"guid,omitempty"`
	Route   string `json:"route,omitempty"`
	// Capture is nil if there was none.
	Capture *Held `json:"capture,omitempty"`

	meanings []Meaning
}

// End is as much of an endpoint as a log tells.
type End struct {
	Address string `json:"address,omitempty"`
	Name    string `json:"name,omitempty"`
	QP      uint32 `json:"qp,omitempty"`
	Port    uint16 `json:"port,omitempty"`
}

// Held is what the captures hold of an error.
type Held struct {
	Summary     string    `json:"summary"`
	By          []string  `json:"by"`
	Connections []int     `json:"connections"`
	Findings    []Finding `json:"findings"`
	// Outside is nil if the line has no time of day.
	Outside *time.Duration `json:"outside_ns,omitempty"`

	explained bool // a finding can lie behind the error
}

// Finding names a finding of the report.
type Finding struct {
	Check    string            `json:"check"`
	Severity analyzer.Severity `json:"severity"`
	Headline string            `json:"headline"`
}

// Logs explains the errors in some logs. The report may be nil.
func Logs(l *applog.Log, r *analyzer.Report) Answer {
	errors, _ := l.Errors()
	return Answer{Meanings: meaningsOf(errors), Log: explainLog(l, r)}
}

func explainLog(l *applog.Log, r *analyzer.Report) *Log {
	errors, order := l.Errors()
	if r != nil {
		for _, h := range r.Hosts {
			l.Names.Add(h.Address, h.Name)
		}
	}
	out := &Log{Files: append([]applog.File{}, l.Files...), Order: order, Errors: []LogError{}, Omitted: l.Omitted}
	for _, e := range errors {
		out.Errors = append(out.Errors, describe(e, &l.Names))
	}
	if r != nil {
		matcher := applog.NewMatcher(r, &l.Names)
		for i, e := range errors {
			out.Errors[i].Capture = held(e, matcher.Match(e), &l.Names)
		}
	}
	out.Notes, out.Next = notes(out, r), nextSteps(out, r)
	return out
}

func describe(e *applog.Error, known *names.Table) LogError {
	end := func(p analyzer.Endpoint) End { return End{p.Address, known.Name(p.Address), p.QP, p.Port} }
	d := LogError{
		Role: e.Role.String(), Status: e.Status.Name(), Program: e.Program, File: e.File, Line: e.Line, Text: e.Text,
		Time: e.Time.String(), Count: e.Count, Host: e.Host, Device: e.Device, Local: end(e.Local), Remote: end(e.Remote),
		Peer: End{Name: e.Peer}, GUID: e.GUID, Route: e.Route, meanings: e.Meanings(),
	}
	d.Term = d.meanings[0].Term
	if e.Rank >= 0 {
		d.Rank = &e.Rank
	}
	if strings.Contains(e.Peer, ":") || strings.Trim(e.Peer, "0123456789.") == "" {
		d.Peer = End{Address: e.Peer, Name: known.Name(e.Peer)}
	}
	if d.Remote.Address != "" {
		d.Remote.Name = cmp.Or(d.Remote.Name, d.Peer.Name)
	}
	d.Remote.Name = cmp.Or(d.Remote.Name, known.Name(e.GUID))
	return d
}

func held(e *applog.Error, m applog.Match, known *names.Table) *Held {
	h := &Held{By: m.By.Words(), Connections: []int{}, Findings: []Finding{}, explained: m.By&applog.ByStatus != 0}
	for _, c := range m.Connections[:min(len(m.Connections), maxListed)] {
		h.Connections = append(h.Connections, c.ID)
	}
	for _, f := range m.Findings[:min(len(m.Findings), maxListed)] {
		h.Findings = append(h.Findings, Finding{f.Check, f.Severity, f.Headline})
	}
	if m.Timed {
		h.Outside = &m.Outside
	}
	h.Summary = whatIsHeld(e, m, known) + whenItIs(m.Timing)
	return h
}

func whatIsHeld(e *applog.Error, m applog.Match, known *names.Table) string {
	by := "by " + words.List(m.By.Words())
	if len(m.By.Words()) == 1 && m.By < applog.ByPeer {
		by += " alone"
	}
	switch {
	case m.By == 0 && e.Local != e.Remote && e.Program != "OpenSM":
		return "does not hold this connection"
	case m.By == 0:
		return "holds no failure that fits"
	case len(m.Connections) == 0:
		return "a finding fits, " + by
	}
	text := fmt.Sprintf("%s fit, %s", connections(m.Connections), by)
	if c := m.Connections[0]; len(m.Connections) == 1 {
		text = fmt.Sprintf("connection %d, %s: %s → %s, %s", c.ID, by, named(c.Client, known), named(c.Server, known), c.Verdict)
	}
	switch {
	case m.By&applog.ByStatus == 0:
		text += "; nothing in the capture explains this error"
	case m.By < applog.ByPeer && m.By&(applog.ByQP|applog.ByHost) == 0 && e.Peer+e.Local.Address+e.Remote.Address != "":
		text += "; the line's peer is not seen in the capture, so this may be another connection"
	}
	return text
}

func named(e analyzer.Endpoint, known *names.Table) string {
	e.Name = cmp.Or(e.Name, known.Name(e.Address))
	return e.String()
}

func connections(all []*analyzer.Connection) string {
	const shown = 5
	var ids []string
	for _, c := range all[:min(len(all), shown)] {
		ids = append(ids, fmt.Sprint(c.ID))
	}
	if len(all) > shown {
		ids = append(ids, words.Number(len(all)-shown)+" more")
	}
	return "connections " + words.List(ids)
}

func whenItIs(t applog.Timing) (text string) {
	switch {
	case t.Outside > 0:
		text = "; the capture ends " + words.Duration(t.Outside) + " before this line"
	case t.Outside < 0:
		text = "; the capture starts " + words.Duration(-t.Outside) + " after this line"
	case t.Zone != nil:
		text = "; the capture covers this line's time"
	}
	if t.Zone != nil {
		text += ", if the log is in UTC" + time.Time{}.In(t.Zone).Format("-07:00")
	}
	return text
}

func (l *Log) inRole(role applog.Role) []LogError {
	return slices.DeleteFunc(slices.Clone(l.Errors), func(e LogError) bool { return e.Role != role.String() })
}

func notes(l *Log, r *analyzer.Report) []string {
	notes := []string{}
	causes := l.inRole(applog.Cause)
	if len(causes) > 1 {
		switch l.Order {
		case applog.InLines:
			notes = append(notes, "not every error has a time, so they are in the order of their lines; a launcher can print hosts out of turn")
		case applog.InLocalTime:
			notes = append(notes, "some times have no zone, and are taken to be in this machine's")
		case applog.Unordered:
			notes = append(notes, "not every error has a time, so the logs cannot tell which came first")
		}
	}
	if host, n := commonHost(causes); n > 0 {
		notes = append(notes, fmt.Sprintf("%s is at one end of %d of the %d errors that name both ends, so look there first", host, n, len(slices.DeleteFunc(causes, lacksAnEnd))))
	}
	if l.Omitted > 0 {
		notes = append(notes, fmt.Sprintf("%s left out, beyond %s different errors", words.Count(l.Omitted, "line"), words.Number(applog.MaxErrors)))
	}
	if r != nil && r.Partial {
		notes = append(notes, "the captures were not read to their end")
	}
	return notes
}

// here and there name the two ends of an error, or return "".
func (e LogError) here() string { return cmp.Or(e.Host, e.Local.Name, e.Local.Address) }

func (e LogError) there() string {
	return cmp.Or(e.Remote.Name, e.Peer.Name, e.Remote.Address, e.Peer.Address)
}

func (e LogError) isExplained() bool { return e.Capture != nil && e.Capture.explained }

func lacksAnEnd(e LogError) bool { return e.here() == "" || e.there() == "" }

// commonHost returns the one host that most errors involve, if it failed with several others.
func commonHost(causes []LogError) (host string, errors int) {
	counts, partners, total := map[string]int{}, map[string]map[string]bool{}, 0
	for _, e := range causes {
		if lacksAnEnd(e) || e.here() == e.there() {
			continue
		}
		total++
		for _, pair := range [][2]string{{e.here(), e.there()}, {e.there(), e.here()}} {
			if counts[pair[0]]++; partners[pair[0]] == nil {
				partners[pair[0]] = map[string]bool{}
			}
			partners[pair[0]][pair[1]] = true
		}
	}
	for name, n := range counts {
		if 3*n > 2*total && len(partners[name]) > 1 {
			if host != "" {
				return "", 0
			}
			host, errors = name, n
		}
	}
	return host, errors
}

func nextSteps(l *Log, r *analyzer.Report) []string {
	steps := []string{}
	if len(l.Errors) == 0 && len(l.Files) == 1 && l.Files[0].Lines == 1 {
		return append(steps, "give a code or a part of a line as the argument, as in `explain status 12`")
	}
	if len(l.Errors) == 0 || l.Errors[0].Role == applog.Notice.String() {
		return steps
	}
	first := l.Errors[0]
	if i := slices.IndexFunc(l.inRole(applog.Cause), LogError.isExplained); i > 0 {
		first = l.Errors[i]
	}
	switch h := first.Capture; {
	case h != nil && h.explained && len(h.Connections) == 1:
		return append(steps, fmt.Sprintf("`report --conn %[1]d FILE` has the evidence and the fix, and `show %[1]d FILE` the packets", h.Connections[0]))
	case h != nil && h.explained:
		return append(steps, "`report FILE` has the evidence and the fix")
	}
	steps = append(steps, stepsWithoutCapture(first)...)
	if r != nil && slices.ContainsFunc(r.Findings, func(f analyzer.Finding) bool { return f.Severity == analyzer.SeverityError }) {
		steps = append(steps, "the capture holds other failures, which `report FILE` lists")
	}
	return steps
}

// stepsWithoutCapture says what to do about an error that no finding explains.
func stepsWithoutCapture(first LogError) (steps []string) {
	switch {
	case first.Role == applog.Echo.String():
		steps = append(steps, "find the error behind this one: give the logs of the other ranks or hosts too, and their dmesg; NCCL prints its errors only with NCCL_DEBUG=WARN")
		if first.Status == "" { // a flush alone may be no failure
			steps = append(steps, whereToCapture(first))
		}
	case len(first.meanings[0].Checks) > 0 || first.Program == "OpenSM":
		steps = append(steps, whereToCapture(first))
	}
	return steps
}

func whereToCapture(e LogError) string {
	const when = " from before the error until after it, and give the files to `explain` with this log"
	if e.Program == "OpenSM" {
		return "capture on the subnet manager's port" + when
	}
	text := "capture on " + cmp.Or(e.here(), "the host that logged this")
	if e.Device != "" && !strings.HasPrefix(e.Device, "nvme") {
		text += " (" + e.Device + ")"
	}
	text += " and on " + cmp.Or(e.there(), "its peer") + when
	if e.Remote.Address != "" {
		text += fmt.Sprintf("; `--host '%s'` selects the peer", e.Remote.Address)
	}
	return text
}
