package analyzer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/inputs"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	standardInput = inputs.Standard
	// maxFiles is far above the hosts of any job, and within what a frame's reference can name.
	maxFiles = 1 << 16
)

// Files is the analysis of some captures, which runs in the background. Its methods may be called from any goroutine.
type Files struct {
	opts    Options
	skipped []SkippedFile
	// size is that of all the regular files.
	size int64
	done chan struct{}

	mu     sync.Mutex
	inputs []input
	// stations holds each vantage point at the index of its first file.
	stations []*station
	placed   *join.Placement
	copies   []*record.Snapshot
	packets  uint64
	// again is how far the second reading has come, of those files that need one.
	again    Progress
	complete bool
	err      error
}

// Progress says how far reading has come.
type Progress struct {
	// Bytes have been read of Total, which is 0 if unknown, as on a pipe.
	// Total grows if files turn out to need a second reading, as rotated parts do.
	Bytes, Total int64
	Packets      uint64
}

// SkippedFile is a file or folder that was given among captures, and could not be read as one.
type SkippedFile struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// ReadFiles analyses the captures that [Open] finds. If ctx ends
// first, it returns a report that is marked as partial.
func ReadFiles(ctx context.Context, names []string, opts Options) (*Report, error) {
	files, err := Open(ctx, names, opts)
	if err != nil {
		return nil, err
	}
	<-files.Done()
	return files.Report(), files.Err()
}

// Open starts reading the named captures; "-" is standard input, and a folder stands for the captures
// below it. Other files are left out, and listed in [Report.Skipped]. It fails at once if a name does
// not exist, or none is a capture. Cancelling ctx stops the reading, and leaves a partial report.
func Open(ctx context.Context, names []string, opts Options) (*Files, error) {
	names, skipped, err := inputs.Find(names)
	if err != nil {
		return nil, err
	}
	assume, err := checkRequest(names, opts.Relation)
	if err != nil {
		return nil, err
	}
	f := &Files{opts: opts, done: make(chan struct{}), stations: make([]*station, len(names))}
	for _, s := range skipped {
		f.skipped = append(f.skipped, SkippedFile{words.Safe(s.Name), words.Safe(s.Err.Error())})
	}
	pipes := make([]*capture.Reader, len(names))
	for i, name := range names {
		var in input
		in, pipes[i], err = openInput(name)
		if err == nil && !in.regular && (assume == align.AssumeRotated || assume == align.AssumeTap) && len(names) > 1 {
			err = fmt.Errorf("%s: rotated parts and a tap's files are read twice, so they cannot come from a pipe", name)
		}
		if err != nil {
			for _, r := range slices.DeleteFunc(pipes, func(r *capture.Reader) bool { return r == nil }) {
				r.Close()
			}
			return nil, err
		}
		f.inputs, f.size = append(f.inputs, in), f.size+in.size
	}
	go f.read(ctx, pipes, assume)
	return f, nil
}

func checkRequest(names []string, relation RelationKind) (align.Assumption, error) {
	if len(names) > maxFiles {
		return 0, fmt.Errorf("%d captures are more than the %d that can be analysed together", len(names), maxFiles)
	}
	if i := slices.Index(names, standardInput); i >= 0 && slices.Contains(names[i+1:], standardInput) {
		return 0, errors.New("standard input can be read only once")
	}
	switch relation {
	case "":
		return align.AssumeNothing, nil
	case RelationRotated:
		return align.AssumeRotated, nil
	case RelationTap:
		return align.AssumeTap, nil
	case RelationEnds:
		return align.AssumeEnds, nil
	case RelationUnrelated:
		return align.AssumeUnrelated, nil
	}
	return 0, fmt.Errorf("the relation %q cannot be imposed on captures", relation)
}

// openInput checks that an input is a capture. It returns a reader only for a
// pipe: a file is opened again when its turn comes, so that few are open at once.
func openInput(name string) (input, *capture.Reader, error) {
	in := input{name: name}
	if name == standardInput {
		r, err := capture.NewReader(os.Stdin)
		if err != nil {
			return in, nil, fmt.Errorf("standard input: %w", err)
		}
		return in, r, nil
	}
	r, err := capture.Open(name)
	if err != nil {
		return in, nil, err
	}
	if stat, err := os.Stat(name); err == nil && stat.Mode().IsRegular() {
		in.regular, in.size = true, stat.Size()
		return in, nil, r.Close()
	}
	return in, r, nil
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
	p := Progress{Packets: f.packets, Bytes: f.again.Bytes, Total: f.size + f.again.Total}
	for _, in := range f.inputs {
		p.Bytes += in.info.BytesRead
	}
	if !replayable(f.inputs) {
		p.Total = 0
	}
	return p
}

// Report is a snapshot at any time, and the final result once Done is closed.
// How several captures relate is known only then; until then each stands alone.
func (f *Files) Report() *Report {
	f.mu.Lock()
	from := &source{inputs: slices.Clone(f.inputs), opts: f.opts, placed: f.placed, copies: f.copies}
	stations, complete := slices.Clone(f.stations), f.complete
	f.mu.Unlock()
	if from.placed != nil {
		from.vantages = from.placed.Vantages
	} else {
		for _, s := range stations {
			if s != nil {
				from.vantages = append(from.vantages, s.snapshot())
			}
		}
	}
	r := buildReport(from)
	r.Partial, r.Skipped = !complete, f.skipped
	return r
}
