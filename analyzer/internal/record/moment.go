// Package record holds the plain data that trackers write and all else reads:
// what one vantage point saw, and what it is known to have missed. A record names
// no cause, and never changes once a snapshot has it.
package record

import "time"

// Ref names a frame: the index of its capture, and its number there. 0 is no frame.
type Ref uint64

const frameBits = 44

// NewRef returns the reference to a frame of a capture.
func NewRef(capture int, frame uint64) Ref { return Ref(capture)<<frameBits | Ref(frame) }

// Capture returns the index of the frame's capture.
func (r Ref) Capture() int { return int(r >> frameBits) }

// Number returns the frame's number, as Wireshark counts.
func (r Ref) Number() uint64 { return uint64(r & (1<<frameBits - 1)) }

// Moment is a frame and its time in nanoseconds since 1970.
type Moment struct {
	Frame Ref
	Time  int64
}

// Seen reports whether the moment is set.
func (m Moment) Seen() bool { return m.Frame != 0 }

// Since returns the time from an earlier moment to m.
func (m Moment) Since(earlier Moment) time.Duration { return time.Duration(m.Time - earlier.Time) }

// KeepFirst sets m unless it is set already.
func (m *Moment) KeepFirst(at Moment) {
	if !m.Seen() {
		*m = at
	}
}

// Before orders by frame within a file, whose times may be equal, and by time between files.
func (m Moment) Before(other Moment) bool {
	if m.Frame.Capture() == other.Frame.Capture() {
		return m.Frame < other.Frame
	}
	return m.Time < other.Time
}

// Later returns the later of two moments of one vantage point.
func Later(a, b Moment) Moment {
	if a.Before(b) {
		return b
	}
	return a
}
