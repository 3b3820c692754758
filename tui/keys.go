package tui

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// action is what a key asks for. Each screen gives it its own meaning.
type action uint8

const (
	actNone action = iota
	actUp
	actDown
	actPageUp
	actPageDown
	actHalfUp
	actHalfDown
	actFirst
	actLast
	actOpen
	actBack
	actFocus
	actNext
	actPrevious
	actFilter
	actSortNext
	actSortPrevious
	actReverse
	actMark
	actGoTo
	actLinks
	actEvents
	actExchanges
	actDatagrams
	actExplain
	actPaneNext
	actPanePrevious
	actPane1
	actPane2
	actPane3
	actPane4
	actPane5
	actPane6
	actMaximize
	actClock
	actZoomIn
	actZoomOut
	actDirection
	actBurst
	actScrollBack
	actScrollOn
	actCopy
	actCopyEvidence
	actSave
	actExport
	actPause
	actFollow
	actTimeline
	actCapture
	actHelp
	actRedraw
	actSuspend
	actQuit
)

type binding struct {
	action action
	key.Binding
}

func bind(a action, label, help string, keys ...string) binding {
	return binding{a, key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, help))}
}

// keyMap is the one place that names keys. The help and the hints are drawn from it.
var keyMap = []struct {
	title    string
	bindings []binding
}{
	{"Moving", []binding{
		bind(actUp, "Up k", "one row up", "up", "k"),
		bind(actDown, "Down j", "one row down", "down", "j"),
		bind(actPageUp, "PgUp Ctrl-B", "a page up", "pgup", "ctrl+b"),
		bind(actPageDown, "PgDn Ctrl-F", "a page down", "pgdown", "ctrl+f"),
		bind(actHalfUp, "Ctrl-U", "half a page up", "ctrl+u"),
		bind(actHalfDown, "Ctrl-D", "half a page down", "ctrl+d"),
		bind(actFirst, "Home g", "the first row", "home", "g"),
		bind(actLast, "End G", "the last row", "end", "G"),
		bind(actOpen, "Enter", "open the row; unfold or fold packets and layers", "enter"),
		bind(actBack, "Esc", "go back; clear the filter, the search or the marks", "esc", "backspace"),
		bind(actFocus, "Tab", "move to the other pane", "tab", "shift+tab"),
		bind(actNext, "n", "the next finding, piece of evidence, match or troubled row", "n"),
		bind(actPrevious, "N", "the previous one", "N"),
		bind(actFilter, "/", "filter a list, or search a ladder; !word excludes", "/"),
		bind(actGoTo, ":", "go to a frame, as in 164 or B:153", ":"),
	}},
	{"Lists", []binding{
		bind(actSortNext, ">", "sort by the next column", ">"),
		bind(actSortPrevious, "<", "sort by the previous column", "<"),
		bind(actReverse, "r", "reverse the order", "r"),
		bind(actMark, "Space", "mark a connection for saving", "space"),
		bind(actExplain, "e", "explain the check", "e"),
	}},
	{"The fabric", []binding{
		bind(actLinks, "L", "the subnet's links", "L"),
		bind(actEvents, "E", "its sweeps, traps, and changes of ports and managers", "E"),
		bind(actExchanges, "m", "the MAD exchanges", "m"),
		bind(actDatagrams, "u", "the flows of other UD packets", "u"),
	}},
	{"In a connection", []binding{
		bind(actPaneNext, "Right l", "the next side pane", "right", "l"),
		bind(actPanePrevious, "Left h", "the previous side pane", "left", "h"),
		bind(actPane1, "1", "the finding", "1"),
		bind(actPane2, "2", "the packet's fields and bytes", "2"),
		bind(actPane3, "3", "declared and observed parameters", "3"),
		bind(actPane4, "4", "the plot of PSN against time", "4"),
		bind(actPane5, "5", "the check's explanation", "5"),
		bind(actPane6, "6", "the timeline of rate against time", "6"),
		bind(actMaximize, "z", "enlarge the pane just chosen or moved in, or restore it", "z"),
		bind(actClock, "w", "count time from the connection, the capture or the row above", "w"),
	}},
	{"Plots and bytes", []binding{
		bind(actZoomIn, "+", "zoom in, around the cursor", "+", "="),
		bind(actZoomOut, "-", "zoom out", "-"),
		bind(actBurst, "b", "zoom a timeline to its next burst", "b"),
		bind(actDirection, "d", "plot the other direction, or the next host", "d"),
		bind(actScrollBack, "[", "move back in a timeline, or in the packet's bytes", "["),
		bind(actScrollOn, "]", "move on", "]"),
	}},
	{"Sharing", []binding{
		bind(actCopy, "y", "copy the Wireshark filter of the connection, finding or row", "y"),
		bind(actCopyEvidence, "Y", "copy that of the finding's evidence", "Y"),
		bind(actSave, "s", "save the connection, or those marked, as pcapng", "s"),
		bind(actExport, "x", "export a ladder or a list as text, the connections as CSV", "x"),
	}},
	{"Anywhere", []binding{
		bind(actPause, "p", "pause the screen while reading goes on", "p"),
		bind(actFollow, "f", "follow the latest row", "f"),
		bind(actTimeline, "t", "the whole job's rate against time", "t"),
		bind(actCapture, "i", "what the capture holds, and what it missed", "i"),
		bind(actHelp, "?", "this help", "?"),
		bind(actRedraw, "Ctrl-L", "draw the screen again", "ctrl+l"),
		bind(actSuspend, "Ctrl-Z", "suspend", "ctrl+z"),
		bind(actQuit, "q", "quit", "q", "ctrl+c"),
	}},
}

func findBinding(match func(binding) bool) binding {
	for _, group := range keyMap {
		if i := slices.IndexFunc(group.bindings, match); i >= 0 {
			return group.bindings[i]
		}
	}
	return binding{}
}

func actionOf(msg tea.KeyPressMsg) action {
	return findBinding(func(b binding) bool { return key.Matches(msg, b.Binding) }).action
}

// String names the action's keys.
func (a action) String() string {
	return findBinding(func(b binding) bool { return b.action == a }).Help().Key
}

// hint is an action worth a mention at the foot of the screen.
type hint struct {
	action action
	label  string
}

// hintLine has as many of the hints as fit, and always those for help and quitting.
func hintLine(hints []hint, width int) line {
	draw := func(h hint) line { return line{{h.action.String(), strong}, {" " + h.label + "  ", plain}} }
	var shown line
	always := append(draw(hint{actHelp, "help"}), draw(hint{actQuit, "quit"})...)
	always[len(always)-1].text = " quit"
	for _, h := range hints {
		if shown.width()+draw(h).width()+always.width() <= width {
			shown = append(shown, draw(h)...)
		}
	}
	return append(shown, always...)
}
