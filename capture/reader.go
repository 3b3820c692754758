package capture

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

var (
	// ErrEmpty means that the input has no bytes. A file header without
	// packets is not empty: it is a capture of nothing.
	ErrEmpty = errors.New("the file is empty")
	// ErrFormat means that the input is no capture that this package reads.
	ErrFormat = errors.New("not a pcap, pcapng or ERF capture")

	errDirectory = errors.New("is a folder, not a capture file")
)

// Reader reads the frames of one capture. Info and Close may be called from any
// goroutine at any time; Next and ReadBatch from one at a time.
type Reader struct {
	input  input
	file   *os.File // if the Reader opened it
	window window
	format format
	scan   scan
	err    error // what follows the last frame

	formatName, compression string

	// Next hands out current.Frames[next:].
	current Batch
	next    int
}

// Open opens a capture file. Its error is an *fs.PathError, which wraps
// fs.ErrNotExist, ErrEmpty or ErrFormat where one of them is the cause.
func Open(name string) (*Reader, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	r, err := readFile(file)
	if err != nil {
		_ = file.Close()
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, pathErr
		}
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	r.file = file
	return r, nil
}

func readFile(file *os.File) (*Reader, error) {
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, errDirectory
	}
	return NewReader(file)
}

// NewReader reads the start of src to learn its format. It buffers for itself,
// and on Linux enlarges src if that is a pipe.
func NewReader(src io.Reader) (*Reader, error) {
	widenPipe(src)
	r := &Reader{input: input{src: src}}
	stream, compression, err := decompress(&r.input)
	r.compression = compression
	r.window = window{src: stream, err: err, target: minRead}
	r.formatName, r.format, err = detect(&r.window)
	switch fault := r.streamFault(); {
	case err == nil:
		r.window.target = batchBytes
		return r, nil
	case r.input.failure != nil:
		return nil, r.input.failure
	case fault != "":
		return nil, unreadable(fault)
	}
	return nil, err
}

// unreadable is an ErrFormat that has a better message.
type unreadable string

func (u unreadable) Error() string { return string(u) }
func (u unreadable) Unwrap() error { return ErrFormat }

// Next returns the next frame, whose Data is valid until the next call of Next
// or ReadBatch. At the end it returns io.EOF; any other error is the source's.
func (r *Reader) Next() (Frame, error) {
	if r.next == len(r.current.Frames) {
		r.next = 0
		if err := r.read(&r.current); err != nil {
			return Frame{}, err
		}
	}
	r.next++
	return r.current.Frames[r.next-1], nil
}

// ReadBatch replaces the contents of b with the next frames, at most 1024.
// Once it has a whole frame it does not wait for more, so it suits live pipes.
// It returns frames or an error, never both; the errors are those of Next.
func (r *Reader) ReadBatch(b *Batch) error {
	if unread := r.current.Frames[r.next:]; len(unread) > 0 {
		r.next += len(unread)
		b.reset()
		b.Frames = append(b.Frames, unread...)
		b.adopt()
		return nil
	}
	return r.read(b)
}

func (r *Reader) read(b *Batch) error {
	if r.err != nil {
		b.Frames = b.Frames[:0]
		return r.err
	}
	b.reset()
	w := &r.window
	w.borrow(b.buf)
	r.scan.batch = b
	r.err = r.gather()
	if w.borrowed {
		w.release()
	} else {
		b.adopt()
	}
	if r.err != nil {
		return r.err
	}
	// Read no more next time than fills a batch, since the rest must be copied.
	span := w.offset - b.Frames[0].Offset + chainHeaderLen
	w.target = int(min(span*(batchFrames*15/16)/int64(len(b.Frames)), batchBytes))
	return nil
}

// gather reads and scans until the batch has frames. The window moves only
// while it has none.
func (r *Reader) gather() error {
	w, s := &r.window, &r.scan
	for need := 0; ; {
		all := w.peek(need)
		s.data, s.offset = all[:min(len(all), max(need, batchBytes))], w.offset
		s.final = len(all) < need
		st := r.format.scan(s)
		w.consume(st.at)
		need = st.need
		switch {
		case len(s.batch.Frames) > 0:
			return nil
		case st.corrupt != "":
			d := r.resync()
			d.Reason = st.corrupt
			s.ledger.note(d)
		case s.final && st.at == 0:
			if err := r.finish(); err != nil {
				return err
			}
			need = 0
		}
	}
}

// finish deals with an input that ends before the next record does. It returns
// nil if that record's length was wrong and good ones follow.
func (r *Reader) finish() error {
	if r.input.failure != nil {
		return r.input.failure
	}
	d := r.resync()
	switch d.Reason = r.streamFault(); {
	case d.Resumed:
		d.Reason = "a record's length runs past the end of the file"
		r.scan.ledger.note(d)
		return nil
	case d.Reason == "" && d.Skipped == 0:
		return io.EOF
	case d.Reason == "":
		d.Reason = "the file is cut short in the middle of a record"
	}
	r.scan.ledger.note(d)
	return io.EOF
}

// streamFault says why decompression ended early, if it did.
func (r *Reader) streamFault() string {
	if err := r.window.err; err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a cut stream.
		if r.compression == "" {
			return err.Error()
		}
		return describeFault(r.compression, err)
	}
	return ""
}

// Info describes the capture as far as it has been read, which may be a batch
// ahead of Next.
func (r *Reader) Info() Info {
	info := r.scan.ledger.info()
	info.Format, info.Compression = r.formatName, r.compression
	info.BytesRead = r.input.count.Load()
	return info
}

// Close closes the file that Open opened. It leaves the source of NewReader open.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
