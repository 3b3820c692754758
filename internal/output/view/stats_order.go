package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Measure is a figure by which connections can be sorted.
type Measure struct {
	Name  string
	title string
	word  func(float64) string
	of    func(*analyzer.Report, *analyzer.Connection) float64
}

// Column shows a figure of each connection.
type Column struct {
	Title string
	Cell  func(*analyzer.Connection) string
}

var byBytes = Measure{"bytes", "DATA", func(n float64) string { return words.Bytes(uint64(n)) }, func(r *analyzer.Report, c *analyzer.Connection) float64 {
	return float64(r.Delivered(c))
}}

// Measures lists them all.
var Measures = []Measure{
	byBytes,
	{"rate", "RATE", words.Rate, func(r *analyzer.Report, c *analyzer.Connection) float64 { return r.ConnectionStats(c).Rate }},
	{"latency", "RTT P99", nanoseconds, func(r *analyzer.Report, c *analyzer.Connection) float64 {
		return float64(r.ConnectionStats(c).RoundTrip.P99)
	}},
	{"time-lost", "TIME LOST", nanoseconds, func(_ *analyzer.Report, c *analyzer.Connection) float64 { return float64(c.TotalTimeLost()) }},
}

func nanoseconds(n float64) string { return words.Duration(time.Duration(n)) }

// Sort puts first the connections that have the most, and returns the column that shows it.
func (m *Measure) Sort(r *analyzer.Report, list []*analyzer.Connection) Column {
	type measured struct {
		*analyzer.Connection
		value float64
	}
	all, values := make([]measured, len(list)), make(map[int]float64, len(list))
	for i, c := range list {
		all[i] = measured{c, m.of(r, c)}
		values[c.ID] = all[i].value
	}
	slices.SortFunc(all, func(a, b measured) int { return cmp.Or(cmp.Compare(b.value, a.value), a.ID-b.ID) })
	for i := range all {
		list[i] = all[i].Connection
	}
	return Column{m.title, func(c *analyzer.Connection) string { return unlessZero(values[c.ID], m.word) }}
}
