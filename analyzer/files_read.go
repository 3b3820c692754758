package analyzer

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

const (
	// maxReaders bounds the files that are read at once, and so their buffers, at up to 3 MB each.
	maxReaders = 32
	// maxSpeculative bounds the connections that are kept before it is known how
	// the files relate. Each of 1,000 rotated parts may hold the same ones.
	maxSpeculative = 1 << 14
)

// station is the tracking of one vantage point.
type station struct {
	mu      sync.Mutex
	tracker *track.Tracker // until its input ends
	final   *record.Snapshot
	// dropped is what each file has admitted to.
	dropped map[int]uint64
}

func (s *station) add(r *run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracker.StartCapture(r.capture)
	if s.tracker.AddAll(r.packets); r.info.Dropped > s.dropped[r.capture] {
		s.tracker.AddDrops(r.info.Dropped - s.dropped[r.capture])
		s.dropped[r.capture] = r.info.Dropped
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
	config.Trails, config.Files = trails, len(f.inputs)
	s := &station{tracker: track.New(config), dropped: map[int]uint64{}}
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
	var clock steadyClock
	file := part{capture: index, name: f.inputs[index].name, pipe: pipe, frames: allFrames, oneCore: pipe == nil && !f.deservesCores(index)}
	f.note(ctx, file.read(ctx, &clock, func(r *run) bool {
		if s != nil {
			s.add(r)
		}
		if recorder != nil {
			for i := range r.packets {
				recorder.Add(&r.packets[i])
			}
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.inputs[index].info, f.inputs[index].steps = *r.info, clock.steps
		f.packets += uint64(len(r.packets))
		return true
	}))
	if recorder == nil {
		return nil
	}
	sketch := recorder.Sketch()
	sketch.Stepped, sketch.Steps = time.Duration(clock.shift), clock.stepTimes
	return sketch
}

// deservesCores reports whether a file is so much of the input that cores would be idle while it is read.
func (f *Files) deservesCores(index int) bool {
	return 2*f.inputs[index].size*int64(runtime.GOMAXPROCS(0)) > 3*f.size
}

// note keeps what stopped the reading of an input, unless it was cancelled.
func (f *Files) note(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.err = errors.Join(f.err, err)
	}
}

// place tracks the vantage points that the first reading did not, and compares them all.
func (f *Files) place(ctx context.Context, layout *align.Layout) (_ *join.Placement, copies []*record.Snapshot) {
	var parts []align.Parts
	for _, v := range layout.Vantages {
		parts = append(parts, v.Parts)
	}
	for _, c := range layout.Copies {
		parts = append(parts, align.Parts{Files: []int{c.File}})
	}
	snapshots := f.reuse(parts)
	inParallel(len(parts), func(int) bool { return false }, func(i int) {
		if snapshots[i] == nil {
			snapshots[i] = f.trackParts(ctx, parts[i].Files)
		}
	})
	n := len(layout.Vantages)
	return join.Place(layout, snapshots[:n:n]), snapshots[n:]
}

// reuse returns the snapshots that the first reading made of whole vantage points, and drops the others.
func (f *Files) reuse(parts []align.Parts) []*record.Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	snapshots := make([]*record.Snapshot, len(parts))
	for i, p := range parts {
		if s := f.stations[p.Files[0]]; s != nil && len(p.Files) == 1 {
			snapshots[i] = s.snapshot()
			continue
		}
		for _, file := range p.Opposite {
			f.inputs[file].opposite, f.inputs[file].ahead = true, p.Ahead
		}
		for _, file := range p.Files {
			f.stations[file] = nil
			f.again.Total += f.inputs[file].size
		}
	}
	return snapshots
}

func (f *Files) trackParts(ctx context.Context, files []int) *record.Snapshot {
	s := f.newStation(files[0], false)
	var parts []part
	for _, file := range files {
		parts = append(parts, f.inputs[file].part(file, allFrames))
	}
	read := map[int]int64{}
	f.note(ctx, readVantage(ctx, parts, func(r *run) bool {
		s.add(r)
		if more := r.info.BytesRead - read[r.capture]; more > 0 {
			read[r.capture] += more
			f.mu.Lock()
			defer f.mu.Unlock()
			f.again.Bytes += more
		}
		return true
	}))
	return s.finish()
}
