package tui

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func frameName(r *analyzer.Report, id frameID) string {
	return ladder.FrameName(r, id.capture, id.number)
}

// parseFrame takes a frame as the viewer writes it: "164", "frame 1,204" or "B:153".
func parseFrame(r *analyzer.Report, typed string) (frameID, error) {
	text := strings.TrimLeft(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "frame "), " #")
	colon := strings.LastIndexByte(text, ':') + 1
	number, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(text[colon:]), ",", ""), 10, 64)
	if err != nil || number == 0 {
		return frameID{}, fmt.Errorf("%q is no frame; type one as in %s", typed, frameName(r, frameID{number: 1}))
	}
	for i, c := range r.Captures {
		id, label := frameID{i, number}, text[:colon]
		switch {
		case !strings.EqualFold(label, r.CaptureLabel(i)+":") && (label != "" || len(r.Captures) > 1):
		case number > c.Packets && r.Partial:
			return id, fmt.Errorf("only %s of %s have been read", words.Count(c.Packets, "frame"), c.Name)
		case number > c.Packets:
			return id, fmt.Errorf("%s has only %s", c.Name, words.Count(c.Packets, "frame"))
		default:
			return id, nil
		}
	}
	return frameID{}, fmt.Errorf("name one of the captures too, as in %s; %v lists them", frameName(r, frameID{number: number}), actCapture)
}

func (m *model) askFrame() tea.Cmd {
	if m.feed.report == nil {
		return nil
	}
	return m.ask(prompt{label: "Go to frame", accepted: func(typed string) (tea.Cmd, bool) {
		id, err := parseFrame(m.feed.report, typed)
		if err != nil {
			return m.complain(err), false
		}
		return m.goTo(m.feed.report, id), true
	}}, "")
}

// goTo shows a frame in its connection's ladder, or alone if it has none.
func (m *model) goTo(r *analyzer.Report, id frameID) tea.Cmd {
	open, _ := m.top().(*connectionScreen)
	if open != nil && open.ladder.jumpToFrame(id) {
		return open.arrive()
	}
	archive := m.archive
	return lookUp(m,
		func(ctx context.Context) (analyzer.Event, error) { return archive.locate(ctx, r, id) },
		func(e analyzer.Event) tea.Cmd {
			c := r.Connection(e.Connection)
			switch {
			case c == nil:
				return m.push(newFrameScreen(m, r, frameRef{frameID: id, event: e}, "It is no packet of a connection that is listed."))
			case open != nil && open.connection.ID == c.ID:
				open.goal = id
				return open.pursue()
			}
			s := newConnectionScreen(m, r, c, nil)
			s.goal, s.ladder.cursor.follow = id, false
			return m.push(s)
		})
}

// lookUp reads the capture in the background. Going back, or to another screen, abandons it.
func lookUp[T any](m *model, work func(context.Context) (T, error), found func(T) tea.Cmd) tea.Cmd {
	return start(m.workers, &m.looking, work, func(result T, err error) tea.Cmd {
		switch {
		case errors.Is(err, analyzer.ErrNoReplay):
			return m.say("That needs the packets, and this capture cannot be read again. Save it to a file and open that.")
		case err != nil:
			return m.complain(err)
		}
		return found(result)
	})
}

// frameScreen is a packet that no ladder has a row for.
type frameScreen struct {
	m      *model
	report *analyzer.Report
	frame  frameRef
	why    string
	packet packetPane
}

func newFrameScreen(m *model, r *analyzer.Report, frame frameRef, why string) *frameScreen {
	return &frameScreen{m, r, frame, why, newPacketPane(m)}
}

func (s *frameScreen) title() line {
	return line{{"Frame " + frameName(s.report, s.frame.frameID) + "  ", strong}, {s.report.Captures[s.frame.capture].Name, plain}}
}

func (s *frameScreen) refresh() tea.Cmd { return s.packet.show(s.report, s.frame) }

func (s *frameScreen) close() { s.packet.reading.stop() }

func (s *frameScreen) hints() []hint {
	return []hint{{actBack, "back"}, {actGoTo, "go to frame"}, {actCopy, "copy filter"}}
}

func (s *frameScreen) act(a action) tea.Cmd {
	switch a {
	case actBack:
		return s.m.pop()
	case actCopy:
		return s.m.copyFrames(s.report, s.frame.frameID)
	}
	s.packet.act(a)
	return nil
}

func (s *frameScreen) view(room size) []line {
	t := s.m.theme
	why := t.wrap(inked(quiet, s.why), room.width, 0)
	lines, position := s.packet.view(t, size{room.width, room.height - len(why) - 1}, true)
	return append(append(why, t.rule(paneTitle("Packet", true), position, room.width)), lines...)
}
