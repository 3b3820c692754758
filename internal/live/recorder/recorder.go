// Package recorder saves a live capture as pcapng, in one file or in a ring of
// files. It writes under the final names from the start, so that a capture that
// is killed keeps all but its last moment.
package recorder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
)

// ErrHeld means that the ring could go on only by deleting what it was told to keep.
var ErrHeld = errors.New("the ring is full")

// Options say where frames go.
type Options struct {
	Name string
	// Stream, if set, is written instead of a file.
	Stream io.Writer
	// RingBytes, unless 0, is shared among RingFiles files, of which the oldest
	// is deleted to make room. Each may run over by one frame.
	RingBytes int64
	RingFiles int
	// Application and Interfaces are recorded in each file. If there are several
	// interfaces, a frame's Interface is the index of one.
	Application string
	Interfaces  []Interface
	// Host is recorded too, if it has a name.
	Host pcapng.Host
}

// Interface is where frames come from.
type Interface struct {
	Name string
	// Link is 0 if only the first frame can tell.
	Link capture.LinkType
}

// File is a file that still exists, with the run's numbers of its frames.
type File struct {
	Name   string `json:"name"`
	First  uint64 `json:"first_frame"`
	Frames uint64 `json:"frames"`
}

// Recorder writes frames that are numbered from 1 without gaps.
type Recorder struct {
	opts   Options
	files  []File
	serial int
	keep   uint64

	file   *os.File
	sink   *sink
	writer *pcapng.Writer
	// tallies count from the start of each file, so that the files add up.
	tallies []tally
	latest  time.Time
}

// tally is the statistics of an interface.
type tally struct {
	index           int
	link            capture.LinkType
	frames, dropped uint64
}

// Create starts the first file.
func Create(opts Options) (*Recorder, error) {
	r := &Recorder{opts: opts, tallies: make([]tally, max(len(opts.Interfaces), 1))}
	for i, iface := range opts.Interfaces {
		r.tallies[i] = tally{index: i, link: iface.Link}
	}
	if err := r.start(1); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Recorder) current() *File { return &r.files[len(r.files)-1] }

// tallyOf takes all the interfaces within one source, such as a pipe, as one.
func (r *Recorder) tallyOf(iface int) *tally { return &r.tallies[min(iface, len(r.tallies)-1)] }

// failed takes back the frames that never reached the file, and cuts off a part of one.
func (r *Recorder) failed(err error) error {
	r.current().Frames -= uint64(len(r.sink.pending))
	r.sink.pending = nil
	if r.file != nil && r.sink.whole < r.sink.written {
		_ = r.file.Truncate(r.sink.whole) // Only a regular file can be cut.
	}
	return &outfile.Error{Name: r.current().Name, Err: err}
}

func (r *Recorder) fileOptions() pcapng.Options {
	options := pcapng.Options{Application: r.opts.Application, Host: r.opts.Host}
	for _, iface := range r.opts.Interfaces {
		options.InterfaceNames = append(options.InterfaceNames, iface.Name)
	}
	return options
}

func (r *Recorder) start(first uint64) (err error) {
	name, flags := r.opts.Name, os.O_TRUNC
	if r.IsRing() {
		// The time in the name keeps a restart from overwriting the last run's evidence.
		r.serial++
		ext := filepath.Ext(name)
		name = fmt.Sprintf("%s_%s_%05d%s", strings.TrimSuffix(name, ext), time.Now().UTC().Format("20060102T150405Z"), r.serial, ext)
		flags |= os.O_EXCL
	}
	out := r.opts.Stream
	if out == nil {
		if r.file, err = outfile.OpenPrivate(name, flags); err != nil {
			return &outfile.Error{Name: name, Err: err}
		}
		out = r.file
	}
	r.files = append(r.files, File{Name: name, First: first})
	r.sink = &sink{out: out}
	r.writer = pcapng.NewWriter(r.sink, r.fileOptions())
	for i := range r.tallies {
		t := &r.tallies[i]
		if t.frames, t.dropped = 0, 0; t.link != 0 {
			_ = r.writer.AddInterface(t.index, t.link) // Flush reports it.
		}
	}
	if err := r.Flush(); err != nil {
		_ = r.Close()
		return err
	}
	return nil
}

// IsRing reports whether there may be several files.
func (r *Recorder) IsRing() bool { return r.opts.RingBytes > 0 }

// Due reports whether the next frame starts a new file.
func (r *Recorder) Due() bool {
	return r.IsRing() && r.current().Frames > 0 && r.writer.Written() >= r.opts.RingBytes/int64(r.opts.RingFiles)
}

// Write saves a frame.
func (r *Recorder) Write(f *capture.Frame) error {
	if r.Due() {
		if err := r.rotate(f.Number); err != nil {
			return err
		}
	}
	t := r.tallyOf(f.Interface)
	if t.link == 0 {
		if t.index, t.link = f.Interface, f.Link; t.dropped > 0 {
			r.state(t)
		}
	}
	r.latest = f.Time
	if err := r.writer.WriteFrame(*f); err != nil {
		return r.failed(err)
	}
	r.sink.expect(r.writer.Written())
	r.current().Frames++
	t.frames++
	return nil
}

func (r *Recorder) rotate(next uint64) error {
	full := len(r.files) == r.opts.RingFiles
	if oldest := r.files[0]; full && r.keep != 0 && oldest.First+oldest.Frames > r.keep {
		return ErrHeld
	}
	if err := r.Close(); err != nil {
		return err
	}
	if full {
		// The user may have moved it to safety.
		if err := os.Remove(r.files[0].Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot make room in the ring: %w", err)
		}
		r.files = slices.Delete(r.files, 0, 1)
	}
	return r.start(next)
}

// Keep stops the ring from deleting that frame or any later one.
func (r *Recorder) Keep(frame uint64) { r.keep = frame }

// AddDrops states, in their place in the file, that frames were lost before the next one.
func (r *Recorder) AddDrops(iface int, n uint64) {
	if n > 0 {
		t := r.tallyOf(iface)
		t.dropped += n
		r.state(t)
	}
}

// Flush makes the file complete as it stands.
func (r *Recorder) Flush() error {
	if err := r.writer.Flush(); err != nil {
		return r.failed(err)
	}
	r.sink.whole = r.sink.written
	return nil
}

func (r *Recorder) state(t *tally) {
	if t.link != 0 {
		stats := pcapng.Statistics{Time: r.latest, Received: t.frames + t.dropped, Dropped: t.dropped}
		_ = r.writer.WriteStatistics(t.index, t.link, stats) // Flush reports it.
	}
}

// Close ends the current file with its statistics. A second call does nothing.
func (r *Recorder) Close() error {
	if r.writer == nil {
		return nil
	}
	for i := range r.tallies {
		r.state(&r.tallies[i])
	}
	err := r.Flush()
	if r.file != nil {
		if closeErr := r.file.Close(); err == nil && closeErr != nil {
			err = &outfile.Error{Name: r.current().Name, Err: closeErr}
		}
	}
	r.writer, r.file = nil, nil
	return err
}

// Files lists the files that exist, oldest first.
func (r *Recorder) Files() []File { return slices.Clone(r.files) }

// Locate finds a frame of the run, and gives the number that Wireshark shows for it.
func (r *Recorder) Locate(frame uint64) (file string, number uint64, ok bool) {
	for _, f := range r.files {
		if frame >= f.First && frame < f.First+f.Frames {
			return f.Name, frame - f.First + 1, true
		}
	}
	return "", 0, false
}
