// Package source says what every live source of frames offers, and holds the
// one that works on any system: a pipe.
package source

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// Wait is the longest that a Read waits for a frame. It bounds how late a
// request to stop is noticed.
const Wait = 50 * time.Millisecond

// Source delivers frames as they arrive. One goroutine owns it.
type Source interface {
	Info() Info
	// Read adds to a batch that is not full, and returns as soon as it has
	// something or Wait has passed. What it added is good even if it fails.
	// A source that has an end returns io.EOF there.
	Read(*Batch) error
	Close() error
}

// Info describes an open source.
type Info struct {
	// Name is the device and port, the interface, or "standard input".
	Name string
	// Method says in words how the frames are obtained.
	Method string
	// Link is 0 if only the frames can tell.
	Link capture.LinkType
	// Patient is set if the source loses nothing by not being read.
	Patient bool
	// Lag is how long, beyond Wait, a frame may be on its way to Read.
	Lag time.Duration
}

// A batch stays in the processor's cache on its way to the analyzer. The slack
// takes the frame that fills it.
const (
	batchFrames = 2048
	batchBytes  = 256 << 10
	batchSlack  = 16 << 10
)

// Batch is a run of frames, with their bytes and with what the source learned
// on the way. The zero value is ready for use.
type Batch struct {
	// Frames are not numbered yet.
	Frames []capture.Frame
	// SnapLength, unless 0, is how many bytes of a frame Add keeps.
	SnapLength int
	// Dropped counts frames that are known to be lost.
	Dropped uint64
	// Overruns counts the times that an unknown number may have been lost.
	Overruns uint64
	// Warnings are for the user, such as that the port went down.
	Warnings []string
	// Idle is set by a Read that waited in vain, and knows of no frame held back.
	Idle bool

	buf  []byte
	used int
}

// Full reports whether the batch should take no more frames.
func (b *Batch) Full() bool { return len(b.Frames) >= batchFrames || b.used >= batchBytes }

// Add appends a copy of data, which is the start of a packet of that length.
func (b *Batch) Add(at time.Time, link capture.LinkType, data []byte, length int) *capture.Frame {
	if b.SnapLength > 0 && len(data) > b.SnapLength {
		data = data[:b.SnapLength]
	}
	if b.buf == nil {
		b.buf = make([]byte, batchBytes+batchSlack)
	}
	var kept []byte
	if end := b.used + len(data); end <= len(b.buf) {
		kept = b.buf[b.used:end:end]
	} else {
		kept = make([]byte, len(data))
	}
	b.used += copy(kept, data)
	b.Frames = append(b.Frames, capture.Frame{Time: at, Data: kept, Length: length, Link: link})
	return &b.Frames[len(b.Frames)-1]
}

// Discard turns the frames into drops.
func (b *Batch) Discard() {
	b.Dropped += uint64(len(b.Frames))
	b.Frames, b.used = b.Frames[:0], 0
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	*b = Batch{Frames: b.Frames[:0], SnapLength: b.SnapLength, buf: b.buf}
}
