package ladder

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// PointKind is what a point of a plot stands for. Later kinds are drawn over earlier ones.
type PointKind uint8

// The kinds of point.
const (
	PointData PointKind = iota
	PointAck            // or a READ response
	PointResend
	PointLost
	PointNAK // or, on iWARP, a Terminate or reset

	pointKinds
)

// String returns the kind's name in a legend.
func (k PointKind) String() string {
	return [pointKinds]string{"data", "ACK", "resend", "lost", "NAK"}[k]
}

// Point is one packet in a time-sequence plot.
type Point struct {
	// At counts from the ladder's Start.
	At time.Duration
	// Position counts from the series' Origin, and does not wrap.
	Position int64
	Capture  int
	Frame    uint64
}

// Series is one side's requests and the answers to them.
type Series struct {
	// Points has a list for each PointKind, in the order of time. Each list is
	// thinned by itself, so a rare kind is complete however much data there is.
	Points [pointKinds][]Point
	// Totals counts the packets of each kind, of which Points may be a sample. A
	// resend that was lost is of both kinds.
	Totals [pointKinds]uint64
	// Origin is the PSN, or the position in the TCP stream, of the first packet.
	Origin uint32
	// Unit is what a position counts: "PSN" or "byte".
	Unit string
	// The points lie within these bounds.
	From, To  time.Duration
	Low, High int64
}

// Empty reports whether there is nothing to plot.
func (s *Series) Empty() bool { return s.Totals == [pointKinds]uint64{} }

// Thinned reports whether points were left out.
func (s *Series) Thinned() bool {
	for kind, points := range s.Points {
		if uint64(len(points)) < s.Totals[kind] {
			return true
		}
	}
	return false
}

type plot struct {
	iwarp bool
	limit int
	sides [2]trace
}

// trace is a Series in the making.
type trace struct {
	Series
	started  bool
	sequence uint32 // of the latest point
	position int64
	// grain is the binary logarithm of the slice of time in which a kind keeps
	// only its first and last point. That keeps the corners of every stall.
	grain [pointKinds]uint8
}

func newPlot(iwarp bool, limit int) *plot { return &plot{iwarp: iwarp, limit: limit} }

func (p *plot) series() [2]Series {
	series := [2]Series{p.sides[0].Series, p.sides[1].Series}
	for i := range series {
		if series[i].Unit = "PSN"; p.iwarp {
			series[i].Unit = "byte"
		}
	}
	return series
}

func (p *plot) add(e *analyzer.Event, at time.Duration) {
	if e.Marks&analyzer.MarkDuplicate != 0 || e.Echo {
		return
	}
	own, other := &p.sides[1], &p.sides[0]
	if e.FromClient {
		own, other = other, own
	}
	point := Point{At: at, Capture: e.Capture, Frame: e.Frame}
	switch answer := e.Kind == analyzer.EventAck || e.Kind == analyzer.EventResponse; {
	case e.Kind == analyzer.EventRequest, p.iwarp && e.Kind == analyzer.EventResponse:
		p.putData(own, e, point)
	case p.iwarp && !other.started:
		// TCP acknowledges a stream even if only the handshake was in it.
	case answer:
		p.put(other, PointAck, e.Sequence, point)
	case isNAK(e):
		p.put(other, PointNAK, e.Sequence, point)
	case p.iwarp && e.Kind == analyzer.EventRefusal:
		p.put(other, PointNAK, other.sequence, point)
	}
}

func (p *plot) putData(t *trace, e *analyzer.Event, point Point) {
	resent, lost := e.Marks&analyzer.MarkResent != 0, e.Marks&badMarks != 0
	if resent {
		p.put(t, PointResend, e.Sequence, point)
	}
	if lost {
		p.put(t, PointLost, e.Sequence, point)
	}
	if !resent && !lost {
		p.put(t, PointData, e.Sequence, point)
	}
}

func (p *plot) put(t *trace, kind PointKind, sequence uint32, point Point) {
	switch {
	case !t.started:
		t.started, t.Origin, t.From, t.To = true, sequence, point.At, point.At
	case p.iwarp:
		t.position += int64(int32(sequence - t.sequence))
	default:
		t.position += int64(ib.PSN(sequence).Sub(ib.PSN(t.sequence)))
	}
	t.sequence, point.Position = sequence, t.position
	t.From, t.To = min(t.From, point.At), max(t.To, point.At)
	t.Low, t.High = min(t.Low, t.position), max(t.High, t.position)
	t.Totals[kind]++
	points := sample(t.Points[kind], point, t.grain[kind])
	for len(points) > p.limit {
		t.grain[kind]++
		all := points
		points = points[:0]
		for _, point := range all {
			points = sample(points, point, t.grain[kind])
		}
	}
	t.Points[kind] = points
}

// sample appends a point, in place of the last if that is neither the first nor
// now the last of its slice of time. A grain of 0 keeps all.
func sample(points []Point, next Point, grain uint8) []Point {
	slice := func(p Point) time.Duration { return max(p.At, 0) >> grain }
	if n := len(points); grain > 0 && n >= 2 && slice(points[n-2]) == slice(next) && slice(points[n-1]) == slice(next) {
		points = points[:n-1]
	}
	return append(points, next)
}
