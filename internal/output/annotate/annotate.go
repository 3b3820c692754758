// Package annotate hands a capture over to Wireshark: it writes the same frames
// as pcapng, with the findings as comments.
package annotate

import (
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
)

var (
	// ErrNoFrames means that the chosen connections have no frames.
	ErrNoFrames = errors.New("there are no frames to write")

	errOneStream = errors.New("several captures give several files, which cannot all go to standard output")
)

// Options say what to write. The zero value copies every frame whole.
type Options struct {
	// Connections, unless nil, are the IDs of the only connections to write.
	Connections []int
	// KeepNumbers makes Wireshark number such an extract as it does the original,
	// at 16 bytes for each frame that is left out.
	KeepNumbers bool
	// Files are where the captures are read from, if not under the report's names.
	Files []string
	// WithoutOwnComments leaves out the comments and the names that the captures had.
	WithoutOwnComments bool
	// Note, if set, is a line for the file's comment.
	Note string
	// Incomplete says that the input was not read to its end. Its copy then
	// replaces no file, and is written beside it as NAME.partial.pcapng.
	Incomplete bool
	// Application names the program in the file.
	Application string
	// Stdout takes the output whose name is "-".
	Stdout io.Writer
}

// Output describes a file that was written.
type Output struct {
	Name string
	// Capture is the index of the capture that it is a copy of.
	Capture           int
	Frames, Commented uint64
	Bytes             int64
}

// Save writes a file for each capture that has frames to write: under name if the
// report has one capture, and otherwise as Names says. A file appears only when
// it is complete. For a pipe or a live capture the error is analyzer.ErrNoReplay.
func Save(ctx context.Context, r *analyzer.Report, name string, o Options) ([]Output, error) {
	if name == outfile.Standard && len(r.Captures) > 1 {
		return nil, errOneStream
	}
	total := len(r.Connections)
	if o.Connections != nil {
		if len(o.Connections) == 0 {
			return nil, ErrNoFrames
		}
		r = r.Select(analyzer.Selection{Connections: o.Connections})
	}
	s := &saver{ctx: ctx, report: r, options: o, comments: newCommenter(r, total, o)}
	for _, c := range r.Captures {
		s.inputs = append(s.inputs, c.Name)
	}
	if s.names = Names(name, s.inputs); o.Files != nil {
		s.inputs = o.Files
	}
	if o.Incomplete {
		spareExisting(s.names)
	}
	defer s.abort()
	err := r.Replay(ctx, o.Connections, func(e *analyzer.Event, f *capture.Frame) bool {
		s.err = s.add(e, *f)
		return s.err == nil
	})
	// A Replay that was stopped early must not leave what looks like a whole file.
	for _, failure := range []error{s.err, err, ctx.Err()} {
		if failure != nil {
			return s.done, failure
		}
	}
	return s.end()
}

// saver writes one file at a time, as Replay goes through the captures.
type saver struct {
	ctx           context.Context
	report        *analyzer.Report
	options       Options
	inputs, names []string
	comments      *commenter

	file    *outfile.File
	packer  *gzip.Writer // for a name that asks for it
	own     own
	writer  *pcapng.Writer
	current Output
	done    []Output
	err     error
}

func (s *saver) add(e *analyzer.Event, f capture.Frame) error {
	if s.file == nil || e.Capture != s.current.Capture {
		if err := s.start(e.Capture); err != nil {
			return err
		}
	}
	comments := s.comments.of(e, f.Number)
	if s.current.Frames++; len(comments) > 0 {
		s.current.Commented++
	}
	return s.writer.WriteFrame(f, append(s.own.comments[f.Number], comments...)...)
}

func (s *saver) start(index int) (err error) {
	if err := s.commit(); err != nil {
		return err
	}
	if !s.options.WithoutOwnComments {
		if s.own, err = readOwn(s.ctx, s.inputs[index]); err != nil {
			return err
		}
	}
	if s.file, err = outfile.CreatePrivate(s.names[index], s.options.Stdout, s.inputs...); err != nil {
		return err
	}
	s.current, s.packer = Output{Name: s.names[index], Capture: index}, nil
	var out io.Writer = s.file
	if isCompressed(s.current.Name) {
		s.packer = gzip.NewWriter(out)
		out = s.packer
	}
	s.writer = pcapng.NewWriter(out, pcapng.Options{
		MoreComments: s.own.comments[0],
		Comment:      s.comments.summary(index),
		Application:  s.options.Application,
		KeepNumbers:  !s.options.renumbers(),
	})
	return s.writer.WriteNames(s.own.info.Host, s.own.info.Names)
}

func (o Options) renumbers() bool { return o.Connections != nil && !o.KeepNumbers }

func (s *saver) commit() error {
	if s.file == nil {
		return nil
	}
	// A failure to write stays in the file, whose Commit returns it.
	c := &s.report.Captures[s.current.Capture]
	_ = s.writer.WriteDrops(c.Packets, c.Dropped)
	_ = s.writer.Flush()
	if s.packer != nil {
		_ = s.packer.Close()
	}
	if err := s.file.Commit(); err != nil {
		return err
	}
	s.current.Bytes = s.file.Written()
	s.done, s.file = append(s.done, s.current), nil
	return nil
}

func (s *saver) end() ([]Output, error) {
	if s.file == nil {
		if s.options.Connections != nil || len(s.names) == 0 {
			return nil, ErrNoFrames
		}
		// A capture of nothing still has a report to carry.
		if err := s.start(0); err != nil {
			return nil, err
		}
	}
	err := s.commit()
	return s.done, err
}

func (s *saver) abort() {
	if s.file != nil {
		s.file.Abort()
	}
}
