package capture

import "io"

const (
	// minRead keeps a search that looks far ahead from reading byte by byte.
	minRead = 4 << 10
	// maxCarry is the most that is moved into a batch ahead of its first read.
	maxCarry = batchBytes / 4
	// maxEmptyReads is how often a source may return neither data nor an error.
	maxEmptyReads = 100
)

// window is the stretch of the input that was read and is not yet consumed.
//
// It normally lies in the buffer of the batch being filled, so that frames are
// never copied. Between batches, and whenever a large record or a search needs
// more room, it lies in a buffer of its own.
type window struct {
	src io.Reader
	err error // what ended src

	buf      []byte
	pos, end int
	offset   int64 // of buf[pos] in the input
	own      []byte
	borrowed bool
	// target is how many bytes to have at hand after a read.
	target int
}

func (w *window) bytes() []byte { return w.buf[w.pos:w.end] }

func (w *window) consume(n int) {
	w.pos += n
	w.offset += int64(n)
}

// peek returns at least n bytes, or all that are left of the input. It may move
// the window, which spoils every slice of it.
func (w *window) peek(n int) []byte {
	if w.end-w.pos < n && w.err == nil {
		w.fill(n)
	}
	return w.bytes()
}

func (w *window) fill(n int) {
	// The slack keeps a search, which advances by a byte, from moving every time.
	switch size := n + n/4; {
	case w.pos+max(n, w.target/2) <= len(w.buf):
	case size <= len(w.buf):
		w.moveTo(w.buf)
	default:
		w.moveToOwn(size)
	}
	limit := min(len(w.buf), w.pos+max(n+minRead, w.target))
	for empty := 0; w.end-w.pos < n && w.err == nil; {
		var got int
		got, w.err = w.src.Read(w.buf[w.end:limit])
		w.end += got
		if got > 0 {
			empty = 0
		} else if empty++; empty == maxEmptyReads && w.err == nil {
			w.err = io.ErrNoProgress
		}
	}
}

func (w *window) moveTo(buf []byte) {
	w.buf, w.pos, w.end = buf, 0, copy(buf, w.bytes())
}

func (w *window) moveToOwn(size int) {
	if len(w.own) < size {
		w.own = make([]byte, max(size, w.target))
	}
	w.moveTo(w.own)
	w.borrowed = false
}

// borrow moves the window into buf, unless that means a long copy.
func (w *window) borrow(buf []byte) {
	if w.end-w.pos <= maxCarry {
		w.moveTo(buf)
		w.borrowed = true
	}
}

// release leaves the borrowed buffer to its owner.
func (w *window) release() { w.moveToOwn(w.end - w.pos) }
