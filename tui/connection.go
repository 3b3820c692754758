package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The tabs of a connection.
const (
	tabFinding = iota
	tabPacket
	tabParameters
	tabPlot
	tabExplanation
	tabTimeline
)

// slowToReplay is the number of packets from which reading a capture again is a
// wait. Meanwhile the ladder shows what the analysis kept.
const slowToReplay = 100_000

// connectionScreen is one connection's ladder, with what explains it.
type connectionScreen struct {
	m *model
	split
	ladder   ladderPane
	packet   packetPane
	plot     plotPane
	timeline timelinePane
	// timed is the row that the timeline's cursor was last put on.
	timed frameID

	// These belong to one snapshot, which is the ladder's once there is one.
	report     *analyzer.Report
	connection *connection
	detail     analyzer.Detail
	findings   []*analyzer.Finding // the pinned one first

	// tried is the latest snapshot that a ladder was asked of, and rested when it is time for another.
	tried               *analyzer.Report
	rested              time.Time
	building, unfolding task
	// gone is set when the latest snapshot no longer has the connection.
	gone bool

	search search
	// goal is a frame to go to once the ladder has been read.
	goal frameID
}

func newConnectionScreen(m *model, r *analyzer.Report, c *connection, pinned *analyzer.Finding) *connectionScreen {
	s := &connectionScreen{m: m, packet: newPacketPane(m)}
	s.adopt(r, c, pinned)
	s.ladder.cursor.follow = m.options.Live && !m.feed.final && pinned == nil
	s.plot.ladder = &s.ladder
	s.main = tab{"Ladder", &s.ladder}
	s.tabs = []tab{
		tabFinding: {"Finding", &textPane{text: s.findingsText}},
		tabPacket:  {"Packet", &s.packet},
		tabParameters: {"Parameters", &textPane{text: func(t *theme, width int) []line {
			return parametersText(t, s.report, s.connection, &s.detail, width)
		}}},
		tabPlot:        {"Plot", &s.plot},
		tabExplanation: {"Explanation", &textPane{text: func(t *theme, width int) []line { return explanationText(t, m.archive, s.finding(), width) }}},
		tabTimeline:    {"Timeline", &s.timeline},
	}
	s.pinned = s.pinnedText
	if pinned == nil || m.size.width >= wideScreen {
		s.chosen = tabPacket
	}
	if slices.ContainsFunc(r.Captures, func(c analyzer.Capture) bool { return c.Packets >= slowToReplay }) && !m.options.Live {
		s.show(r, c, m.archive.sketch(r, c), true)
	}
	return s
}

func (s *connectionScreen) close() {
	s.building.stop()
	s.unfolding.stop()
	s.packet.reading.stop()
}

func (s *connectionScreen) adopt(r *analyzer.Report, c *connection, pinned *analyzer.Finding) {
	s.report, s.connection, s.detail, s.findings = r, c, s.m.archive.detail(c), view.FindingsOf(r, c.ID)
	s.pin(pinned)
	stats := s.m.archive.connectionStats(r, c)
	senders := []sender{{"both ways", &stats.Figures}, {"from the client", &stats.Directions[0]}, {"from the server", &stats.Directions[1]}}
	// A finding's time is that of its first connection.
	own := slices.DeleteFunc(view.FindingsOf(r, c.ID), func(f *analyzer.Finding) bool { return f.Connections[0] != c.ID })
	s.timeline.set(c.Start, c.End, senders, own)
}

func (s *connectionScreen) pin(f *analyzer.Finding) {
	if i := slices.IndexFunc(s.findings, func(g *analyzer.Finding) bool { return f != nil && sameFinding(f, g) }); i > 0 {
		s.findings[0], s.findings[i] = s.findings[i], s.findings[0]
	}
}

// finding returns the pinned finding, or nil.
func (s *connectionScreen) finding() *analyzer.Finding {
	if len(s.findings) == 0 {
		return nil
	}
	return s.findings[0]
}

// refresh lays out the ladder again. That reads the file, so it rests in between.
func (s *connectionScreen) refresh() tea.Cmd {
	r, c := s.m.feed.report, s.connection
	switch {
	case s.tried == nil:
		r = s.report
	case s.tried == r, s.building.busy(), !s.m.feed.final && time.Now().Before(s.rested):
		return nil
	default:
		c = successor(r, c)
	}
	if s.tried, s.gone = r, c == nil; s.gone {
		return nil
	}
	began, archive := time.Now(), s.m.archive
	return start(s.m.workers, &s.building,
		func(ctx context.Context) (*ladder.Ladder, error) { return archive.ladder(ctx, r, c) },
		func(l *ladder.Ladder, err error) tea.Cmd {
			s.rested = time.Now().Add(restFactor * time.Since(began))
			if s.ladder.err = err; err == nil {
				s.show(r, c, l, false)
			}
			return tea.Batch(s.pursue(), s.sync(), s.refresh())
		})
}

// successor finds a connection in a later snapshot. Its ID changes if earlier
// flows turn out to be two halves of one connection.
func successor(r *analyzer.Report, old *connection) *connection {
	sameEnds := func(c *connection) bool { return c.Client == old.Client && c.Server == old.Server }
	if c := r.Connection(old.ID); c != nil && c.Start.Equal(old.Start) && c.Client.Address == old.Client.Address {
		return c
	}
	var nearest *connection
	for i := range r.Connections {
		c := &r.Connections[i]
		if sameEnds(c) && (nearest == nil || c.Start.Sub(old.Start).Abs() < nearest.Start.Sub(old.Start).Abs()) {
			nearest = c
		}
	}
	return nearest
}

func (s *connectionScreen) show(r *analyzer.Report, c *connection, l *ladder.Ladder, sketched bool) {
	first := len(s.ladder.rungs) == 0
	s.adopt(r, c, s.finding())
	s.ladder.set(r, l, sketched)
	if f := s.finding(); first && f != nil {
		s.ladder.jumpToEvidence(f)
	}
}

// sync makes the side panes agree with the selected row.
func (s *connectionScreen) sync() tea.Cmd {
	row := s.ladder.selected()
	if row == nil {
		return nil
	}
	if id := frameOf(&row.Event); id != s.timed {
		s.timed = id
		s.timeline.moveTo(row.Event.Time.Sub(s.timeline.origin))
	}
	isPinned := func(p ladder.Pin) bool { return &s.report.Findings[p.Finding] == s.finding() }
	if len(row.Pins) > 0 && !slices.ContainsFunc(row.Pins, isPinned) {
		s.pin(&s.report.Findings[row.Pins[0].Finding])
	}
	if s.chosen != tabPacket || s.ladder.sketched {
		return nil
	}
	return s.packet.show(s.report, s.ladder.frame())
}

func (s *connectionScreen) act(a action) tea.Cmd {
	var cmd tea.Cmd
	switch m := s.m; {
	case a == actBack && s.search.text != "":
		s.search = search{}
	case a == actBack:
		if !s.retreat() {
			return m.pop()
		}
	case a == actCopy:
		return m.copyConnection(s.report, s.connection, s.ladder.current().capture)
	case a == actCopyEvidence:
		return m.copyEvidence(s.report, s.finding(), s.ladder.current().capture)
	case a == actSave:
		return m.saveConnections(s.report, []int{s.connection.ID})
	case a == actExport && s.ladder.ladder != nil:
		return m.exportText(s.report, "the ladder", fmt.Sprintf("connection-%d.txt", s.connection.ID), s.exported())
	case a == actExplain:
		s.choose(tabExplanation)
	case a == actFilter:
		return s.askSearch()
	case (a == actNext || a == actPrevious) && s.search.text != "":
		return s.nextHit(a)
	case a == actNext, a == actPrevious:
		cmd = m.say("%s", s.ladder.seek(a))
	case a == actClock:
		cmd = m.say("Times count from %s.", s.ladder.nextClock())
	case a == actFollow:
		s.ladder.act(a)
	case (a == actOpen || a == actMark) && !s.onSide:
		cmd = s.open()
	default:
		s.split.act(a)
	}
	return tea.Batch(cmd, s.sync())
}

// open unfolds or folds the selected row, or else goes to its packet.
func (s *connectionScreen) open() tea.Cmd {
	want, folds := s.ladder.toggle()
	if !folds {
		s.chosen, s.onSide = tabPacket, s.ladder.selected() != nil
	}
	return s.unfold(want, s.sync)
}

func (s *connectionScreen) unfold(want *page, then func() tea.Cmd) tea.Cmd {
	if want == nil || s.ladder.sketched {
		return nil
	}
	l, archive := s.ladder.ladder, s.m.archive
	return start(s.m.workers, &s.unfolding,
		func(ctx context.Context) ([]ladder.Row, error) { return archive.unfold(ctx, l, want.fold, want.skip) },
		func(rows []ladder.Row, err error) tea.Cmd {
			if err != nil {
				return s.m.complain(err)
			}
			want.rows = rows
			s.ladder.unfold(want)
			return then()
		})
}

func (s *connectionScreen) title() line { return s.heading(s.m.titleWidth()) }

// heading drops the fabric if it must, and then keeps the hosts' names or the ends of their addresses.
func (s *connectionScreen) heading(width int) line {
	t, c := s.m.theme, s.connection
	l := line{{fmt.Sprintf("Connection %d  ", c.ID), strong}, verdictOf(c), blank(columnGutter)}
	if all := inked(plain, t.clean(view.Ends(c)+"  "+view.Carrier(c))); l.width()+all.width() <= width {
		return append(l, all...)
	}
	arrow := t.clean(" → ")
	each := (width - l.width() - words.Width(arrow)) / 2
	end := func(e analyzer.Endpoint) string {
		if e.Name != "" && words.Width(e.String()) > each {
			return t.elide(t.clean(e.Name), each)
		}
		return t.elide(t.clean(e.String()), each)
	}
	return append(l, span{end(c.Client) + arrow + end(c.Server), plain})
}

func (s *connectionScreen) hints() []hint {
	var hints []hint
	if !s.m.feed.final {
		hints = []hint{{actPause, "pause"}, {actFollow, "follow"}}
	}
	hints = s.split.hints(append(hints, hint{actCopy, "copy filter"}, hint{actSave, "save"}, hint{actGoTo, "go to frame"}, hint{actExport, "export"}, hint{actClock, "time"})...)
	if i := slices.IndexFunc(hints, func(h hint) bool { return h.action == actNext }); i >= 0 && s.search.text != "" {
		hints[i].label = "next match"
	}
	return hints
}

func (s *connectionScreen) view(room size) []line {
	t := s.m.theme
	var lines []line
	if s.gone {
		lines = t.wrap(inked(warning, "The analysis no longer has this connection; this is how it was last seen."), room.width, 0)
	}
	// The finding stays in sight even where there is no room to pin it.
	if f := s.finding(); f != nil && (s.maximized || room.width < wideScreen && s.chosen != tabFinding) {
		lines = append(lines, headline(f))
	}
	if s.main.name = "Ladder"; s.unfolding.busy() {
		s.main.name = "Ladder: unfolding…"
	} else if s.search.text != "" {
		s.main.name = "Ladder, searching for " + s.search.text
	}
	return append(lines, s.split.view(t, size{room.width, room.height - len(lines)})...)
}

func (s *connectionScreen) pinnedText(t *theme, width int) []line {
	if s.finding() == nil {
		return nil
	}
	return findingText(t, s.report, s.finding(), s.ladder.current(), width)
}

func (s *connectionScreen) findingsText(t *theme, width int) []line {
	if len(s.findings) == 0 {
		nothing := "No check found anything on this connection."
		if s.connection.Verdict == analyzer.VerdictUnknown {
			nothing = "The packets show too little to judge this connection."
		}
		return append(t.wrap(inked(quiet, nothing), width, 0), overviewText(t, s.report, s.connection, &s.detail, width)...)
	}
	lines := s.pinnedText(t, width)
	for _, f := range s.findings[1:] {
		lines = slices.Concat(lines, []line{nil}, findingText(t, s.report, f, s.ladder.current(), width))
	}
	return lines
}

// exported is the ladder as it is folded now, and the findings.
func (s *connectionScreen) exported() []line {
	const width = 120
	t := s.m.theme
	lines := slices.Concat([]line{inked(plain, capturesTitle(s.report)), s.heading(2 * width), nil}, s.ladder.all(t, width))
	for _, f := range s.findings {
		lines = slices.Concat(lines, []line{nil}, findingText(t, s.report, f, frameID{}, width))
	}
	return lines
}
