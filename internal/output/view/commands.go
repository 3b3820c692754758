package view

import (
	"strconv"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// CommandSections are the tables of storage commands: how many there were, and where their time went. They have no rows without any.
func CommandSections(r *analyzer.Report, commands []analyzer.CommandStats) []Section {
	counts := Section{Title: "Commands", Header: []string{"command", "answered", "unanswered", "unknown", "failed", "data", "queue depth"}}
	times := Section{Title: "Command times", Header: []string{"command", "p50", "p99", "max", "at frame", "network", "server", "client"}}
	for _, c := range commands {
		if c.BeyondSelection {
			counts.Title, times.Title = "Commands, over whole connections", "Command times, over whole connections"
		}
		name, data := c.Protocol+" "+c.Name, "-"
		if c.Bytes > 0 {
			data = words.Bytes(c.Bytes)
		}
		if c.Answered+c.Unanswered+c.Unknown > 0 {
			counts.Rows = append(counts.Rows, []string{
				name, words.Number(c.Answered), words.Number(c.Unanswered), words.Number(c.Unknown), words.Number(c.Failed), data, words.Number(c.QueueDepth),
			})
		}
		if c.MaxFrame == 0 {
			continue
		}
		frame := strconv.FormatUint(c.MaxFrame, 10)
		if len(r.Captures) > 1 {
			frame += " of " + CaptureName(r, c.MaxCapture)
		}
		share := func(part time.Duration) string { return words.Percent(part, c.Network+c.Server+c.Client) }
		times.Rows = append(times.Rows, []string{
			name, words.Duration(c.P50), words.Duration(c.P99), words.Duration(c.Max), frame, share(c.Network), share(c.Server), share(c.Client),
		})
	}
	return []Section{counts, times}
}
