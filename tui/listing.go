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

var connectionColumns = []column[*connection]{
	{title: "ID", right: true, cell: func(c *connection) string { return strconv.Itoa(c.ID) }},
	{title: "VERDICT", cell: func(c *connection) string { return verdictOf(c).text }, ink: func(c *connection) ink { return verdictOf(c).ink }},
	endColumn("CLIENT", func(c *connection) analyzer.Endpoint { return c.Client }),
	endColumn("SERVER", func(c *connection) analyzer.Endpoint { return c.Server }),
	{title: "QPS", spare: 1, cell: view.QPPair},
	{title: "FABRIC", spare: 6, cell: func(c *connection) string { return c.Fabric + " " + c.Transport }},
	{title: "SERVICE", spare: 7, cell: func(c *connection) string { return c.Service }},
	{title: "START (UTC)", spare: 8, cell: func(c *connection) string { return timeOfDay(c.Start) }},
	{title: "DURATION", right: true, spare: 4, cell: func(c *connection) string { return words.Duration(c.End.Sub(c.Start)) }},
	{title: "PACKETS", right: true, spare: 5, cell: func(c *connection) string { return words.Number(c.Packets) }},
	{title: "DATA", right: true, spare: 2, cell: func(c *connection) string { return words.Bytes(c.Bytes) }},
	{title: "RESENT", right: true, spare: 3, cell: func(c *connection) string { return words.Number(c.Resent) }},
	{title: "CAUSE", cell: func(c *connection) string { return c.Cause }},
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
	compare      func(a, b *connection) int
}

const orderByID = 1

var orders = []order{
	{"worst first", "VERDICT", view.WorstFirst},
	orderByID: {"oldest first", "ID", func(a, b *connection) int { return a.ID - b.ID }},
	{"by client", "CLIENT", func(a, b *connection) int { return compareEnds(a.Client, b.Client) }},
	{"by server", "SERVER", func(a, b *connection) int { return compareEnds(a.Server, b.Server) }},
	{"longest first", "DURATION", func(a, b *connection) int { return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)) }},
	{"most packets first", "PACKETS", func(a, b *connection) int { return cmp.Compare(b.Packets, a.Packets) }},
	{"most data first", "DATA", func(a, b *connection) int { return cmp.Compare(b.Bytes, a.Bytes) }},
	{"most resends first", "RESENT", func(a, b *connection) int { return cmp.Compare(b.Resent, a.Resent) }},
	{"by cause", "CAUSE", compareCauses},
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

// columns are those of the table, with the one that is sorted by sure to stay.
func (q query) columns() []column[*connection] {
	columns := slices.Clone(connectionColumns)
	for i := range columns {
		if columns[i].title == orders[q.order].column {
			columns[i].spare = 0
		}
	}
	return columns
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

// listing is all that the overview needs of a report and cannot work out for each drawing.
type listing struct {
	report      *analyzer.Report
	query       query
	summary     view.Summary
	caveats     []view.Remark
	connections []*connection
	menu        []menuItem
}

// leadsWithFabric reports whether the menu takes the place of the connections.
func (l *listing) leadsWithFabric() bool { return len(l.report.Connections) == 0 && len(l.menu) > 0 }

func newListing(ctx context.Context, r *analyzer.Report, q query) (*listing, error) {
	l := &listing{report: r, query: q, summary: view.Summarize(r), caveats: view.Caveats(r), connections: view.InOrder(r), menu: menuOf(r)}
	if f := parseFilter(q.filter); len(f) > 0 {
		tags := tagsByConnection(r)
		l.connections = slices.DeleteFunc(l.connections, func(c *connection) bool {
			return ctx.Err() != nil || !f.matches(append(searchable(c), tags[c.ID]...)...)
		})
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	compare := orders[q.order].compare
	slices.SortFunc(l.connections, func(a, b *connection) int { return cmp.Or(compare(a, b), a.ID-b.ID) })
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
