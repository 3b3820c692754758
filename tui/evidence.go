package tui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// evidence is the screen of a finding that has no connection, and so no ladder:
// one about MADs, address resolution or the capture itself.
type evidence struct {
	m *model
	split
	frames evidenceList
	packet packetPane
}

func newEvidence(m *model, r *analyzer.Report, f *analyzer.Finding) *evidence {
	s := &evidence{m: m, frames: evidenceList{report: r, finding: f}, packet: newPacketPane(m)}
	s.main = tab{"Evidence", &s.frames}
	s.pinned = func(t *theme, width int) []line {
		return findingText(t, s.frames.report, s.frames.finding, s.frames.current().frameID, width)
	}
	s.tabs = []tab{
		tabFinding: {"Finding", &textPane{text: s.pinned}},
		tabPacket:  {"Packet", &s.packet},
		{"Explanation", &textPane{text: func(t *theme, width int) []line { return explanationText(t, m.archive, f, width) }}},
	}
	if s.onSide = len(f.Evidence) == 0; !s.onSide && m.size.width >= wideScreen {
		s.chosen = tabPacket
	}
	return s
}

func (s *evidence) close() { s.packet.reading.stop() }

// refresh keeps the finding as it was last seen if it has since cleared.
func (s *evidence) refresh() tea.Cmd {
	r, list := s.m.feed.report, &s.frames
	for i := range r.Findings {
		if f := &r.Findings[i]; list.report != r && sameFinding(f, list.finding) {
			list.report, list.finding = r, f
			list.cursor.settle(list.cursor.at, len(f.Evidence))
		}
	}
	return s.sync()
}

func (s *evidence) sync() tea.Cmd {
	if s.chosen != tabPacket {
		return nil
	}
	return s.packet.show(s.frames.report, s.frames.current())
}

func (s *evidence) act(a action) tea.Cmd {
	switch list := &s.frames; {
	case a == actBack:
		if !s.retreat() || len(list.finding.Evidence) == 0 {
			return s.m.pop()
		}
	case a == actNext, a == actPrevious:
		list.cursor.seek(a, len(list.finding.Evidence), func(int) bool { return true })
	case a == actCopy, a == actCopyEvidence:
		return s.m.copyEvidence(list.report, list.finding, list.current().capture)
	case a == actExport:
		return s.m.exportText(list.report, "the finding", list.finding.Check+".txt", s.pinned(s.m.theme, proseWidth))
	case a == actExplain:
		s.choose(len(s.tabs) - 1)
	case a == actOpen && !s.onSide:
		s.chosen, s.onSide = tabPacket, true
	default:
		s.split.act(a)
	}
	return s.sync()
}

func (s *evidence) title() line {
	f := s.frames.finding
	return line{{"Finding  ", strong}, {view.Tag(f), severityInk[f.Severity]}}
}

func (s *evidence) hints() []hint {
	return s.split.hints(hint{actCopy, "copy filter"}, hint{actExport, "export"})
}

func (s *evidence) view(room size) []line { return s.split.view(s.m.theme, room) }

// evidenceList is the frames that a finding cites.
type evidenceList struct {
	report  *analyzer.Report
	finding *analyzer.Finding
	cursor  cursor
}

const noEvidence = "The finding cites no frame."

func (p *evidenceList) current() frameRef {
	if len(p.finding.Evidence) == 0 {
		return frameRef{caption: noEvidence}
	}
	e := &p.finding.Evidence[p.cursor.at]
	return frameRef{frameID: frameID{e.Capture, e.Frame}, caption: e.Packet}
}

func (p *evidenceList) act(a action) { p.cursor.move(a, len(p.finding.Evidence)) }

func (p *evidenceList) hints() []hint { return []hint{{actOpen, "packet"}} }

func (p *evidenceList) view(t *theme, s size, focused bool) ([]line, string) {
	cited := p.finding.Evidence
	if len(cited) == 0 {
		return []line{inked(quiet, " "+noEvidence)}, ""
	}
	return p.cursor.draw(t, list{len(cited), func(i int) []line {
		return t.wrap(evidenceLine(p.report, &cited[i]), s.width-gutterWidth, 2)
	}, pointerIf(focused, pointerResting)}, s), p.cursor.position(len(cited))
}

func evidenceLine(r *analyzer.Report, e *analyzer.Evidence) line {
	return line{{"frame " + ladder.FrameName(r, e.Capture, e.Frame), accent}, {"  " + e.Packet + "  ", plain}, {e.Label, strong}}
}
