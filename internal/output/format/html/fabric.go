package html

import (
	"cmp"
	"html/template"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The most rows of a subnet's tables.
const (
	maxTroubledLinks = 12
	maxEvents        = 200
)

const unseenEnd = "not seen in the capture"

// subnet is all that is shown of one.
type subnet struct {
	Title    string
	Drawing  drawing
	Links    view.Section
	Timeline view.Section
}

func (b *builder) fabric() template.HTML {
	all := slices.DeleteFunc(slices.Clone(b.report.Subnets), func(s analyzer.Subnet) bool { return len(s.Nodes) == 0 })
	markup, kept := b.fit("subnet", fabricBudget, len(all), func(i int) any {
		s := &all[i]
		shown := subnet{Drawing: newTopology(s).draw(), Links: troubledLinks(s), Timeline: timeline(b.report, s)}
		if len(b.report.Captures) > 1 {
			shown.Title = "As seen in " + view.CaptureName(b.report, s.Capture)
		}
		return shown
	})
	b.leaveOut(len(all)-kept, "more subnet")
	return markup
}

func troubledLinks(s *analyzer.Subnet) view.Section {
	links := slices.DeleteFunc(worstLinksFirst(s), func(l *analyzer.Link) bool { return !troubled(l) })
	table := view.Section{Title: "Links in trouble", Header: []string{"from", "to", "state", "suspected of"}}
	if len(links) > maxTroubledLinks {
		table.Title += ": " + words.Number(maxTroubledLinks) + " of " + words.Number(len(links))
		links = links[:maxTroubledLinks]
	}
	for i, l := range links {
		table.Rows = append(table.Rows, []string{portName(s, &l.From), portName(s, l.To), linkState(l), cmp.Or(l.Suspect, view.Absent)})
		if l.Suspect != "" {
			table.Flagged = append(table.Flagged, i)
		}
	}
	return table
}

func portName(s *analyzer.Subnet, end *analyzer.LinkEnd) string {
	if end == nil {
		return unseenEnd
	}
	return s.Nodes[end.Node].Label + " port " + strconv.Itoa(end.Port)
}

func linkState(l *analyzer.Link) string {
	state := l.State
	if rate := view.LinkRate(l); rate != "" {
		state += ", " + rate
	}
	if l.Downs > 0 {
		state += ", went down " + words.Count(l.Downs, "time")
	}
	return state
}

func describeLink(s *analyzer.Subnet, l *analyzer.Link) string {
	return portName(s, &l.From) + " to " + portName(s, l.To) + ": " + linkState(l)
}

func timeline(r *analyzer.Report, s *analyzer.Subnet) view.Section {
	events := view.FoldedTimeline(s)
	table := view.Section{Title: words.Count(len(events), "event"), Header: []string{"time (UTC)", "frame", "what happened"}}
	if len(events) > maxEvents {
		table.Title = "the last " + words.Number(maxEvents) + " of " + table.Title
		events = events[len(events)-maxEvents:]
	}
	for _, e := range events {
		table.Rows = append(table.Rows, []string{timeOfDay(e.Time), ladder.FrameName(r, e.Capture, e.Frame), e.Summary})
	}
	return table
}
