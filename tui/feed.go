package tui

import (
	"context"
	"errors"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// firstWait lets a small file open with its final result, and not flash a partial one.
	firstWait    = 80 * time.Millisecond
	pollInterval = 250 * time.Millisecond
	// restFactor keeps what is redone for every snapshot to a tenth of the time,
	// so that watching hardly slows the reading.
	restFactor = 9
)

// snapshot is the message that brings a report.
type snapshot struct {
	report *analyzer.Report
	final  bool
	err    error
	cost   time.Duration
}

// feed polls the source.
type feed struct {
	ctx    context.Context
	source Source

	// snapshot is the latest. Its report is nil before the first.
	snapshot
	progress analyzer.Progress
	paused   bool
	polling  bool
}

func (f *feed) start() tea.Cmd { return tea.Batch(f.poll(firstWait), f.tick(0)) }

func (f *feed) poll(wait time.Duration) tea.Cmd {
	f.polling = true
	ctx, source := f.ctx, f.source
	return func() tea.Msg {
		select {
		case <-ctx.Done():
			return nil
		case <-source.Done():
		case <-time.After(wait):
		}
		var s snapshot
		if s.final = isDone(source); s.final && !errors.Is(source.Err(), context.Canceled) {
			s.err = source.Err()
		}
		began := time.Now()
		s.report = source.Report()
		s.cost = time.Since(began)
		return s
	}
}

func isDone(source Source) bool {
	select {
	case <-source.Done():
		return true
	default:
		return false
	}
}

func (f *feed) take(s snapshot) tea.Cmd {
	if f.polling = false; f.paused && f.report != nil {
		return nil
	}
	if f.snapshot = s; s.final {
		f.paused = false
		return nil
	}
	return f.poll(max(pollInterval, restFactor*s.cost))
}

func (f *feed) togglePause() tea.Cmd {
	if f.paused = !f.paused; f.paused || f.polling {
		return nil
	}
	return f.poll(0)
}

func (f *feed) tick(wait time.Duration) tea.Cmd {
	source := f.source
	return tea.Tick(wait, func(time.Time) tea.Msg { return source.Progress() })
}

func (f *feed) advance(p analyzer.Progress) tea.Cmd {
	if f.progress = p; isDone(f.source) {
		return nil
	}
	return f.tick(pollInterval)
}

// status says how current the screen is.
func (f *feed) status(live bool) line {
	p := f.progress
	packets := words.Count(p.Packets, "packet")
	switch {
	case f.err != nil:
		return inked(bad, "reading failed")
	case f.final && live:
		return inked(strong, "capture ended")
	case f.final:
		return nil
	case f.paused:
		return inked(warning, "paused, "+packets)
	case live:
		return inked(accent, "live, "+packets)
	case p.Total > 0 && p.Bytes <= p.Total:
		return inked(accent, fmt.Sprintf("reading %d%%, %s", p.Bytes*100/p.Total, packets))
	}
	return inked(accent, "reading, "+packets)
}
