package html

import (
	"cmp"
	"html/template"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxHostsNear is how many hosts are named beside a capture.
const maxHostsNear = 3

// listing is a table about the captures.
type listing struct {
	Title  string
	Header []string
	Rows   template.HTML
}

type listingRow struct {
	Cells   []string
	Flagged bool
}

// background returns the few remarks that open the page and, if those do not say it all, tables that do.
func (b *builder) background(log []view.Remark) (template.HTML, []listing) {
	remarks, more := view.Background(b.report, false)
	remarks = append(remarks, log...)
	markup, kept := b.fit("background", listingBudget, len(remarks), func(i int) any { return remarks[i] })
	b.leaveOut(len(remarks)-kept, "opening remark")
	if len(more) > 0 {
		pointer, _ := b.fit("more-background", listingBudget, 1, func(int) any { return words.List(more) })
		markup += pointer
	}
	if len(b.report.Captures) < 2 && len(more) == 0 {
		return markup, nil
	}
	listings := []listing{b.files(), b.warnings(), b.relations(), b.paths()}
	return markup, slices.DeleteFunc(listings, func(l listing) bool { return l.Rows == "" })
}

func (b *builder) listing(title, noun string, header []string, n int, row func(int) listingRow) listing {
	markup, kept := b.fit("listing-row", listingBudget, n, func(i int) any { return row(i) })
	b.leaveOut(n-kept, "more "+noun)
	return listing{title, header, markup}
}

func (b *builder) files() listing {
	header := []string{"capture", "taken at or near", "format", "start, by its own clock", "clock ahead by", "holds"}
	near := hostsNear(b.report)
	return b.listing("Files", "file", header, len(b.report.Captures), func(i int) listingRow {
		c := &b.report.Captures[i]
		start, ahead := "", ""
		if !c.Start.IsZero() {
			start = view.Timestamp(c.Start)
		}
		if c.ClockOffset != 0 {
			ahead = words.Duration(c.ClockOffset)
		}
		return listingRow{Cells: []string{view.CaptureName(b.report, i), near[i], c.Format, start, ahead, view.Worth(c)}}
	})
}

// hostsNear names the hosts on each capture's side of the paths. The parts of a rotated capture share them.
func hostsNear(r *analyzer.Report) []string {
	hosts := make([][]string, len(r.Captures))
	for _, p := range r.Paths {
		hosts[p.FromCapture] = append(hosts[p.FromCapture], p.From)
		hosts[p.ToCapture] = append(hosts[p.ToCapture], p.To)
	}
	for _, relation := range r.Relations {
		if relation.Kind == analyzer.RelationRotated {
			for _, part := range relation.Captures {
				hosts[part] = hosts[relation.Captures[0]]
			}
		}
	}
	names := make([]string, len(hosts))
	for i, list := range hosts {
		list = slices.Compact(slices.SortedFunc(slices.Values(list), compareAddresses))
		for j, address := range list {
			list[j] = r.Host(address).String()
		}
		if more := len(list) - maxHostsNear; more > 0 {
			list = append(list[:maxHostsNear], words.Number(more)+" more")
		}
		names[i] = cmp.Or(words.List(list), "not known")
	}
	return names
}

func (b *builder) warnings() listing {
	var rows []listingRow
	for i, c := range b.report.Captures {
		for _, warning := range c.Warnings {
			rows = append(rows, listingRow{Cells: []string{view.CaptureName(b.report, i), warning}})
		}
	}
	return b.listing("Warnings", "warning", []string{"capture", "warning"}, len(rows), func(i int) listingRow { return rows[i] })
}

func (b *builder) relations() listing {
	all := b.report.Relations
	return b.listing("How they relate", "relation", []string{"relation", "conclusion"}, len(all), func(i int) listingRow {
		return listingRow{Cells: []string{string(all[i].Kind), all[i].Summary}}
	})
}

func (b *builder) paths() listing {
	all := view.WorstPaths(b.report)
	header := []string{"from", "to", "captures", "sent", "arrived", "lost", "reordered", "only missed by a capture", "fate unknown", "delay varies by", "rewritten"}
	return b.listing("Paths", "path", header, len(all), func(i int) listingRow { return pathRow(b.report, &all[i]) })
}

func pathRow(r *analyzer.Report, p *analyzer.Path) listingRow {
	cells := []string{r.Host(p.From).String(), r.Host(p.To).String(), r.CaptureLabel(p.FromCapture) + " and " + r.CaptureLabel(p.ToCapture)}
	for _, n := range []uint64{p.Sent, p.Arrived, p.Lost, p.Reordered, p.NotCaptured, p.Unknown} {
		if p.Estimated {
			cells = append(cells, "about "+words.Number(n))
		} else {
			cells = append(cells, words.Number(n))
		}
	}
	variation := ""
	if p.DelayVariation > 0 {
		variation = words.Duration(p.DelayVariation)
	}
	return listingRow{append(cells, variation, strings.Join(p.Rewrites, ", ")), p.Lost > 0}
}
