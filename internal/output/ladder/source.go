package ladder

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// feed gives each builder its connection's events.
func feed(ctx context.Context, r *analyzer.Report, builders map[int]*Builder) error {
	if len(builders) == 0 {
		return nil
	}
	admit := func(e *analyzer.Event) bool { return !e.Echo || builders[e.Connection].ladder.pins.admit(e) }
	err := inOrder(ctx, r, slices.Sorted(maps.Keys(builders)), admit, func(e *analyzer.Event) bool {
		builders[e.Connection].Add(e)
		return true
	})
	if !errors.Is(err, analyzer.ErrNoReplay) {
		return err
	}
	for _, b := range builders {
		kept := b.ladder.retained()
		b.ladder.Incomplete = uint64(len(kept)) < b.ladder.Connection.Packets
		for i := range kept {
			b.Add(&kept[i])
		}
	}
	return nil
}

// replay visits the ladder's events again, as feed did, until visit returns false.
func (l *Ladder) replay(ctx context.Context, visit func(*analyzer.Event) bool) error {
	if err := inOrder(ctx, l.report, []int{l.Connection.ID}, l.pins.admit, visit); !errors.Is(err, analyzer.ErrNoReplay) {
		return err
	}
	for _, e := range l.retained() {
		if !visit(&e) {
			break
		}
	}
	return nil
}

func (l *Ladder) retained() []analyzer.Event {
	return slices.DeleteFunc(slices.Clone(l.Connection.Retained()), func(e analyzer.Event) bool { return !l.pins.admit(&e) })
}

// inOrder visits the admitted events of some connections in the order of time.
func inOrder(ctx context.Context, r *analyzer.Report, ids []int, admit, visit func(*analyzer.Event) bool) error {
	if len(r.Captures) < 2 {
		return r.Replay(ctx, ids, func(e *analyzer.Event, _ *capture.Frame) bool { return !admit(e) || visit(e) })
	}
	var events spool
	defer events.close()
	if err := r.Replay(ctx, ids, func(e *analyzer.Event, _ *capture.Frame) bool { return !admit(e) || events.add(e) }); err != nil {
		return err
	}
	return events.merge(ctx, visit)
}
