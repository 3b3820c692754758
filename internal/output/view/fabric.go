package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// MainSubnet returns the subnet of which a report knows most cables, or nil if it knows none.
func MainSubnet(r *analyzer.Report) (main *analyzer.Subnet) {
	for i := range r.Subnets {
		if s := &r.Subnets[i]; len(s.Links) > 0 && (main == nil || len(s.Links) > len(main.Links)) {
			main = s
		}
	}
	return main
}

// tally counts items by a word for each. It leaves out those whose word is "".
func tally[T any](items []T, word func(*T) string) map[string]int {
	counts := map[string]int{}
	for i := range items {
		counts[word(&items[i])]++
	}
	delete(counts, "")
	return counts
}

// commonestFirst words each count.
func commonestFirst(counts map[string]int, phrase func(n int, word string) string) (parts []string) {
	for _, word := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		parts = append(parts, phrase(counts[word], word))
	}
	return parts
}

// FabricSize counts a subnet's nodes, as in "5 switches and 9 hosts".
func FabricSize(s *analyzer.Subnet) string {
	var parts []string
	counts := tally(s.Nodes, func(n *analyzer.Node) string { return n.Kind })
	for _, kind := range []string{"switch", "router", "host"} {
		if counts[kind] > 0 {
			parts = append(parts, words.Count(counts[kind], kind))
		}
	}
	if n := counts["unknown"]; n > 0 {
		parts = append(parts, words.Count(n, "node")+" of unknown kind")
	}
	return words.List(parts)
}

// FabricSummary counts a subnet's nodes, and its links by state and rate.
func FabricSummary(s *analyzer.Subnet) string {
	links := tally(s.Links, func(l *analyzer.Link) string {
		switch rate := LinkRate(l); {
		case l.State == "unknown":
			return "of unknown state"
		case l.State == "active" && rate != "":
			return "active at " + rate
		}
		return l.State
	})
	switch states := slices.Collect(maps.Keys(links)); {
	case len(states) == 0:
		return FabricSize(s)
	case len(states) == 1 && len(s.Links) > 1:
		return fmt.Sprintf("%s; %s, all %s", FabricSize(s), words.Count(len(s.Links), "link"), states[0])
	}
	parts := commonestFirst(links, func(n int, state string) string { return words.Number(n) + " " + state })
	return fmt.Sprintf("%s; %s: %s", FabricSize(s), words.Count(len(s.Links), "link"), strings.Join(parts, ", "))
}

// LinkRate is a link's width and speed, as in "4x EDR", or "".
func LinkRate(l *analyzer.Link) string { return strings.TrimSpace(l.Width + " " + l.Speed) }

// FabricRemarks sum up a subnet, and what its managers did.
func FabricRemarks(s *analyzer.Subnet) []Remark {
	var managers, events []string
	for _, m := range s.Managers {
		managers = append(managers, m.Label+" is "+m.State)
	}
	counts := tally(s.Timeline, func(e *analyzer.SubnetEvent) string { return e.Kind })
	for _, kind := range [][2]string{{"sweep", "heavy sweep"}, {"light-sweep", "light sweep"}, {"trap", "trap"}, {"port", "port change"}} {
		if n := counts[kind[0]]; n > 0 {
			events = append(events, words.Count(n, kind[1]))
		}
	}
	remarks := []Remark{{Label: "fabric", Text: FabricSummary(s)}}
	if len(managers) > 0 {
		remarks = append(remarks, Remark{Label: words.Plural(len(managers), "manager"), Text: someOf(managers, maxCauses)})
	}
	if len(events) > 0 {
		remarks = append(remarks, Remark{Label: "activity", Text: words.List(events)})
	}
	return remarks
}

// NodeTitle is a node's label with its GUID and LIDs, where they add to it.
func NodeTitle(n *analyzer.Node) string {
	var parts []string
	if !strings.Contains(n.Label, n.GUID) {
		parts = append(parts, n.GUID)
	}
	for _, lid := range n.LIDs {
		if text := "LID " + strconv.Itoa(int(lid)); text != n.Label {
			parts = append(parts, text)
		}
	}
	if parts = append(parts, n.IPs...); len(parts) == 0 {
		return n.Label
	}
	return n.Label + " (" + strings.Join(parts, ", ") + ")"
}

// PortLink is a link as one of its nodes sees it.
type PortLink struct {
	*analyzer.Link
	Port int
	// Far is nil if the capture does not show what is there.
	Far *analyzer.LinkEnd
}

// PortsByNode returns the links of each node of a subnet, in the order of its ports.
func PortsByNode(s *analyzer.Subnet) [][]PortLink {
	ports := make([][]PortLink, len(s.Nodes))
	for i := range s.Links {
		l := &s.Links[i]
		if ports[l.From.Node] = append(ports[l.From.Node], PortLink{l, l.From.Port, l.To}); l.To != nil {
			ports[l.To.Node] = append(ports[l.To.Node], PortLink{l, l.To.Port, &l.From})
		}
	}
	for _, links := range ports {
		slices.SortStableFunc(links, func(a, b PortLink) int { return a.Port - b.Port })
	}
	return ports
}

// FoldedTimeline has one event for each run of light sweeps, which are all alike.
func FoldedTimeline(s *analyzer.Subnet) (events []analyzer.SubnetEvent) {
	for rest := s.Timeline; len(rest) > 0; {
		run := 1
		for run < len(rest) && rest[0].Kind == "light-sweep" && rest[run].Kind == rest[0].Kind {
			run++
		}
		e := rest[0]
		if run > 1 {
			e.Summary = words.Count(run, "light sweep") + " in " + words.Duration(rest[run-1].Time.Sub(e.Time))
		}
		events, rest = append(events, e), rest[run:]
	}
	return events
}
