package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// link is a cable, with its ends in words.
type link struct {
	*analyzer.Link
	from, to string
	// suspect is the check that suspects it, or one of its nodes as a whole.
	suspect string
}

var linkCatalog = &catalog[link]{
	name: "Links",
	summary: func(r *analyzer.Report) string {
		if len(r.Subnets) == 1 && len(r.Subnets[0].Links) > 0 {
			return view.FabricSummary(&r.Subnets[0])
		}
		return countInSubnets(r, "link", func(s *analyzer.Subnet) int { return len(s.Links) })
	},
	rows: links,
	columns: func(*analyzer.Report) []column[*link] {
		return []column[*link]{
			{title: "FROM", elastic: true, cell: func(l *link) string { return l.from }},
			{title: "TO", elastic: true, cell: func(l *link) string { return l.to }},
			{title: "STATE", cell: func(l *link) string { return l.State }},
			{title: "RATE", spare: 2, cell: func(l *link) string { return view.LinkRate(l.Link) }},
			{title: "DOWNS", right: true, spare: 1, cell: func(l *link) string { return words.Number(l.Downs) }},
			{title: "SUSPECTED OF", cell: func(l *link) string { return l.suspect }, ink: func(l *link) ink { return badIf(l.suspect != "") }},
		}
	},
	trouble:  "suspect",
	troubled: func(l *link) bool { return l.suspect != "" },
}

// links puts the suspects first, and otherwise keeps the order of discovery.
func links(r *analyzer.Report) []*link {
	var suspects, others []*link
	for _, s := range r.Subnets {
		name := func(end *analyzer.LinkEnd) string {
			if end.Port == 0 {
				return s.Nodes[end.Node].Label
			}
			return s.Nodes[end.Node].Label + " port " + strconv.Itoa(end.Port)
		}
		for _, cable := range pointers(s.Links) {
			l := &link{Link: cable, from: name(&cable.From), suspect: cmp.Or(cable.Suspect, s.Nodes[cable.From.Node].Suspect)}
			if cable.To != nil {
				l.to, l.suspect = name(cable.To), cmp.Or(l.suspect, s.Nodes[cable.To.Node].Suspect)
			}
			if l.suspect != "" {
				suspects = append(suspects, l)
			} else {
				others = append(others, l)
			}
		}
	}
	return append(suspects, others...)
}

type subnetEvent = analyzer.SubnetEvent

var eventCatalog = &catalog[subnetEvent]{
	name: "Subnet events",
	summary: func(r *analyzer.Report) string {
		return countInSubnets(r, "event", func(s *analyzer.Subnet) int { return len(s.Timeline) })
	},
	rows: func(r *analyzer.Report) (rows []*subnetEvent) {
		for _, s := range r.Subnets {
			rows = append(rows, pointers(s.Timeline)...)
		}
		slices.SortStableFunc(rows, func(a, b *subnetEvent) int { return a.Time.Compare(b.Time) })
		return rows
	},
	columns: func(r *analyzer.Report) []column[*subnetEvent] {
		return []column[*subnetEvent]{
			{title: "FRAME", right: true, cell: func(e *subnetEvent) string { return ladder.FrameName(r, e.Capture, e.Frame) }},
			{title: "TIME (UTC)", spare: 1, cell: func(e *subnetEvent) string { return timeOfDay(e.Time) }},
			{title: "KIND", spare: 2, cell: func(e *subnetEvent) string { return e.Kind }},
			{title: "WHAT HAPPENED", elastic: true, cell: func(e *subnetEvent) string { return e.Summary }},
		}
	},
	packets: []packetTab[subnetEvent]{{"Packet", func(e *subnetEvent) frameRef {
		return frameRef{frameID: frameID{e.Capture, e.Frame}, caption: e.Summary}
	}}},
}

// countInSubnets is "" for none.
func countInSubnets(r *analyzer.Report, noun string, count func(*analyzer.Subnet) int) string {
	n := 0
	for i := range r.Subnets {
		n += count(&r.Subnets[i])
	}
	switch {
	case n == 0:
		return ""
	case len(r.Subnets) > 1:
		return fmt.Sprintf("%s, from %s", words.Count(n, noun), words.Count(len(r.Subnets), "capture"))
	}
	return words.Count(n, noun)
}
