package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// sender is a rate that a timeline can draw.
type sender struct {
	name    string
	figures *analyzer.Figures
}

// timelinePane draws a rate against time, with a cursor that it zooms around:
//
//	all hosts: 65.6 MB at 50.5 Gb/s
//	50.5 Gb/s┤  ▄██┊▆       ▂███
//	         └─────▲─────────────────
//	         0.000000  (10 s)  10.000000 s
//	at 2.500000 s: 48.1 Gb/s over 500 ms
type timelinePane struct {
	senders  []sender
	chosen   int
	findings []*analyzer.Finding

	// origin is what times count from, and whole how long there is to see.
	origin time.Time
	whole  time.Duration
	// length is how much is in sight, from from on. It is 0 for the whole.
	from, length time.Duration
	now          time.Duration
	// columns is how many were last drawn.
	columns int
}

// set keeps the cursor and the zoom, for a later snapshot.
func (p *timelinePane) set(start, end time.Time, senders []sender, findings []*analyzer.Finding) {
	if all := senders[0].figures.Timeline; len(all) > 0 && all[len(all)-1].End().After(end) {
		end = all[len(all)-1].End()
	}
	was := p.senders
	p.origin, p.whole, p.senders, p.findings = start, max(end.Sub(start), leastPlotSpan), senders, findings
	if was != nil {
		p.chosen = max(slices.IndexFunc(senders, func(s sender) bool { return s.name == was[p.chosen].name }), 0)
	}
	p.moveTo(p.now)
}

func (p *timelinePane) visible() time.Duration { return min(cmp.Or(p.length, p.whole), p.whole) }

// step is the time that one column stands for.
func (p *timelinePane) step() time.Duration {
	return max(p.visible()/time.Duration(max(p.columns, 1)), 1)
}

// moveTo scrolls as far as it must to keep the cursor in sight.
func (p *timelinePane) moveTo(now time.Duration) {
	p.now = min(max(now, 0), p.whole)
	p.from = max(min(p.from, p.now, p.whole-p.visible()), p.now-p.visible(), 0)
}

func (p *timelinePane) zoom(length time.Duration) {
	if p.length = max(length, leastPlotSpan); p.length >= p.whole {
		p.length = 0
	}
	p.from = p.now - p.visible()/2
	p.moveTo(p.now)
}

func (p *timelinePane) act(a action) {
	if len(p.senders) == 0 {
		return
	}
	switch a {
	case actZoomIn:
		p.zoom(p.visible() / 2)
	case actZoomOut:
		p.zoom(p.visible() * 2)
	case actDirection:
		p.chosen = (p.chosen + 1) % len(p.senders)
	case actBurst:
		p.nextBurst()
	case actUp, actScrollBack, actPanePrevious:
		p.moveTo(p.now - p.step())
	case actDown, actScrollOn, actPaneNext:
		p.moveTo(p.now + p.step())
	case actPageUp, actHalfUp:
		p.moveTo(p.now - p.visible()/2)
	case actPageDown, actHalfDown:
		p.moveTo(p.now + p.visible()/2)
	case actFirst:
		p.moveTo(0)
	case actLast:
		p.moveTo(p.whole)
	}
}

// nextBurst fills the pane with the next stretch in which data flowed, and after the last shows the whole again.
func (p *timelinePane) nextBurst() {
	for _, b := range p.senders[p.chosen].figures.Timeline.Bursts() {
		if start := b.Start.Sub(p.origin); p.length == 0 || start > p.now {
			p.now = start + b.Duration/2
			p.zoom(b.Duration + b.Duration/8)
			return
		}
	}
	p.zoom(p.whole)
}

func (p *timelinePane) hints() []hint {
	return []hint{{actZoomIn, "zoom"}, {actZoomOut, "out"}, {actBurst, "burst"}, {actDirection, "sender"}}
}

func (p *timelinePane) column(at time.Duration) int {
	return min(int(float64(at-p.from)/float64(p.visible())*float64(p.columns)), p.columns-1)
}

func (p *timelinePane) view(t *theme, room size, _ bool) ([]line, string) {
	const margin, below = 11, 3
	if len(p.senders) == 0 {
		return []line{inked(quiet, " Reading…")}, ""
	}
	s := p.senders[p.chosen]
	if len(s.figures.Timeline) == 0 {
		return t.wrap(labelled(strong, " "+s.name, "no data is known to have been delivered"), room.width, 1), ""
	}
	lines := t.wrap(labelled(strong, " "+s.name, view.Moved(s.figures)), room.width, 1)
	p.columns = max(room.width-margin-2, 1)
	rates := s.figures.Timeline.Rates(p.origin.Add(p.from), p.origin.Add(p.from+p.visible()), p.columns)
	at := p.column(p.now)
	for y, bars := range view.Bars(rates, max(room.height-len(lines)-below, 1), t.ascii) {
		axis := words.Pad("", margin) + "│"
		if y == 0 {
			axis = words.PadLeft(words.Rate(slices.Max(rates)), margin) + "┤"
		}
		lines = append(lines, append(inked(quiet, axis), withCursor([]rune(words.Pad(bars, p.columns)), at)...))
	}
	axis, marked := p.axis(at)
	reading := fmt.Sprintf(" at %.6f s: %s over %s", p.now.Seconds(), words.Rate(rates[at]), words.Duration(p.step()))
	position := ""
	if p.length > 0 {
		position = "×" + words.Number(int64(p.whole/p.length))
	}
	return append(lines,
		append(line{blank(margin)}, axis...),
		line{blank(margin), {timeLabels(p.from, p.from+p.visible(), p.columns+1), quiet}},
		append(inked(accent, reading), marked...)), position
}

func withCursor(cells []rune, at int) line {
	cursor := string(cells[at])
	if cursor == " " {
		cursor = "┊"
	}
	return line{{string(cells[:at]), plain}, {cursor, accent}, {string(cells[at+1:]), plain}}
}

// axis marks where each finding's trouble began, and names the worst at the cursor.
func (p *timelinePane) axis(cursor int) (axis, marked line) {
	axis = slices.Repeat(inked(quiet, "─"), p.columns)
	axis[cursor] = span{"┴", accent}
	for _, f := range slices.Backward(p.findings) {
		if at := f.Time.Sub(p.origin); at >= p.from && at <= p.from+p.visible() {
			if axis[p.column(at)] = (span{"▲", severityInk[f.Severity]}); p.column(at) == cursor {
				marked = append(line{blank(columnGutter)}, headline(f)...)
			}
		}
	}
	return append(inked(quiet, "└"), axis...), marked
}

// timelineScreen is the rate of the whole job, and of each host.
type timelineScreen struct {
	m *model
	timelinePane
	report   *analyzer.Report
	counting task
	// finding is the last that was stepped to, or -1.
	finding int
}

func (m *model) toggleTimeline() tea.Cmd {
	if _, open := m.top().(*timelineScreen); open {
		return m.pop()
	}
	return m.push(&timelineScreen{m: m, finding: -1})
}

func (s *timelineScreen) close() { s.counting.stop() }

func (s *timelineScreen) refresh() tea.Cmd {
	r, archive := s.m.feed.report, s.m.archive
	if r == nil || r == s.report || s.counting.busy() {
		return nil
	}
	return start(s.m.workers, &s.counting,
		func(context.Context) (*analyzer.Stats, error) { return archive.stats(r), nil },
		func(stats *analyzer.Stats, _ error) tea.Cmd {
			senders := []sender{{"all hosts", &stats.Total}}
			for _, h := range pointers(stats.Hosts) {
				if h.Bytes > 0 {
					senders = append(senders, sender{"from " + r.Host(h.Address).String(), &h.Figures})
				}
			}
			start, end := view.Span(r)
			s.report = r
			s.set(start, end, senders, slices.DeleteFunc(pointers(r.Findings), func(f *analyzer.Finding) bool { return f.Time.IsZero() || f.AboutCapture() }))
			return s.refresh()
		})
}

func (s *timelineScreen) act(a action) tea.Cmd {
	switch n := len(s.findings); {
	case a == actBack:
		return s.m.pop()
	case (a == actNext || a == actPrevious) && n == 0:
		return s.m.say("There is no finding to go to.")
	case a == actNext, a == actPrevious:
		if s.finding++; a == actPrevious {
			s.finding = max(s.finding-1, 0) + n - 1
		}
		s.finding %= n
		s.now = s.findings[s.finding].Time.Sub(s.origin)
		s.zoom(s.visible())
	default:
		s.timelinePane.act(a)
	}
	return nil
}

func (s *timelineScreen) title() line { return s.m.screens[0].title() }

func (s *timelineScreen) hints() []hint {
	return slices.Concat([]hint{{actBack, "back"}}, s.timelinePane.hints(), []hint{{actScrollOn, "later"}, {actScrollBack, "earlier"}, {actNext, "finding"}})
}

func (s *timelineScreen) view(room size) []line {
	lines, position := s.timelinePane.view(s.m.theme, size{room.width, room.height - 1}, true)
	return append([]line{s.m.theme.rule(paneTitle("Timeline", true), position, room.width)}, lines...)
}
