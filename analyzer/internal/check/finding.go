package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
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
	Check    Name
	Severity Severity
	// Likely is set if the packets only point to the headline.
	Likely bool
	// Stalled marks an error that was still going on when the capture ended.
	Stalled     bool
	Headline    string
	Symptom     string
	Evidence    []Evidence
	Notes, Next []string
	Candidates  []Candidate
	Occurrences int
	Cost        time.Duration
	// Time is when the trouble began.
	Time int64
	// Connections are IDs, filled in by whoever numbers the connections.
	Connections []int

	// variant keeps apart findings of one check whose causes differ.
	variant string
	scene   scene
}

// scene is where a finding took place, from which grouping tells what several have in common.
type scene struct {
	from, to packet.Addr
	port     uint16 // the service's
	dscp     uint8
	hasDSCP  bool
}

// Hosts returns the two that the finding is between. They are zero if it is about none.
func (f *Finding) Hosts() [2]packet.Addr { return [2]packet.Addr{f.scene.from, f.scene.to} }

// Evidence is a frame that a finding rests on.
type Evidence struct {
	record.Moment
	Packet, Label string
}

// Candidate is a cause that the capture can neither prove nor exclude.
type Candidate struct {
	Check      Name
	Cause, Why string
}

func newFinding(check Name, severity Severity, format string, args ...any) *Finding {
	return &Finding{Check: check, Severity: severity, Headline: fmt.Sprintf(format, args...), Occurrences: 1}
}

// citeFrame adds a frame as evidence, unless it was not captured or is cited already.
func (f *Finding) citeFrame(at record.Moment, what, format string, args ...any) *Finding {
	if at.Seen() && !slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Frame == at.Frame }) {
		f.Evidence = append(f.Evidence, Evidence{at, what, fmt.Sprintf(format, args...)})
		if f.Time == 0 {
			f.Time = at.Time
		}
	}
	return f
}

func (f *Finding) cite(s track.Sample, format string, args ...any) *Finding {
	return f.citeFrame(s.Moment, s.Name()+", PSN "+s.PSN.String(), format, args...)
}

func (f *Finding) note(format string, args ...any) *Finding {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
	return f
}

func (f *Finding) next(format string, args ...any) *Finding {
	f.Next = append(f.Next, fmt.Sprintf(format, args...))
	return f
}

func (f *Finding) suspect(check Name, cause, format string, args ...any) {
	f.Candidates = append(f.Candidates, Candidate{check, cause, fmt.Sprintf(format, args...)})
}

func (f *Finding) likely() *Finding {
	f.Likely = true
	return f
}

// lasted writes a length of time.
func lasted(d time.Duration) string { return words.Duration(d) }

// times writes "once", "twice" or "3 times".
func times[N words.Integer](n N) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return words.Number(n) + " times"
}
