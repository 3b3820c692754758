package tui

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// leastPlotSpan is the finest that most captures' clocks are.
const leastPlotSpan = 10 * time.Microsecond

// plotMarks come in the order they are drawn in: where two share a cell, the later shows.
var plotMarks = []struct {
	kind ladder.PointKind
	span
}{
	{ladder.PointAck, span{"·", good}},
	{ladder.PointData, span{"•", plain}},
	{ladder.PointResend, span{"R", warning}},
	{ladder.PointLost, span{"X", bad}},
	{ladder.PointNAK, span{"N", bad}},
}

// plotPane draws PSN against time, with a line at the ladder's selected packet.
type plotPane struct {
	ladder *ladderPane
	// zoom is how often the span of time has been halved.
	zoom    int
	flipped bool
}

func (p *plotPane) act(a action) {
	switch a {
	case actZoomIn:
		if s, _ := p.series(); s != nil && (s.To-s.From)>>(p.zoom+1) >= leastPlotSpan {
			p.zoom++
		}
	case actZoomOut:
		p.zoom = max(p.zoom-1, 0)
	case actDirection:
		p.flipped, p.zoom = !p.flipped, 0
	default:
		p.ladder.act(a)
	}
}

func (p *plotPane) hints() []hint {
	return []hint{{actZoomIn, "zoom"}, {actZoomOut, "out"}, {actDirection, "direction"}}
}

// series returns the direction with more trouble, or else with more data, unless the user flipped it.
func (p *plotPane) series() (s *ladder.Series, sender string) {
	if p.ladder.ladder == nil {
		return nil, ""
	}
	both := &p.ladder.ladder.Series
	weight := func(s *ladder.Series) []uint64 {
		return []uint64{s.Totals[ladder.PointResend] + s.Totals[ladder.PointLost] + s.Totals[ladder.PointNAK], s.Totals[ladder.PointData]}
	}
	if (slices.Compare(weight(&both[1]), weight(&both[0])) > 0) != p.flipped {
		return &both[1], "server"
	}
	return &both[0], "client"
}

func (p *plotPane) view(t *theme, room size, _ bool) ([]line, string) {
	s, sender := p.series()
	switch {
	case s == nil, s.Empty() && p.ladder.sketched:
		return []line{inked(quiet, " Reading…")}, ""
	case s.Empty() && p.ladder.ladder.Incomplete:
		return []line{inked(quiet, fmt.Sprintf(" The analysis kept none of the %s's requests. %v plots the other direction.", sender, actDirection))}, ""
	case s.Empty():
		return []line{inked(quiet, fmt.Sprintf(" The %s sent no requests. %v plots the other direction.", sender, actDirection))}, ""
	}
	now := s.From
	if r := p.ladder.selected(); r != nil {
		now = r.Event.Time.Sub(p.ladder.ladder.Start)
	}
	lines := t.wrap(p.legend(s, sender), room.width, 1)
	c := frameChart(s, now, p.zoom)
	position := ""
	if p.zoom > 0 {
		position = "×" + words.Number(1<<p.zoom)
	}
	return append(lines, c.draw(size{room.width, room.height - len(lines)})...), position
}

func (p *plotPane) legend(s *ladder.Series, sender string) line {
	l := inked(strong, fmt.Sprintf(" %s's %ss", sender, s.Unit))
	for _, mark := range plotMarks {
		if n := s.Totals[mark.kind]; n > 0 {
			l = append(l, blank(2), mark.span, span{fmt.Sprintf(" %v %s", mark.kind, words.Number(n)), plain})
		}
	}
	if p.ladder.sketched || p.ladder.ladder.Incomplete {
		l = append(l, span{"  (only those kept)", warning})
	} else if s.Thinned() {
		l = append(l, span{"  (a sample)", quiet})
	}
	return l
}

// chart is the part of a series that is in sight.
type chart struct {
	series        *ladder.Series
	from, to, now time.Duration
	low, high     int64
}

// frameChart centres the span of time on now, and fits the positions to what lies in it.
func frameChart(s *ladder.Series, now time.Duration, zoom int) chart {
	length := (s.To - s.From) >> zoom
	from := max(min(now-length/2, s.To-length), s.From)
	c := chart{series: s, from: from, to: from + length, now: now, low: math.MaxInt64, high: math.MinInt64}
	for _, points := range s.Points {
		for _, point := range points {
			if c.covers(point.At) {
				c.low, c.high = min(c.low, point.Position), max(c.high, point.Position)
			}
		}
	}
	if c.low > c.high {
		c.low, c.high = s.Low, s.High
	}
	return c
}

func (c *chart) covers(at time.Duration) bool { return at >= c.from && at <= c.to }

// scale maps a part of a whole to the nearest of some cells.
func scale(part, whole int64, cells int) int {
	return int(math.Round(float64(part) / float64(max(whole, 1)) * float64(cells-1)))
}

func (c *chart) label(position int64) string {
	const psnMask = 1<<24 - 1
	value := c.series.Origin + uint32(position)
	if c.series.Unit == "PSN" {
		return fmt.Sprintf("%#x", value&psnMask)
	}
	return fmt.Sprint(value)
}

func (c *chart) draw(room size) []line {
	const axisLines, labelEvery = 2, 4
	margin := max(len(c.label(c.low)), len(c.label(c.high))) + 1
	area := size{room.width - margin - 2, room.height - axisLines}
	if area.height < 1 {
		return nil
	}
	cells := c.cells(area)
	labels := map[int]string{}
	for i, steps := 0, max((area.height-1)/labelEvery, 1); i <= steps; i++ {
		position := c.low + (c.high-c.low)*int64(i)/int64(steps)
		labels[c.row(position, area.height)] = c.label(position)
	}
	var lines []line
	for y, row := range cells {
		axis := "│"
		if labels[y] != "" {
			axis = "┤"
		}
		lines = append(lines, append(inked(quiet, words.PadLeft(labels[y], margin)+axis), row...))
	}
	return append(lines,
		line{blank(margin), {"└" + strings.Repeat("─", area.width), quiet}},
		line{blank(margin), {timeLabels(c.from, c.to, area.width+1), quiet}})
}

func (c *chart) row(position int64, height int) int {
	return height - 1 - scale(position-c.low, c.high-c.low, height)
}

func (c *chart) cells(area size) []line {
	column := func(at time.Duration) int { return scale(int64(at-c.from), int64(c.to-c.from), area.width) }
	cells := make([]line, area.height)
	for y := range cells {
		if cells[y] = slices.Repeat(line{blank(1)}, area.width); c.covers(c.now) {
			cells[y][column(c.now)] = span{"┊", accent}
		}
	}
	for _, mark := range plotMarks {
		for _, point := range c.series.Points[mark.kind] {
			if c.covers(point.At) {
				cells[c.row(point.Position, area.height)][column(point.At)] = mark.span
			}
		}
	}
	return cells
}

// timeLabels are the seconds at both ends of an axis, with the span between them.
func timeLabels(from, to time.Duration, width int) string {
	left, right := fmt.Sprintf("%.6f", from.Seconds()), fmt.Sprintf("%.6f s", to.Seconds())
	middle := "(" + words.Duration(to-from) + ")"
	room := width - len(left) - len(right)
	return left + words.Pad(words.PadLeft(middle, (room+words.Width(middle))/2), room) + right
}
