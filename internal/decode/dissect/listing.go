package dissect

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// Style is how a Listing writes a frame.
type Style uint8

// The styles.
const (
	Lines  Style = iota // a summary line
	Fields              // a line for every field, and then an empty one
	JSON                // one object on one line
)

// Listing writes the selected frames of one capture, given in its order.
type Listing struct {
	Style  Style
	Filter Filter
	// Window, if set, is given the time of the first frame and returns the times
	// between which frames are written. A zero time is no limit.
	Window func(start time.Time) (since, until time.Time)

	// Read and Written count frames.
	Read, Written uint64

	dissector           Dissector
	start, since, until time.Time
}

// Append appends the frame to b if it is selected.
func (l *Listing) Append(b []byte, f *capture.Frame) []byte {
	if l.Read++; l.Read == 1 {
		l.start = f.Time
		if l.Window != nil {
			l.since, l.until = l.Window(f.Time)
		}
	}
	d := &l.dissector
	d.Read(f)
	if f.Time.Before(l.since) || !l.until.IsZero() && f.Time.After(l.until) || !d.Matches(&l.Filter) {
		return b
	}
	l.Written++
	switch l.Style {
	case Fields:
		return append(d.Tree().AppendText(b), '\n')
	case JSON:
		return d.Tree().AppendJSON(b)
	}
	return d.Summary().AppendLine(b, l.start)
}
