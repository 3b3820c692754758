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
	s := source{
		report: r,
		ids:    slices.Sorted(maps.Keys(builders)),
		pinsOf: func(id int) pins { return builders[id].ladder.pins },
	}
	err := s.each(ctx, func(e *analyzer.Event) bool {
		builders[e.Connection].Add(e)
		return true
	})
	if !errors.Is(err, analyzer.ErrNoReplay) {
		return err
	}
	for _, b := range builders {
		kept := retained(b.ladder.Connection)
		b.ladder.Incomplete = uint64(len(kept)) < b.ladder.Connection.Packets
		for i := range kept {
			b.Add(&kept[i])
		}
	}
	return nil
}

// replay visits one connection's events again, as feed did, until visit returns false.
func replay(ctx context.Context, r *analyzer.Report, c *analyzer.Connection, visit func(*analyzer.Event) bool) error {
	s := source{report: r, ids: []int{c.ID}, pinsOf: func(int) pins { return nil }}
	if err := s.each(ctx, visit); !errors.Is(err, analyzer.ErrNoReplay) {
		return err
	}
	for _, e := range retained(c) {
		if !visit(&e) {
			break
		}
	}
	return nil
}

func retained(c *analyzer.Connection) []analyzer.Event {
	return slices.DeleteFunc(slices.Clone(c.Retained()), func(e analyzer.Event) bool { return e.Echo })
}

// source yields the events of some connections in the order of time, without echoes.
type source struct {
	report *analyzer.Report
	ids    []int
	pinsOf func(id int) pins
}

func (s *source) each(ctx context.Context, visit func(*analyzer.Event) bool) error {
	if len(s.report.Captures) > 1 {
		return s.merged(ctx, visit)
	}
	return s.report.Replay(ctx, s.ids, func(e *analyzer.Event, _ *capture.Frame) bool { return e.Echo || visit(e) })
}

func (s *source) merged(ctx context.Context, visit func(*analyzer.Event) bool) error {
	var events spool
	defer events.close()
	var echoes []echo
	err := s.report.Replay(ctx, s.ids, func(e *analyzer.Event, _ *capture.Frame) bool {
		if !e.Echo {
			return events.add(e)
		}
		if len(s.pinsOf(e.Connection)[frameOf(e)]) > 0 {
			echoes = append(echoes, echo{event: *e, distance: maxTransit})
		}
		return true
	})
	if err == nil && len(echoes) > 0 {
		err = s.movePins(ctx, &events, echoes)
	}
	if err != nil {
		return err
	}
	return events.merge(ctx, visit)
}

func (s *source) movePins(ctx context.Context, events *spool, echoes []echo) error {
	err := events.merge(ctx, func(e *analyzer.Event) bool {
		for i := range echoes {
			echoes[i].consider(e)
		}
		return true
	})
	for i := range echoes {
		s.pinsOf(echoes[i].event.Connection).adopt(&echoes[i])
	}
	return err
}
