// Package live diagnoses traffic while it is captured.
//
//	source ──► intake ──► queue ──► analysis and recorder ──► updates, snapshots
//
// The intake and the analysis are a goroutine each. Neither waits for whoever
// reads the results, and when the analysis or the disk falls behind, the intake
// discards frames and counts them. The analyzer and the recorder see the same
// frames, so findings cite the saved file's numbers.
package live

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

// DefaultMaxConnections keeps memory and the cost of a snapshot small.
const DefaultMaxConnections = 20_000

// Config adjusts a session. The zero value runs until it is stopped.
type Config struct {
	// Analysis is the analyzer's; its MaxConnections defaults to [DefaultMaxConnections].
	Analysis analyzer.Options
	// Count and Duration, unless 0, end the capture.
	Count    uint64
	Duration time.Duration
	// StopOn, unless "", ends it StopDelay after a finding that is at least so bad.
	StopOn    analyzer.Severity
	StopDelay time.Duration
	// SnapLength, unless 0, is how many bytes of each frame are kept.
	SnapLength int
	// Caveats are what the source will not show. The report repeats them.
	Caveats []string
	// Recorder, if set, saves the frames. The session closes it.
	Recorder *recorder.Recorder
}

// Snapshot is the state of the analysis at one moment. Any goroutine may read it.
type Snapshot struct {
	Report *analyzer.Report
	Totals Totals
	// Files are what has been saved.
	Files []recorder.File
}

// Session is a running capture. Its methods may be called from any goroutine.
type Session struct {
	intake *intake
	out    outbox
	latest atomic.Pointer[Snapshot]
	done   chan struct{}
	err    error
}

// Start begins a session, which ends when ctx is done at the latest. It closes the source.
func Start(ctx context.Context, src source.Source, cfg Config) *Session {
	s := &Session{out: outbox{updates: make(chan Update, maxUpdates)}, done: make(chan struct{})}
	s.intake = newIntake(src, cfg, &s.out)
	ctx, stop := context.WithCancel(ctx)
	if cfg.Duration > 0 {
		timer := time.AfterFunc(cfg.Duration, stop)
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	a := newAnalysis(s, cfg, stop)
	sourceErr := make(chan error, 1)
	go func() { sourceErr <- cmp.Or(s.intake.run(ctx), src.Close()) }()
	go func() {
		defer close(s.done)
		defer stop()
		err := a.run()
		s.err = cmp.Or(err, <-sourceErr)
		s.out.admitSkips(true)
		close(s.out.updates)
	}()
	return s
}

// Updates is closed when the session has ended. It need not be read.
func (s *Session) Updates() <-chan Update { return s.out.updates }

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.done }

// Wait returns, at the end, what cut the capture short. The last snapshot is good either way.
func (s *Session) Wait() error {
	<-s.done
	return s.err
}

// Snapshot returns the latest one, which after Wait is final.
func (s *Session) Snapshot() *Snapshot { return s.latest.Load() }

// Stats is always current, even while the analysis is held up.
func (s *Session) Stats() Stats { return s.intake.snapshot() }
