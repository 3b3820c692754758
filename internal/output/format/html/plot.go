package html

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// box bounds the area between the axes, in the units of the template's viewBox.
type box struct{ Left, Right, Top, Bottom int }

var plotArea = box{Left: 58, Right: 506, Top: 8, Bottom: 228}

const (
	// inset keeps marks off the axes.
	inset = 12
	// maxTicks is the most labels on an axis.
	maxTicks = 6
	// crowded is the number of marks of a kind from which they are drawn smaller.
	crowded = 40
)

// plot is sequence against time, in the manner of tcptrace.
type plot struct {
	Side, XTitle, YTitle string
	Thinned              bool

	Area           box
	XTicks, YTicks []tick
	Traces         []trace
}

type tick struct {
	At    int
	Label string
}

// trace is all the points of one kind, as SVG path data.
type trace struct {
	Class, Name, Total string
	Path, Sample       string
}

// A mark is path data relative to its point. A NAK's hangs below, clear of the packet that it refuses.
var marks = map[ladder.PointKind]struct{ class, large, small string }{
	ladder.PointData:   {"data", "m0-4v8", "m0-2v4"},
	ladder.PointAck:    {class: "ack"},
	ladder.PointResend: {"resend", "m0-4l4 4-4 4-4-4z", "m0-2l2 2-2 2-2-2z"},
	ladder.PointLost:   {"lost", "m-4-4l8 8m0-8l-8 8", "m-2-2l4 4m0-4l-4 4"},
	ladder.PointNAK:    {"nak", "m0 4l4 7h-8z", "m0 2l2.5 4h-5z"},
}

// axis maps values to coordinates.
type axis struct {
	low, high int64
	from, to  int
}

func (a axis) at(value int64) int {
	if a.high == a.low {
		return (a.from + a.to) / 2
	}
	return a.from + int(math.Round(float64(a.to-a.from)*float64(value-a.low)/float64(a.high-a.low)))
}

// step is the least of 1, 2, 5, 10 and so on that needs no more than maxTicks.
func (a axis) step() int64 {
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{power, 2 * power, 5 * power} {
			if (a.high-a.low)/step < maxTicks {
				return step
			}
		}
	}
}

func (a axis) ticks(label func(int64) string) []tick {
	var ticks []tick
	step := a.step()
	for i := a.low / step; i <= a.high/step; i++ {
		if value := i * step; a.low <= value && value <= a.high {
			ticks = append(ticks, tick{a.at(value), label(value)})
		}
	}
	return ticks
}

func plotOf(s *ladder.Series, side string) plot {
	// Time runs in microseconds, as in the ladder.
	x := axis{s.From.Microseconds(), s.To.Microseconds(), plotArea.Left + inset, plotArea.Right - inset}
	y := axis{s.Low, s.High, plotArea.Bottom - inset, plotArea.Top + inset}
	p := plot{
		Side: side, Thinned: s.Thinned(), Area: plotArea,
		XTitle: "seconds since the first packet", XTicks: x.ticks(seconds(x.step())),
		YTitle: fmt.Sprintf("PSNs after %#x", s.Origin), YTicks: y.ticks(scaled(y.step())),
	}
	if s.Unit != "PSN" {
		p.YTitle = "bytes of the stream"
	}
	for i, points := range s.Points {
		if kind := ladder.PointKind(i); len(points) > 0 {
			t := traceOf(kind, points, x, y)
			t.Total = words.Number(s.Totals[kind])
			p.Traces = append(p.Traces, t)
		}
	}
	return p
}

// seconds writes microseconds with the decimals that tell one step from the next.
func seconds(step int64) func(int64) string {
	decimals := 6
	for ; decimals > 0 && step%10 == 0; step /= 10 {
		decimals--
	}
	return func(micros int64) string {
		return fmt.Sprintf("%.*f", decimals, (time.Duration(micros) * time.Microsecond).Seconds())
	}
}

// scaled writes multiples of step in the largest unit that keeps them whole.
func scaled(step int64) func(int64) string {
	unit, suffixes := int64(1), []string{"", "k", "M", "G"}
	for len(suffixes) > 1 && step%(unit*1000) == 0 {
		unit, suffixes = unit*1000, suffixes[1:]
	}
	return func(n int64) string {
		if n == 0 {
			return "0"
		}
		return words.Number(n/unit) + suffixes[0]
	}
}

// traceOf draws acknowledgements as a staircase, and other points as marks.
func traceOf(kind ladder.PointKind, points []ladder.Point, x, y axis) trace {
	shapes := marks[kind]
	t := trace{Class: shapes.class, Name: kind.String()}
	mark := shapes.large
	if len(points) >= crowded {
		mark = shapes.small
	}
	var path strings.Builder
	var last [2]int
	for i, p := range points {
		switch at := [2]int{x.at(p.At.Microseconds()), y.at(p.Position)}; {
		case at == last:
		case kind == ladder.PointAck && i > 0:
			fmt.Fprintf(&path, "H%dV%d", at[0], at[1])
			last = at
		default:
			fmt.Fprintf(&path, "M%d %d%s", at[0], at[1], mark)
			last = at
		}
	}
	switch t.Sample = "M8 8" + shapes.large; kind {
	case ladder.PointAck:
		fmt.Fprintf(&path, "H%d", plotArea.Right) // so that a stall shows as a flat line
		t.Sample = "M1 12H8V5H15"
	case ladder.PointNAK:
		t.Sample = "M8 0" + shapes.large
	}
	t.Path = path.String()
	return t
}
