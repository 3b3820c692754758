package tui

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

type connection = analyzer.Connection

// columns are those of the table, with the one that is sorted by sure to stay.
func (l *listing) columns() []column[*connection] {
	columns := slices.Concat(connectionColumns, l.paceColumns(), []column[*connection]{{title: "CAUSE", cell: func(c *connection) string { return c.Cause }}})
	for i := range columns {
		if columns[i].title == orders[l.query.order].column {
			columns[i].spare = 0
		}
	}
	return columns
}

var connectionColumns = []column[*connection]{
	{title: "ID", right: true, cell: func(c *connection) string { return strconv.Itoa(c.ID) }},
	{title: "VERDICT", cell: func(c *connection) string { return verdictOf(c).text }, ink: func(c *connection) ink { return verdictOf(c).ink }},
	endColumn("CLIENT", func(c *connection) analyzer.Endpoint { return c.Client }),
	endColumn("SERVER", func(c *connection) analyzer.Endpoint { return c.Server }),
	{title: "QPS", spare: 1, cell: view.QPPair},
	{title: "FABRIC", spare: 9, cell: func(c *connection) string { return c.Fabric + " " + c.Transport }},
	{title: "SERVICE", spare: 10, cell: func(c *connection) string { return c.Service }},
	{title: "START (UTC)", spare: 11, cell: func(c *connection) string { return timeOfDay(c.Start) }},
	{title: "DURATION", right: true, spare: 6, cell: func(c *connection) string { return words.Duration(c.End.Sub(c.Start)) }},
	{title: "PACKETS", right: true, spare: 8, cell: func(c *connection) string { return words.Number(c.Packets) }},
	{title: "DATA", right: true, spare: 2, cell: func(c *connection) string { return words.Bytes(c.Bytes) }},
	{title: "RESENT", right: true, spare: 4, cell: func(c *connection) string { return words.Number(c.Resent) }},
}

// endColumn keeps a host's name, and lets its address go, where both do not fit.
func endColumn(title string, end func(*connection) analyzer.Endpoint) column[*connection] {
	return column[*connection]{
		title: title, elastic: true,
		cell:  func(c *connection) string { return view.WithoutQP(end(c)) },
		short: func(c *connection) string { return cmp.Or(end(c).Name, view.WithoutQP(end(c))) },
	}
}

// retrying reports whether the capture ends before a connection's retries do. Its verdict is then unknown, yet it is not fine.
func retrying(c *connection) bool { return c.Verdict == analyzer.VerdictUnknown && c.Cause != "" }

func verdictOf(c *connection) span {
	if retrying(c) {
		return span{string(c.Verdict) + ", retrying", warning}
	}
	return span{string(c.Verdict), verdictInk[c.Verdict]}
}

// order is a way to sort connections. Ties stay in the order of their IDs.
type order struct {
	name, column string
	// It has one of these.
	compare func(a, b *connection) int
	measure func(pace) float64
}

const orderByID = 1

var orders = []order{
	{name: "worst first", column: "VERDICT", compare: view.WorstFirst},
	orderByID: {name: "oldest first", column: "ID", compare: func(a, b *connection) int { return a.ID - b.ID }},
	{name: "by client", column: "CLIENT", compare: func(a, b *connection) int { return compareEnds(a.Client, b.Client) }},
	{name: "by server", column: "SERVER", compare: func(a, b *connection) int { return compareEnds(a.Server, b.Server) }},
	{name: "longest first", column: "DURATION", compare: func(a, b *connection) int { return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)) }},
	{name: "most packets first", column: "PACKETS", compare: func(a, b *connection) int { return cmp.Compare(b.Packets, a.Packets) }},
	{name: "most data first", column: "DATA", compare: func(a, b *connection) int { return cmp.Compare(b.Bytes, a.Bytes) }},
	{name: "most resends first", column: "RESENT", compare: func(a, b *connection) int { return cmp.Compare(b.Resent, a.Resent) }},
	{name: "fastest first", column: "RATE", measure: func(p pace) float64 { return p.rate }},
	{name: "longest round trips first", column: "RTT P99", measure: func(p pace) float64 { return float64(p.p99) }},
	{name: "most time lost first", column: "TIME LOST", measure: func(p pace) float64 { return float64(p.lost) }},
	{name: "by cause", column: "CAUSE", compare: compareCauses},
}

func compareEnds(a, b analyzer.Endpoint) int {
	if a.Address == b.Address {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.QP, b.QP))
	}
	// A LID parses as the zero address. Of two LIDs or names, the shorter is the lower: gpu9 comes before gpu10.
	x, _ := netip.ParseAddr(a.Address)
	y, _ := netip.ParseAddr(b.Address)
	return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name), x.Compare(y), len(a.Address)-len(b.Address), cmp.Compare(a.Address, b.Address))
}

func compareCauses(a, b *connection) int {
	if a.Cause == "" || b.Cause == "" {
		return cmp.Compare(b.Cause, a.Cause)
	}
	return cmp.Compare(a.Cause, b.Cause)
}

// query says which connections to list, and in what order.
type query struct {
	filter   string
	order    int
	reversed bool
}

func (q query) String() string {
	text := orders[q.order].name
	if q.reversed {
		text += ", reversed"
	}
	if q.filter != "" {
		text += ", matching " + q.filter
	}
	return text
}

// digest is what the overview needs of a report, whatever the query, and cannot work out for each drawing.
type digest struct {
	report  *analyzer.Report
	summary view.Summary
	// remarks are the caveats, and then what moved.
	remarks []view.Remark
	menu    []menuItem
}

func newDigest(r *analyzer.Report) *digest {
	summary := view.Summarize(r)
	return &digest{r, summary, append(view.Caveats(r), view.Traffic(r, summary)...), menuOf(r)}
}

// leadsWithFabric reports whether the menu takes the place of the connections.
func (d *digest) leadsWithFabric() bool { return len(d.report.Connections) == 0 && len(d.menu) > 0 }

// listing is the answer to a query.
type listing struct {
	*digest
	archive     archive
	query       query
	connections []*connection
	paces       map[int]pace
}

func newListing(ctx context.Context, a archive, d *digest, q query) (*listing, error) {
	l := &listing{digest: d, archive: a, query: q, connections: view.InOrder(d.report), paces: map[int]pace{}}
	if f := parseFilter(q.filter); len(f) > 0 {
		tags := tagsByConnection(d.report)
		l.connections = slices.DeleteFunc(l.connections, func(c *connection) bool {
			return ctx.Err() != nil || !f.matches(append(searchable(c), tags[c.ID]...)...)
		})
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	by := orders[q.order]
	if by.measure != nil {
		return l, l.sortByPace(ctx, by.measure)
	}
	slices.SortFunc(l.connections, func(a, b *connection) int { return cmp.Or(by.compare(a, b), a.ID-b.ID) })
	if q.reversed {
		slices.Reverse(l.connections)
	}
	return l, nil
}

// tagsByConnection has the tags of each connection's findings, of which its cause is only the worst.
func tagsByConnection(r *analyzer.Report) map[int][]string {
	tags := map[int][]string{}
	for i := range r.Findings {
		tag := view.Tag(&r.Findings[i])
		for _, id := range r.Findings[i].Connections {
			tags[id] = append(tags[id], tag)
		}
	}
	return tags
}

func searchable(c *connection) []string {
	return []string{
		"#" + strconv.Itoa(c.ID), verdictOf(c).text, c.Cause, view.Carrier(c), view.QPPair(c), spellings(c.Client), spellings(c.Server),
	}
}

// spellings has the ways in which the viewer and the user's other tools write an endpoint.
func spellings(e analyzer.Endpoint) string {
	text := e.Address + "\n" + e.String()
	if e.Port != 0 {
		text += fmt.Sprintf("\nport %d :%[1]d", e.Port)
	}
	if e.QP != 0 {
		text += fmt.Sprintf("\nqp %#x %[1]d", e.QP)
	}
	return text
}
