package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// A snapshot follows the last after snapshotInterval, or later if that is
	// needed to keep snapshots to one part in snapshotShare of the time.
	snapshotInterval = 250 * time.Millisecond
	snapshotShare    = 10
	// maxWarnings is how many of the source's warnings the report keeps.
	maxWarnings = 100
)

// analysis is the goroutine that owns the analyzer and the recorder.
type analysis struct {
	*Session
	cfg      Config
	stop     func()
	analyzer *analyzer.Analyzer
	tracker  tracker
	tally    *tally

	frames       uint64
	warnings     []string
	nextSnapshot time.Time
	triggered    bool
	// halted is why frames can no longer be saved, and so are no longer analysed.
	halted error
}

func newAnalysis(s *Session, cfg Config, stop func()) *analysis {
	cfg.Analysis.MaxConnections = cmp.Or(cfg.Analysis.MaxConnections, DefaultMaxConnections)
	cfg.Analysis.Name = cmp.Or(cfg.Analysis.Name, s.intake.info.Name)
	a := &analysis{Session: s, cfg: cfg, stop: stop, analyzer: analyzer.New(cfg.Analysis), tally: newTally(), warnings: slices.Clone(cfg.Caveats)}
	a.tracker = tracker{urgent: cmp.Or(cfg.StopOn, analyzer.SeverityError), counts: a.tally.Findings}
	r := a.report()
	r.Partial = true
	a.publish(r)
	return a
}

func (a *analysis) run() error {
	for p := range a.intake.full {
		a.consume(p)
		a.intake.recycle(p)
		if a.halted == nil && !time.Now().Before(a.nextSnapshot) {
			a.save((*recorder.Recorder).Flush)
			a.review()
		}
	}
	a.save((*recorder.Recorder).Close)
	r := a.report()
	a.tally.countVerdicts(r)
	a.publish(r)
	if errors.Is(a.halted, recorder.ErrHeld) {
		return nil
	}
	return a.halted
}

func (a *analysis) consume(p *parcel) {
	if a.halted == nil {
		a.warnings = append(a.warnings, p.Warnings[:min(len(p.Warnings), max(maxWarnings-len(a.warnings), 0))]...)
	}
	for frames, drop := range p.Runs() {
		a.addFrames(frames)
		a.addDrop(drop)
	}
	if a.halted == nil && !p.quietUntil.IsZero() {
		a.analyzer.Advance(p.quietUntil)
	}
}

func (a *analysis) addFrames(frames []capture.Frame) {
	for len(frames) > 0 && a.halted == nil {
		n := a.record(frames)
		for i := range n {
			a.analyzer.Add(frames[i])
		}
		// Before the ring deletes a file, see whether it holds what is being waited for.
		if frames = frames[n:]; a.halted == nil && a.watching() && a.cfg.Recorder.Due() {
			a.review()
		}
	}
	if a.halted != nil {
		a.intake.uncount(Stats{Packets: uint64(len(frames))})
	}
}

func (a *analysis) watching() bool {
	return a.cfg.StopOn != "" && !a.triggered && a.cfg.Recorder != nil
}

func (a *analysis) addDrop(d source.Drop) {
	if d.Count == 0 || a.halted != nil {
		return
	}
	a.analyzer.AddDrops(d.Count)
	if a.cfg.Recorder != nil {
		a.cfg.Recorder.AddDrops(d.Interface, d.Count)
	}
}

// record numbers and saves frames up to the end of the current file, and returns how many.
func (a *analysis) record(frames []capture.Frame) (n int) {
	for i := range frames {
		frames[i].Number = a.frames + uint64(i) + 1
	}
	if a.cfg.Recorder == nil {
		n = len(frames)
	}
	a.save(func(r *recorder.Recorder) error {
		for ; n < len(frames) && (n == 0 || !r.Due()); n++ {
			if err := r.Write(&frames[n]); err != nil {
				return err
			}
		}
		return nil
	})
	a.frames += uint64(n)
	return n
}

// save makes a call to the recorder, if there is one, and ends the capture if it fails.
func (a *analysis) save(call func(*recorder.Recorder) error) {
	if a.cfg.Recorder == nil {
		return
	}
	a.intake.writing.Store(true)
	defer a.intake.writing.Store(false)
	if err := call(a.cfg.Recorder); err != nil && (a.halted == nil || errors.Is(a.halted, recorder.ErrHeld)) {
		a.halted = err
		a.stop()
	}
}

// review takes a snapshot, and acts on what is new in it.
func (a *analysis) review() {
	start := time.Now()
	r := a.report()
	r.Partial = true
	updates := a.tracker.observe(r, start)
	a.tally.countVerdicts(r)
	a.publish(r)
	a.out.admitSkips(false)
	for _, u := range updates {
		a.out.send(u)
	}
	if a.cfg.StopOn != "" && !a.triggered && len(r.Findings) > 0 && r.Findings[0].Severity.Rank() >= a.cfg.StopOn.Rank() {
		a.trigger(&r.Findings[0])
	}
	a.nextSnapshot = start.Add(max(snapshotInterval, snapshotShare*time.Since(start)))
}

func (a *analysis) trigger(f *analyzer.Finding) {
	a.triggered = true
	if rec := a.cfg.Recorder; rec != nil {
		rec.Keep(firstSaved(f, rec))
	}
	a.out.warn(fmt.Sprintf("stopping within %s because of %s[%s]", words.Duration(a.cfg.StopDelay), f.Severity, f.Check))
	time.AfterFunc(a.cfg.StopDelay, a.stop)
}

// report is the analyzer's, with what only the session knows.
func (a *analysis) report() *analyzer.Report {
	r := a.analyzer.Report()
	if len(r.Captures) > 0 {
		c := &r.Captures[0]
		c.Format, c.Warnings = "live", append(slices.Clip(c.Warnings), a.warnings...)
		if stats := a.Stats(); stats.Overruns > 0 {
			c.Warnings = append(c.Warnings, stats.overrunWarning())
		}
	}
	if rec := a.cfg.Recorder; rec != nil && rec.IsRing() {
		for i := range r.Findings {
			locate(&r.Findings[i], rec)
		}
	}
	return r
}

func (a *analysis) publish(r *analyzer.Report) {
	s := &Snapshot{Report: r, Totals: a.tally.snapshot(), Files: []recorder.File{}}
	if a.cfg.Recorder != nil {
		s.Files = a.cfg.Recorder.Files()
	}
	a.latest.Store(s)
}
