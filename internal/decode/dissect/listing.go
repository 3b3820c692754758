package dissect

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Style is how a Listing writes a frame.
type Style uint8

// The styles.
const (
	Lines  Style = iota // a summary line, and one below it for each sample of an sFlow datagram
	Fields              // a line for every field, and then an empty one
	JSON                // one object on one line
)

// sampleIndent sets a sample in from the text of its datagram's line.
const sampleIndent = 22

// Listing writes the selected frames of one capture, given in its order.
type Listing struct {
	Style  Style
	Filter Filter
	// File, if set, names the capture among several: above its text, or in each JSON object.
	File string
	// Window, if set, is given the time of the first frame and returns the times
	// between which frames are written. A zero time is no limit.
	Window func(start time.Time) (since, until time.Time)

	// Read and Written count frames.
	Read, Written uint64

	dissector           Dissector
	start, since, until time.Time
}

// Skip takes in a frame that is not to be written, for what it tells of the later ones.
func (l *Listing) Skip(f *capture.Frame) {
	if l.Read++; l.Read == 1 {
		l.start = f.Time
		if l.Window != nil {
			l.since, l.until = l.Window(f.Time)
		}
	}
	l.dissector.Read(f)
}

// Append appends the frame to b if it is selected.
func (l *Listing) Append(b []byte, f *capture.Frame) []byte {
	l.Skip(f)
	d := &l.dissector
	if f.Time.Before(l.since) || !l.until.IsZero() && f.Time.After(l.until) || !d.Matches(&l.Filter) {
		return b
	}
	if l.Written == 0 && l.File != "" && l.Style != JSON {
		b = fmt.Appendf(b, "==> %s <==\n", words.Safe(l.File))
	}
	l.Written++
	switch l.Style {
	case Fields:
		return append(d.Tree().AppendText(b), '\n')
	case JSON:
		t := d.Tree()
		if l.File != "" {
			t.Layers = slices.Insert(t.Layers, 0, note("File", text(l.File)))
		}
		return t.AppendJSON(b)
	}
	b = d.Summary().AppendLine(b, l.start)
	whole := d.packet.Kind == packet.KindSFlow && d.matches(&l.Filter)
	for s, inner := range d.samples() {
		if whole || inner.matches(&l.Filter) {
			b = fmt.Appendf(b, "%*s%s\n", sampleIndent, "", sampleLine(s, inner))
		}
	}
	return b
}
