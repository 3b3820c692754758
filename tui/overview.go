package tui

import (
	"context"
	"maps"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// overview is the first screen: the verdict, the findings and the connections.
type overview struct {
	m     *model
	query query
	// shown is nil before the first snapshot. It trails the query while listing is busy.
	shown   *listing
	listing task

	findings, connections, menu cursor
	onFindings                  bool
	// touched is set once the user has taken over, after which the focus stays put.
	touched bool
	marked  map[int]bool
}

func newOverview(m *model) *overview { return &overview{m: m, marked: map[int]bool{}} }

func (o *overview) close() { o.listing.stop() }

func (o *overview) refresh() tea.Cmd {
	if r := o.m.feed.report; r == nil || o.listing.busy() || o.shown != nil && o.shown.report == r {
		return nil
	}
	return o.list()
}

func (o *overview) list() tea.Cmd {
	r, q, archive := o.m.feed.report, o.query, o.m.archive
	var d *digest
	if o.shown != nil && o.shown.report == r {
		d = o.shown.digest
	}
	return start(o.m.workers, &o.listing,
		func(ctx context.Context) (*listing, error) {
			if d == nil {
				d = newDigest(r)
			}
			return newListing(ctx, archive, d, q)
		},
		func(l *listing, _ error) tea.Cmd { // It fails only when cancelled.
			o.adopt(l)
			return o.refresh()
		})
}

// adopt keeps the selections, but for a cursor at the top, which stays with whatever comes first.
func (o *overview) adopt(l *listing) {
	finding, row := 0, 0
	if f := o.finding(); f != nil && o.findings.at > 0 {
		finding = slices.IndexFunc(l.report.Findings, func(g analyzer.Finding) bool { return sameFinding(f, &g) })
	}
	if c := o.connection(); c != nil && o.connections.at > 0 && (l.query == o.shown.query || l.query.filter == "" && o.shown.query.filter != "") {
		row = slices.IndexFunc(l.connections, func(d *connection) bool { return d.ID == c.ID })
	}
	o.shown = l
	o.findings.settle(finding, len(l.report.Findings))
	o.connections.settle(row, len(l.connections))
	o.menu.settle(o.menu.at, len(l.menu))
	if len(l.report.Findings) == 0 || !o.touched {
		o.onFindings = len(l.report.Findings) > 0 && (len(l.connections) == 0 || view.Leads(&l.report.Findings[0]))
	}
}

func (o *overview) finding() *analyzer.Finding {
	if o.shown == nil || len(o.shown.report.Findings) == 0 {
		return nil
	}
	return &o.shown.report.Findings[o.findings.at]
}

func (o *overview) connection() *connection {
	if o.shown == nil || len(o.shown.connections) == 0 {
		return nil
	}
	return o.shown.connections[o.connections.at]
}

// subject returns the selected finding with its first connection, or the
// selected connection with its worst finding. Either may be nil.
func (o *overview) subject() (*analyzer.Finding, *connection) {
	r := o.shown.report
	if f := o.finding(); o.onFindings && len(f.Connections) > 0 {
		return f, r.Connection(f.Connections[0])
	} else if o.onFindings {
		return f, nil
	}
	c := o.connection()
	if c == nil {
		return nil, nil
	}
	if findings := view.FindingsOf(r, c.ID); len(findings) > 0 {
		return findings[0], c
	}
	return nil, c
}

func (o *overview) act(a action) tea.Cmd {
	if o.shown == nil {
		return nil
	}
	o.touched = true
	findings := len(o.shown.report.Findings)
	switch a {
	case actFocus:
		o.onFindings = !o.onFindings && findings > 0
	case actNext, actPrevious:
		o.onFindings = o.findings.seek(a, findings, func(int) bool { return true })
	case actFilter, actSortNext, actSortPrevious, actReverse, actFollow, actBack:
		return o.arrange(a)
	case actMark:
		o.mark()
	case actExport:
		return o.m.exportConnections(o.shown)
	case actOpen, actPaneNext, actExplain, actCopy, actCopyEvidence, actSave:
		return o.use(a)
	default:
		o.move(a)
	}
	return nil
}

// move lets the arrows cross from one list into the other.
func (o *overview) move(a action) {
	findings, lower, rows := len(o.shown.report.Findings), &o.connections, len(o.shown.connections)
	if o.shown.leadsWithFabric() {
		lower, rows = &o.menu, len(o.shown.menu)
	}
	switch {
	case o.onFindings && a == actDown && o.findings.at == findings-1 && rows > 0:
		o.onFindings = false
	case o.onFindings:
		o.findings.move(a, findings)
	case a == actUp && lower.at == 0 && findings > 0:
		o.onFindings = true
	default:
		lower.move(a, rows)
	}
}

func (o *overview) arrange(a action) tea.Cmd {
	if o.shown.leadsWithFabric() && o.m.feed.final && o.query.filter == "" {
		return nil // There are no connections to arrange.
	}
	following := o.connections.follow
	o.connections.follow = false
	switch q := &o.query; {
	case a == actFilter:
		o.onFindings = false
		return o.m.askFilter(q.filter, func(text string) tea.Cmd {
			q.filter = text
			return o.list()
		})
	case a == actBack && q.filter == "":
		clear(o.marked)
		return nil
	case a == actBack:
		q.filter = ""
	case a == actFollow && following:
		return nil
	case a == actFollow:
		q.order, q.reversed, o.connections.follow = orderByID, false, true
	case a == actReverse:
		q.reversed = !q.reversed
	case a == actSortNext:
		q.order, q.reversed = (q.order+1)%len(orders), false
	case a == actSortPrevious:
		q.order, q.reversed = (q.order+len(orders)-1)%len(orders), false
	}
	o.onFindings = false
	return o.list()
}

// mark takes the selected connection, or all of the selected finding's.
func (o *overview) mark() {
	ids := o.selectedIDs()
	unmark := len(ids) > 0 && o.marked[ids[0]]
	for _, id := range ids {
		if o.marked[id] = true; unmark {
			delete(o.marked, id)
		}
	}
	if !o.onFindings {
		o.connections.move(actDown, len(o.shown.connections))
	}
}

func (o *overview) selectedIDs() []int {
	if o.onFindings {
		return o.finding().Connections
	}
	if c := o.connection(); c != nil {
		return []int{c.ID}
	}
	return nil
}

func (o *overview) use(a action) tea.Cmd {
	m, r := o.m, o.shown.report
	f, c := o.subject()
	switch {
	case a == actSave && len(o.marked) > 0:
		return m.saveConnections(r, slices.Sorted(maps.Keys(o.marked)))
	case a == actSave:
		return m.saveConnections(r, o.selectedIDs())
	case (a == actOpen || a == actPaneNext) && !o.onFindings && o.shown.leadsWithFabric():
		return m.browse(o.shown.menu[o.menu.at].action)
	case f == nil && c == nil:
		return nil
	case a == actExplain && f == nil:
		return m.say("Connection %d has no finding to explain.", c.ID)
	case a == actExplain:
		return m.read("Explanation", func(t *theme, width int) []line { return explanationText(t, m.archive, f, width) })
	case a == actCopyEvidence, a == actCopy && o.onFindings:
		return m.copyEvidence(r, f, 0)
	case a == actCopy:
		return m.copyConnection(r, c, 0)
	case c == nil:
		return m.push(newEvidence(m, r, f))
	}
	return m.push(newConnectionScreen(m, r, c, f))
}

func (o *overview) hints() []hint {
	hints := []hint{{actOpen, "open"}}
	if o.query.filter != "" || len(o.marked) > 0 {
		hints = append(hints, hint{actBack, "clear"})
	}
	if !o.m.feed.final {
		hints = append(hints, hint{actPause, "pause"}, hint{actFollow, "follow"})
	}
	switch {
	case o.shown == nil:
	case o.shown.leadsWithFabric():
		return append(hints, hint{actFocus, "pane"}, hint{actExplain, "explain"}, hint{actGoTo, "go to frame"}, hint{actCapture, "capture"})
	default:
		for _, item := range o.shown.menu {
			hints = append(hints, item.hint)
		}
	}
	return append(hints, hint{actFocus, "pane"}, hint{actFilter, "filter"}, hint{actSortNext, "sort"}, hint{actTimeline, "timeline"}, hint{actExplain, "explain"},
		hint{actCopy, "copy filter"}, hint{actSave, "save"}, hint{actMark, "mark"}, hint{actGoTo, "go to frame"}, hint{actExport, "export"}, hint{actCapture, "capture"})
}
