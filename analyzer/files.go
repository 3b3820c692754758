package analyzer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// Files is the analysis of some captures, which runs in the background. Its methods may be called from any goroutine.
type Files struct {
	opts Options
	done chan struct{}

	mu       sync.Mutex
	inputs   []input
	trackers []*track.Tracker
	packets  uint64
	complete bool
	err      error
}

// Progress says how far reading has come.
type Progress struct {
	// Bytes have been read of Total, which is 0 if unknown, as on a pipe.
	Bytes, Total int64
	Packets      uint64
}

// ReadFiles analyses the named captures; "-" is standard input. If ctx ends
// first, it returns a report that is marked as partial.
func ReadFiles(ctx context.Context, names []string, opts Options) (*Report, error) {
	files, err := Open(ctx, names, opts)
	if err != nil {
		return nil, err
	}
	<-files.Done()
	return files.Report(), files.Err()
}

// Open starts reading the named captures; "-" is standard input. It fails at once if one is
// missing, empty or no capture. Cancelling ctx stops the reading, and leaves a partial report.
func Open(ctx context.Context, names []string, opts Options) (*Files, error) {
	f := &Files{opts: opts, done: make(chan struct{})}
	var readers []*capture.Reader
	for i, name := range names {
		in, r, err := openInput(name)
		if err != nil {
			for _, r := range readers {
				r.Close()
			}
			return nil, err
		}
		config := opts.tracking()
		config.Trails = !in.regular
		t := track.New(config)
		t.StartCapture(i)
		f.inputs, f.trackers, readers = append(f.inputs, in), append(f.trackers, t), append(readers, r)
	}
	go f.read(ctx, readers)
	return f, nil
}

func openInput(name string) (input, *capture.Reader, error) {
	in := input{name: name}
	if name == "-" {
		r, err := capture.NewReader(os.Stdin)
		if err != nil {
			return in, nil, fmt.Errorf("standard input: %w", err)
		}
		return in, r, nil
	}
	r, err := capture.Open(name)
	if stat, statErr := os.Stat(name); statErr == nil && stat.Mode().IsRegular() {
		in.regular, in.size = true, stat.Size()
	}
	return in, r, err
}

func (f *Files) read(ctx context.Context, readers []*capture.Reader) {
	defer close(f.done)
	var failure error
	for i, r := range readers {
		err := pump(ctx, r, func(b *batch) bool {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.trackers[i].AddAll(b.packets)
			f.inputs[i].info = b.info
			f.packets += uint64(len(b.packets))
			return true
		})
		if err != nil && ctx.Err() == nil {
			failure = errors.Join(failure, fmt.Errorf("%s: %w", f.inputs[i].name, err))
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.complete, f.err = failure == nil && ctx.Err() == nil, failure
}

// Done is closed when reading has ended, for whatever reason.
func (f *Files) Done() <-chan struct{} { return f.done }

// Err returns what kept an input from being read to its end, other than damage and cancelling.
func (f *Files) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// Progress says how far reading has come.
func (f *Files) Progress() Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := Progress{Packets: f.packets}
	for _, in := range f.inputs {
		p.Bytes += in.info.BytesRead
		p.Total += in.size
	}
	if !replayable(f.inputs) {
		p.Total = 0
	}
	return p
}

// Report is a snapshot at any time, and the final result once Done is closed.
func (f *Files) Report() *Report {
	f.mu.Lock()
	inputs, complete := slices.Clone(f.inputs), f.complete
	var vantages []*track.Snapshot
	for _, t := range f.trackers {
		vantages = append(vantages, t.Snapshot())
	}
	f.mu.Unlock()
	r := buildReport(inputs, vantages)
	r.Partial, r.source.opts = !complete, f.opts
	return r
}
