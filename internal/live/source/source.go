// Package source says what every live source of frames offers, and holds those
// that work on any system: a pipe, and the merger of several others.
package source

import (
	"iter"
	"slices"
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
	// Clock is how the adapter's clock has behaved so far. It is zero if the system's stamps the frames.
	Clock Clock
	// Members are the sources that were merged into this one, if any.
	Members []Info
}

// Interfaces returns the members, or else the source itself.
func (i Info) Interfaces() []Info {
	if len(i.Members) > 0 {
		return i.Members
	}
	return []Info{i}
}

// Clock compares an adapter's clock with the system's.
type Clock struct {
	// Method says in words how its stamps are read and anchored.
	Method string `json:"method"`
	// Gain is how much it ran ahead in the course of Span, jumps left out.
	Gain time.Duration `json:"gain_ns"`
	Span time.Duration `json:"span_ns"`
	// Jumps counts the times that it was too far off to be steered back.
	Jumps uint64 `json:"jumps"`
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
	// Drops are the frames that are known to be lost, in order.
	Drops []Drop
	// Overruns counts the times that an unknown number may have been lost.
	Overruns uint64
	// Warnings are for the user, such as that the port went down.
	Warnings []string
	// Idle is set by a Read that waited in vain, and knows of no frame held back.
	Idle bool

	buf  []byte
	used int
}

// Drop is a run of lost frames.
type Drop struct {
	// After is how many of the batch's frames came before it.
	After     int
	Interface int
	Count     uint64
}

// Drop notes that frames were lost after the latest that was added.
func (b *Batch) Drop(iface int, count uint64) {
	if count == 0 {
		return
	}
	for i := len(b.Drops) - 1; i >= 0 && b.Drops[i].After == len(b.Frames); i-- {
		if b.Drops[i].Interface == iface {
			b.Drops[i].Count += count
			return
		}
	}
	b.Drops = append(b.Drops, Drop{After: len(b.Frames), Interface: iface, Count: count})
}

// Dropped counts the frames of all drops.
func (b *Batch) Dropped() (count uint64) {
	for _, d := range b.Drops {
		count += d.Count
	}
	return count
}

// Runs yields the frames up to each drop with that drop, and then the rest with an empty one.
func (b *Batch) Runs() iter.Seq2[[]capture.Frame, Drop] {
	return func(yield func([]capture.Frame, Drop) bool) {
		from := 0
		for _, d := range b.Drops {
			if !yield(b.Frames[from:d.After], d) {
				return
			}
			from = d.After
		}
		yield(b.Frames[from:], Drop{})
	}
}

// Cut keeps the first n frames, and the drops among them.
func (b *Batch) Cut(n int) {
	b.Frames = b.Frames[:n]
	b.Drops = slices.DeleteFunc(b.Drops, func(d Drop) bool { return d.After > n })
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
	frames, drops := b.Frames, b.Drops
	b.Frames, b.Drops, b.used = b.Frames[:0], nil, 0
	for _, d := range drops {
		b.Drop(d.Interface, d.Count)
	}
	for i := range frames {
		b.Drop(frames[i].Interface, 1)
	}
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	*b = Batch{Frames: b.Frames[:0], SnapLength: b.SnapLength, buf: b.buf}
}
