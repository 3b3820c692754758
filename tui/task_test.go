package tui

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func TestOnlyTheLatestWorkOfATaskCounts(t *testing.T) {
	w, got := newWorkers(t.Context()), ""
	var slot task
	begin := func(name string) tea.Cmd {
		return start(w, &slot, func(context.Context) (string, error) { return name, nil }, func(s string, _ error) tea.Cmd { got += s; return nil })
	}
	first := begin("first")()
	second := begin("second")()
	first.(finished)()
	if !slot.busy() {
		t.Error("the stale result freed the task")
	}
	if second.(finished)(); got != "second" || slot.busy() {
		t.Errorf("got %q, busy %v", got, slot.busy())
	}
}

func TestStoppingWaitsForWorkToCleanUp(t *testing.T) {
	w, started, cleaned := newWorkers(t.Context()), make(chan struct{}), false
	go start(w, &task{}, func(ctx context.Context) (int, error) {
		close(started)
		<-ctx.Done()
		cleaned = true
		return 0, nil
	}, nil)()
	<-started
	if w.stop(); !cleaned {
		t.Error("stop returned before the work had")
	}
}

// slowSource takes its time over each snapshot.
type slowSource struct {
	cost time.Duration
	done chan struct{}
}

func (s slowSource) Report() *analyzer.Report  { time.Sleep(s.cost); return &analyzer.Report{} }
func (slowSource) Progress() analyzer.Progress { return analyzer.Progress{} }
func (s slowSource) Done() <-chan struct{}     { return s.done }
func (slowSource) Err() error                  { return context.Canceled }

func TestSnapshotsArePacedByTheirCost(t *testing.T) {
	for cost, want := range map[time.Duration]time.Duration{0: pollInterval, time.Second: 10 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			source := slowSource{cost, make(chan struct{})}
			f := feed{ctx: t.Context(), source: source}
			next := f.take(f.poll(0)().(snapshot))
			began := time.Now()
			next = f.take(next().(snapshot))
			if got := time.Since(began); got != want {
				t.Errorf("snapshots that cost %v come every %v, want %v", cost, got, want)
			}

			close(source.done)
			began = time.Now()
			if next = f.take(next().(snapshot)); time.Since(began) != cost || next != nil || !f.final || f.err != nil {
				t.Errorf("the last snapshot took %v, and is %+v", time.Since(began), f.snapshot)
			}
		})
	}
}
