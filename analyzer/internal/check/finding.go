package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Severity says how bad a finding is.
type Severity uint8

// The severities, mildest first.
const (
	Note Severity = iota + 1
	Warning
	Error
)

// Finding is one cause. analyzer.Finding documents the fields that it shares.
type Finding struct {
	Check    *Check
	Severity Severity
	Outcome  evidence.Outcome
	// Likely is set if the packets only point to the headline.
	Likely  bool
	Symptom Symptom
	Text
	Occurrences int
	Cost        time.Duration
	// Time is when the trouble began, and End when it was last seen, on the report's clock.
	Time, End int64
	// Connections are IDs, filled in by whoever numbers the connections.
	Connections []int
	Location    Location
}

// Location is where a finding took place. Its hosts are zero if it is about none.
type Location struct {
	From, To packet.Addr
	port     uint16 // the service's
}

// Text is the part of a finding that its check writes.
type Text struct {
	Headline    string
	Evidence    []Evidence
	Notes, Next []string
	Candidates  []Candidate
	Suspects    []Suspect
	// variant keeps apart findings of one check whose causes differ.
	variant string
	// count, unless 0, is how often it happened, where that is not the number of waits.
	count int
}

// Evidence is a frame that a finding rests on.
type Evidence struct {
	record.Event
	Packet, Label string
}

// Candidate is a cause that the capture can neither prove nor exclude. Check is "" if none would name it.
type Candidate struct{ Check, Cause, Why string }

// Suspect is a place to look at. Any of its fields may be unknown.
type Suspect struct {
	Address packet.Addr
	Name    string
	Port    int
}

func (t *Text) say(format string, args ...any) { t.Headline += fmt.Sprintf(format, args...) }

// cite adds a packet as evidence, unless it was not captured or is cited already.
func (t *Text) cite(e record.Event, format string, args ...any) {
	if !e.Seen() || slices.ContainsFunc(t.Evidence, func(cited Evidence) bool { return cited.Frame == e.Frame }) {
		return
	}
	name := e.Name
	switch {
	case e.BTH:
		name += ", PSN " + e.PSN().String()
	case e.Kind == record.EventRequest || e.Kind == record.EventResponse:
		name += fmt.Sprintf(", seq %d", e.Sequence)
	case e.Kind == record.EventAck:
		name += fmt.Sprintf(", up to %d", e.Sequence)
	}
	t.Evidence = append(t.Evidence, Evidence{e, name, fmt.Sprintf(format, args...)})
}

func (t *Text) citeFrame(at record.Moment, name, format string, args ...any) {
	t.cite(record.Event{Moment: at, Name: name}, format, args...)
}

func (t *Text) citeSample(s record.Sample, format string, args ...any) {
	t.cite(s.Event(0), format, args...)
}

func (t *Text) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (t *Text) next(format string, args ...any) {
	t.Next = append(t.Next, fmt.Sprintf(format, args...))
}

// maybe adds a candidate that no check would name.
func (t *Text) maybe(cause, format string, args ...any) {
	t.Candidates = append(t.Candidates, Candidate{Cause: cause, Why: fmt.Sprintf(format, args...)})
}

// suspect names hosts to look at, the likeliest first.
func (t *Text) suspect(hosts ...packet.Addr) {
	for _, host := range hosts {
		t.Suspects = append(t.Suspects, Suspect{Address: host})
	}
}
