package tui

import (
	"fmt"
	"slices"
	"strings"
)

// A split is side by side from wideScreen on, and otherwise one above the other:
//
//	─ Ladder ────────────────────│─ Finding ──────────────────
//	 16  │───────►│  SEND Only   │ the pinned text
//	►17  │◄───────│  RNR NAK     │─ 1 Finding  2 Packet ──────
//	     ┆        ┆  655 ms      │ the chosen side pane
const (
	wideScreen = 150
	// leastSide is the width that a packet's fields and bytes need.
	leastSide = 76
)

// pane is a part of a screen. Its view also says where in its content it is.
type pane interface {
	act(action)
	view(t *theme, s size, focused bool) (lines []line, position string)
	hints() []hint
}

type tab struct {
	name string
	pane pane
}

// split is a main pane, and side panes of which one is shown.
type split struct {
	main tab
	tabs []tab
	// pinned, if set, shows the first tab's text above any other on a wide screen.
	pinned text

	chosen    int
	onSide    bool
	maximized bool
	// justChosen is set from choosing a side pane, which leaves the keys with the main one, until that gets any.
	justChosen bool
}

func (s *split) side() pane { return s.tabs[s.chosen].pane }

// act takes the actions that arrange the panes, and gives any other to the pane in focus.
func (s *split) act(a action) {
	switch n := len(s.tabs); a {
	case actFocus:
		s.onSide, s.justChosen = !s.onSide, false
	case actMaximize:
		s.onSide, s.maximized = s.onSide || s.justChosen, !s.maximized
	case actPaneNext:
		s.choose((s.chosen + 1) % n)
	case actPanePrevious:
		s.choose((s.chosen + n - 1) % n)
	case actPane1, actPane2, actPane3, actPane4, actPane5, actPane6:
		s.choose(int(a - actPane1))
	case actZoomIn, actZoomOut, actDirection, actBurst, actScrollBack, actScrollOn:
		s.side().act(a)
	default:
		if s.onSide {
			s.side().act(a)
		} else {
			s.justChosen = false
			s.main.pane.act(a)
		}
	}
}

func (s *split) choose(tab int) {
	if tab < len(s.tabs) {
		s.chosen, s.onSide, s.justChosen = tab, s.onSide || s.maximized, true
	}
}

// retreat returns to the main pane in its usual place, and reports whether it was not there.
func (s *split) retreat() bool {
	moved := s.onSide || s.maximized
	s.onSide, s.maximized, s.justChosen = false, false, false
	return moved
}

func (s *split) hints(own ...hint) []hint {
	hints := []hint{{actBack, "back"}, {actFocus, "pane"}}
	if !s.onSide {
		hints = append(hints, s.main.pane.hints()...)
	}
	if s.onSide || !s.maximized {
		hints = append(hints, s.side().hints()...)
	}
	return slices.Concat(hints, []hint{{actMaximize, s.maximizeHint()}}, own)
}

func (s *split) maximizeHint() string {
	switch {
	case s.maximized:
		return "restore"
	case s.onSide || s.justChosen:
		return "enlarge " + strings.ToLower(s.tabs[s.chosen].name)
	}
	return "enlarge"
}

func (s *split) view(t *theme, all size) []line {
	switch {
	case s.maximized && s.onSide:
		return s.sideView(t, all)
	case s.maximized:
		return s.mainView(t, all)
	case all.width >= wideScreen:
		side := size{max(all.width*9/20, leastSide), all.height}
		pinned := s.pinnedView(t, size{side.width, all.height / 2})
		side.height -= len(pinned)
		return beside(s.mainView(t, size{all.width - side.width - 1, all.height}), span{"│", quiet}, append(pinned, s.sideView(t, side)...))
	}
	// A plot or the pane in focus gets the larger share, and the side whatever the main one leaves.
	share := all.height * 3 / 5
	if s.onSide || isChart(s.side()) {
		share = max(all.height/4, 3)
	}
	main := s.mainLines(t, size{all.width, share})
	return append(main, s.sideView(t, size{all.width, all.height - len(main)})...)
}

func isChart(p pane) bool {
	switch p.(type) {
	case *plotPane, *timelinePane:
		return true
	}
	return false
}

func (s *split) mainView(t *theme, room size) []line { return t.box(s.mainLines(t, room), room) }

func (s *split) mainLines(t *theme, room size) []line {
	lines, position := s.main.pane.view(t, size{room.width, room.height - 1}, !s.onSide)
	lines = append([]line{t.rule(paneTitle(s.main.name, !s.onSide), position, room.width)}, lines...)
	return lines[:min(len(lines), room.height)]
}

func (s *split) sideView(t *theme, room size) []line {
	lines, position := s.side().view(t, size{room.width, room.height - 1}, s.onSide)
	return t.box(append([]line{t.rule(s.tabBar(room.width), position, room.width)}, lines...), room)
}

// tabBar names every tab if there is room, and otherwise the chosen one.
func (s *split) tabBar(width int) line {
	var full, short line
	for i, tab := range s.tabs {
		name := fmt.Sprintf("%d %s", i+1, tab.name)
		if i == s.chosen {
			title := paneTitle("["+name+"]", s.onSide)
			full, short = append(full, title...), append(short, title...)
		} else {
			full, short = append(full, span{" " + name + " ", plain}), append(short, span{fmt.Sprintf(" %d ", i+1), plain})
		}
	}
	if full.width()+2 > width {
		return short
	}
	return full
}

func (s *split) pinnedView(t *theme, most size) []line {
	if s.pinned == nil || s.chosen == 0 {
		return nil
	}
	lines, more := s.pinned(t, most.width), ""
	if len(lines) == 0 {
		return nil
	}
	if len(lines) >= most.height {
		more = fmt.Sprintf("%v shows all", actPane1)
	}
	lines = append([]line{t.rule(paneTitle(s.tabs[0].name, false), more, most.width)}, lines...)
	return t.box(lines, size{most.width, min(len(lines), most.height)})
}
