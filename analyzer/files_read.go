package analyzer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

const (
	// maxReaders bounds the files that are read at once, and so their buffers.
	maxReaders = 8
	// maxSpeculative bounds the connections that are kept before it is known how
	// the files relate. Each of 1,000 rotated parts may hold the same ones.
	maxSpeculative = 1 << 14
)

// station is the tracking of one vantage point.
type station struct {
	mu      sync.Mutex
	tracker *track.Tracker // until its input ends
	final   *record.Snapshot
	// dropped is what the file in hand has admitted to.
	dropped uint64
}

func (s *station) startCapture(index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracker.StartCapture(index)
	s.dropped = 0
}

func (s *station) add(b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracker.AddAll(b.packets); b.info.Dropped > s.dropped {
		s.tracker.AddDrops(b.info.Dropped - s.dropped)
		s.dropped = b.info.Dropped
	}
}

func (s *station) snapshot() *record.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.final != nil {
		return s.final
	}
	return s.tracker.Snapshot()
}

// finish gives up the tracker, which is larger than its snapshot.
func (s *station) finish() *record.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.final, s.tracker = s.tracker.Snapshot(), nil
	return s.final
}

// read takes each file for a vantage point of its own, as most are, and sketches
// it on the way. Those that the sketches then show to be parts of one are read again.
func (f *Files) read(ctx context.Context, pipes []*capture.Reader, assume align.Assumption) {
	defer close(f.done)
	sketches := make([]*align.Sketch, len(pipes))
	var kept atomic.Int64
	isPipe := func(i int) bool { return pipes[i] != nil }
	inParallel(len(pipes), isPipe, func(i int) {
		var s *station
		if isPipe(i) || kept.Load() < maxSpeculative {
			s = f.newStation(i, isPipe(i))
		}
		sketches[i] = f.survey(ctx, i, pipes[i], s)
		if s != nil {
			kept.Add(int64(len(s.finish().Connections)))
		}
	})
	var placed *join.Placement
	var copies []*record.Snapshot
	if len(pipes) > 1 {
		for i, s := range sketches {
			s.Alone = isPipe(i) || ctx.Err() != nil
		}
		placed, copies = f.place(ctx, align.Relate(sketches, assume))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.placed, f.copies, f.complete = placed, copies, f.err == nil && ctx.Err() == nil
}

// inParallel does n tasks, a few at a time. Urgent ones do not wait their turn: a pipe may never end.
func inParallel(n int, urgent func(int) bool, task func(int)) {
	turns := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxReaders))
	var tasks sync.WaitGroup
	for i := range n {
		if urgent(i) {
			tasks.Go(func() { task(i) })
		}
	}
	for i := range n {
		if !urgent(i) {
			turns <- struct{}{}
			tasks.Go(func() {
				task(i)
				<-turns
			})
		}
	}
	tasks.Wait()
}

func (f *Files) newStation(first int, trails bool) *station {
	config := f.opts.tracking()
	config.Trails = trails
	s := &station{tracker: track.New(config)}
	s.tracker.StartCapture(first)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stations[first] = s
	return s
}

// survey is the first reading of an input. It feeds the station, if there is one,
// and returns a sketch if there are several inputs.
func (f *Files) survey(ctx context.Context, index int, pipe *capture.Reader, s *station) *align.Sketch {
	var recorder *align.Recorder
	if len(f.inputs) > 1 {
		recorder = align.NewRecorder(len(f.inputs))
	}
	f.each(ctx, index, pipe, func(b *batch) {
		if s != nil {
			s.add(b)
		}
		if recorder != nil {
			for i := range b.packets {
				recorder.Add(&b.packets[i])
			}
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.inputs[index].info = b.info
		f.packets += uint64(len(b.packets))
	})
	if recorder == nil {
		return nil
	}
	return recorder.Sketch()
}

// each hands over every batch of an input, and notes what keeps it from the end.
func (f *Files) each(ctx context.Context, index int, r *capture.Reader, consume func(*batch)) {
	name := f.inputs[index].name
	var err error
	if r == nil {
		r, err = capture.Open(name)
	}
	if err == nil {
		if err = pump(ctx, r, func(b *batch) bool { consume(b); return true }); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	if err != nil && ctx.Err() == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.err = errors.Join(f.err, err)
	}
}

// place tracks the vantage points that the first reading did not, and compares them all.
func (f *Files) place(ctx context.Context, layout *align.Layout) (_ *join.Placement, copies []*record.Snapshot) {
	var parts [][]int
	for _, v := range layout.Vantages {
		parts = append(parts, v.Files)
	}
	for _, c := range layout.Copies {
		parts = append(parts, []int{c.File})
	}
	snapshots := f.reuse(parts)
	inParallel(len(parts), func(int) bool { return false }, func(i int) {
		if snapshots[i] == nil {
			snapshots[i] = f.trackParts(ctx, parts[i])
		}
	})
	n := len(layout.Vantages)
	return join.Place(layout, snapshots[:n:n]), snapshots[n:]
}

// reuse returns the snapshots that the first reading made of whole vantage points, and drops the others.
func (f *Files) reuse(parts [][]int) []*record.Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	snapshots := make([]*record.Snapshot, len(parts))
	for i, files := range parts {
		if s := f.stations[files[0]]; s != nil && len(files) == 1 {
			snapshots[i] = s.snapshot()
			continue
		}
		for _, file := range files {
			f.stations[file] = nil
			f.again.Total += f.inputs[file].size
		}
	}
	return snapshots
}

func (f *Files) trackParts(ctx context.Context, files []int) *record.Snapshot {
	s := f.newStation(files[0], false)
	for _, file := range files {
		s.startCapture(file)
		var read int64
		f.each(ctx, file, nil, func(b *batch) {
			s.add(b)
			f.mu.Lock()
			defer f.mu.Unlock()
			f.again.Bytes += b.info.BytesRead - read
			read = b.info.BytesRead
		})
	}
	return s.finish()
}
