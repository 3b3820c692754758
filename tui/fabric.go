package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// browsable is a catalog of any kind of row.
type browsable interface {
	title() string
	count(*analyzer.Report) string
	glimpse(*analyzer.Report) pane
	browse(*model, *analyzer.Report) screen
}

// fabricList is one of the lists of what lies outside connections, with the key that opens it.
type fabricList struct {
	hint
	browsable
	// none is what to say if a report has no rows for it.
	none string
}

var fabricLists = []fabricList{
	{hint{actLinks, "links"}, linkCatalog, "The capture shows no links: that takes the MADs of a sweep."},
	{hint{actEvents, "events"}, eventCatalog, "The capture has no sweeps, traps or changes of a port or a subnet manager."},
	{hint{actExchanges, "MADs"}, exchangeCatalog, "The capture has no MAD exchanges, apart from the CM's, which are in the ladders."},
	{hint{actDatagrams, "datagrams"}, flowCatalog, "The capture has no UD packets other than MADs."},
}

// browse opens the list of that key in place of any other, and closes it if it is open.
func (m *model) browse(a action) tea.Cmd {
	l, r := fabricLists[slices.IndexFunc(fabricLists, func(l fabricList) bool { return l.action == a })], m.feed.report
	if r == nil {
		return nil
	}
	if l.count(r) == "" {
		return m.say("%s", l.none)
	}
	var cmd tea.Cmd
	if open, ok := m.top().(interface{ listed() string }); ok {
		if cmd = m.pop(); open.listed() == l.title() {
			return cmd
		}
	}
	return tea.Batch(cmd, m.push(l.browse(m, r)))
}

// menuItem is a list that a report has rows for.
type menuItem struct {
	fabricList
	summary string
	// preview is set only where the menu is shown.
	preview pane
}

func menuOf(r *analyzer.Report) (menu []menuItem) {
	for _, l := range fabricLists {
		item := menuItem{fabricList: l, summary: l.count(r)}
		if item.summary == "" {
			continue
		}
		if len(r.Connections) == 0 {
			item.preview = l.glimpse(r)
		}
		menu = append(menu, item)
	}
	return menu
}

// fabricPane stands in for the connections of a capture that has none.
func (o *overview) fabricPane(s size) []line {
	const nameWidth = 16
	t, menu := o.m.theme, o.shown.menu
	lines := []line{t.rule(paneTitle("Fabric", !o.onFindings), "no connections", s.width)}
	rows := list{len(menu), func(i int) []line {
		return []line{{{menu[i].action.String() + " ", accent}, {words.Pad(menu[i].title(), nameWidth), strong}, {menu[i].summary, plain}}}
	}, pointerIf(!o.onFindings, pointerHidden)}
	return append(lines, o.menu.draw(t, rows, size{s.width, s.height - len(lines)})...)
}

func (o *overview) fabricPreview(s size) []line {
	t, item := o.m.theme, o.shown.menu[o.menu.at]
	lines, _ := item.preview.view(t, size{s.width, s.height - 1}, false)
	return append([]line{t.rule(paneTitle(item.title(), false), actOpen.String()+" opens", s.width)}, lines...)
}
