package tui

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

type exchange = analyzer.Exchange

var exchangeCatalog = &catalog[exchange]{
	name:     "MAD exchanges",
	summary:  view.ExchangesLine,
	rows:     func(r *analyzer.Report) []*exchange { return pointers(r.Exchanges) },
	columns:  exchangeColumns,
	trouble:  "failed",
	troubled: func(e *exchange) bool { return e.Failed },
	packets: []packetTab[exchange]{
		{"Request", func(e *exchange) frameRef { return frameRef{frameID: frameID{e.Capture, e.Frame}, caption: e.Request} }},
		{"Response", func(e *exchange) frameRef {
			if e.ResponseFrame == 0 {
				return frameRef{caption: "No response was captured."}
			}
			return frameRef{frameID: frameID{e.Capture, e.ResponseFrame}, caption: e.Outcome}
		}},
	},
}

func exchangeColumns(r *analyzer.Report) []column[*exchange] {
	return []column[*exchange]{
		{title: "FRAME", right: true, cell: func(e *exchange) string { return ladder.FrameName(r, e.Capture, e.Frame) }},
		{title: "TIME (UTC)", spare: 4, cell: func(e *exchange) string { return timeOfDay(e.Time) }},
		{title: "FROM", spare: 1, cell: func(e *exchange) string { return e.From }},
		{title: "TO", elastic: true, cell: func(e *exchange) string { return e.To }},
		{title: "REQUEST", elastic: true, cell: func(e *exchange) string { return e.Request }},
		{title: "TRIES", right: true, spare: 2, cell: func(e *exchange) string { return words.Number(e.Attempts) }},
		{title: "LATENCY", right: true, spare: 3, cell: func(e *exchange) string {
			if e.ResponseFrame == 0 {
				return ""
			}
			return words.Duration(e.Latency)
		}},
		{title: "OUTCOME", elastic: true, cell: func(e *exchange) string { return e.Outcome }, ink: func(e *exchange) ink { return badIf(e.Failed) }},
	}
}
