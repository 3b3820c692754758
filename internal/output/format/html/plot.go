package html

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// box bounds the area between the axes, in the units of the template's viewBox.
type box struct{ Left, Right, Top, Bottom int }

func (b box) Width() int  { return b.Right - b.Left }
func (b box) Height() int { return b.Bottom - b.Top }

var plotArea = box{Left: 58, Right: 498, Top: 20, Bottom: 228}

const (
	// inset keeps marks off the axes.
	inset = 12
	// crowded is the number of marks of a kind from which they are drawn smaller.
	crowded = 40
)

// plot is some quantity against time.
type plot struct {
	Title, XTitle, YTitle string
	// Note ends the legend.
	Note string
	// Intervals lets the script work out a rate anew for the time in sight. Each is a
	// start and a length in nanoseconds, and its bytes.
	Intervals string
	// Step is the time over which each rate is taken.
	Step string

	X, Y    axis
	Traces  []trace
	Markers []marker
}

func (plot) Area() box { return plotArea }

// trace is all the points of one kind, as SVG path data. Its absolute commands are
// M, H and V only, which the script moves to zoom.
type trace struct {
	Class, Name, Total string
	Path, Sample       string
}

// marker is the moment at which a finding's trouble began.
type marker struct {
	At, Number, Class string
	Link              link
}

// A mark is path data relative to its point. A NAK's hangs below, clear of the packet that it refuses.
var marks = map[ladder.PointKind]struct{ class, large, small string }{
	ladder.PointData:   {"data", "m0-4v8", "m0-2v4"},
	ladder.PointAck:    {class: "ack"},
	ladder.PointResend: {"resend", "m0-4l4 4-4 4-4-4z", "m0-2l2 2-2 2-2-2z"},
	ladder.PointLost:   {"lost", "m-4-4l8 8m0-8l-8 8", "m-2-2l4 4m0-4l-4 4"},
	ladder.PointNAK:    {"nak", "m0 4l4 7h-8z", "m0 2l2.5 4h-5z"},
}

// sequencePlot is sequence against time, in the manner of tcptrace.
func sequencePlot(s *ladder.Series, side string) plot {
	p := plot{
		Title:  "What the " + side + " sent, and the answers",
		XTitle: "seconds since the first packet", X: timeAxis(s.From.Microseconds(), s.To.Microseconds()),
	}
	if s.Unit == "PSN" {
		p.Y, p.YTitle = heightAxis(s.Low, s.High, "PSNs", "thousands of PSNs", "millions of PSNs")
		p.YTitle += fmt.Sprintf(" after %#x", s.Origin)
	} else {
		p.Y, p.YTitle = heightAxis(s.Low, s.High, "bytes", "kB", "MB", "GB")
		p.YTitle += " of the stream"
	}
	if s.Thinned() {
		p.Note = "a sample is drawn"
	}
	for i, points := range s.Points {
		if kind := ladder.PointKind(i); len(points) > 0 {
			t := traceOf(kind, points, p.X, p.Y)
			t.Total = words.Number(s.Totals[kind])
			p.Traces = append(p.Traces, t)
		}
	}
	return p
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
	var last [2]string
	for i, p := range points {
		at := [2]string{x.at(p.At.Microseconds()), y.at(p.Position)}
		switch {
		case at == last:
		case kind == ladder.PointAck && i > 0:
			path.WriteString("H" + at[0] + "V" + at[1])
		default:
			path.WriteString("M" + at[0] + " " + at[1] + mark)
		}
		last = at
	}
	switch t.Sample = "M8 8" + shapes.large; kind {
	case ladder.PointAck:
		path.WriteString("H" + strconv.Itoa(plotArea.Right)) // so that a stall shows as a flat line
		t.Sample = "M1 12H8V5H15"
	case ladder.PointNAK:
		t.Sample = "M8 0" + shapes.large
	}
	t.Path = path.String()
	return t
}
