package tui

import (
	"context"
	"sync"

	tea "charm.land/bubbletea/v2"
)

// workers run what is too slow for the update loop.
type workers struct {
	ctx    context.Context
	cancel context.CancelFunc
	// running is held for reading by every piece of work.
	running sync.RWMutex
}

func newWorkers(ctx context.Context) *workers {
	w := &workers{}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w
}

// stop cancels all work and waits for it, so that it can remove its temporary files.
func (w *workers) stop() {
	w.cancel()
	w.running.Lock()
	defer w.running.Unlock()
}

// task is a place for one piece of work at a time.
type task struct{ cancel context.CancelFunc }

func (t *task) busy() bool { return t.cancel != nil }

func (t *task) stop() {
	if t.busy() {
		t.cancel()
		t.cancel = nil
	}
}

// finished is the message that brings a result back to the update loop.
type finished func() tea.Cmd

// start replaces the task's work. The work must not touch the model; done runs
// in the update loop, unless the task was stopped or given other work meanwhile.
func start[T any](w *workers, t *task, work func(context.Context) (T, error), done func(T, error) tea.Cmd) tea.Cmd {
	t.stop()
	ctx, cancel := context.WithCancel(w.ctx)
	t.cancel = cancel
	return func() tea.Msg {
		w.running.RLock()
		defer w.running.RUnlock()
		if ctx.Err() != nil {
			return nil
		}
		result, err := work(ctx)
		return finished(func() tea.Cmd {
			if ctx.Err() != nil {
				return nil
			}
			t.stop()
			return done(result, err)
		})
	}
}
