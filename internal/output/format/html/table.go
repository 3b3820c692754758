package html

import (
	"html/template"
	"slices"
	"strconv"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxTableRows is as many as a browser sorts without a noticeable wait.
const maxTableRows = 2000

type table struct {
	Rows          template.HTML
	Listed, Total int
}

type row struct {
	*analyzer.Connection
	Link                               link
	From, To, QPNumbers, Carrier, Time string
	// Offset, in microseconds, is what Time sorts by.
	Offset  int64
	Figures []figure
}

// figure is a cell that sorts by a number.
type figure struct {
	Text string
	Key  uint64
}

func (b *builder) table() table {
	worst := view.Worst(b.report, maxTableRows)
	start, _ := view.Span(b.report)
	t := table{Total: len(b.report.Connections)}
	t.Rows, t.Listed = b.fit("row", tableBudget, len(worst), func(i int) any { return b.row(worst[i], start) })
	if more := t.Total - t.Listed; more > 0 {
		text := "the " + words.Plural(more, "row") + " of " + words.Count(more, "connection")
		healthy := slices.IndexFunc(worst, func(c *analyzer.Connection) bool { return c.Verdict == analyzer.VerdictHealthy })
		if healthy >= 0 && healthy <= t.Listed {
			text += " (all healthy)"
		}
		b.leftOut = append(b.leftOut, text)
	}
	return t
}

func timeOfDay(t time.Time) string { return t.UTC().Format("15:04:05.000") }

func (b *builder) row(c *analyzer.Connection, start time.Time) row {
	life := max(c.End.Sub(c.Start), 0)
	return row{
		Connection: c,
		Link:       b.link(strconv.Itoa(c.ID), pageAnchor(c.ID)),
		From:       view.WithoutQP(c.Client),
		To:         view.WithoutQP(c.Server),
		QPNumbers:  view.QPPair(c),
		Carrier:    view.Carrier(c),
		Time:       timeOfDay(c.Start),
		Offset:     c.Start.Sub(start).Microseconds(),
		Figures: []figure{
			{words.Duration(life), uint64(life)},
			{words.Number(c.Packets), c.Packets},
			{words.Bytes(c.Bytes), c.Bytes},
			{words.Number(c.Resent), c.Resent},
		},
	}
}
