package tui

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxPaces is how many connections' paces are remembered: some screenfuls.
const maxPaces = 4096

// pace is how fast a connection went, which takes some work to find. What is 0 is not known.
type pace struct {
	rate      float64
	p99, lost time.Duration
}

func paceOf(a archive, r *analyzer.Report, c *connection) pace {
	stats := a.connectionStats(r, c)
	p := pace{rate: stats.Rate, p99: stats.RoundTrip.P99}
	if c.Verdict == analyzer.VerdictHealthy && c.Resent == 0 && stats.Time.Lost() == 0 {
		return p // It lost none, and its detail would take ten times as long as the rest.
	}
	for _, lost := range a.detail(c).TimeLost {
		p.lost += lost.Duration
	}
	return p
}

// pace is paceOf for the rows that are drawn.
func (l *listing) pace(c *connection) pace {
	p, known := l.paces[c.ID]
	if !known {
		if len(l.paces) == maxPaces {
			clear(l.paces)
		}
		p = paceOf(l.archive, l.report, c)
		l.paces[c.ID] = p
	}
	return p
}

func (l *listing) paceColumns() []column[*connection] {
	return []column[*connection]{
		{title: "RATE", right: true, spare: 3, cell: func(c *connection) string { return unlessZero(l.pace(c).rate, words.Rate) }},
		{title: "RTT P99", right: true, spare: 7, cell: func(c *connection) string { return unlessZero(l.pace(c).p99, words.Duration) }},
		{title: "TIME LOST", right: true, spare: 5, cell: func(c *connection) string { return unlessZero(l.pace(c).lost, words.Duration) }},
	}
}

func unlessZero[N float64 | time.Duration](n N, word func(N) string) string {
	if n == 0 {
		return ""
	}
	return word(n)
}

// sortByPace puts the highest first. Those for which it is not known come last either way.
func (l *listing) sortByPace(ctx context.Context, measure func(pace) float64) error {
	type measured struct {
		*connection
		value float64
	}
	all := make([]measured, len(l.connections))
	for i, c := range l.connections {
		if err := ctx.Err(); err != nil {
			return err
		}
		if all[i] = (measured{c, measure(paceOf(l.archive, l.report, c))}); l.query.reversed && all[i].value > 0 {
			all[i].value = 1 / all[i].value
		}
	}
	slices.SortFunc(all, func(a, b measured) int { return cmp.Or(cmp.Compare(b.value, a.value), a.ID-b.ID) })
	for i := range all {
		l.connections[i] = all[i].connection
	}
	return nil
}
