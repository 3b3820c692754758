package ladder

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// maxTransit is how far apart two sightings of one packet may be. It is well
// above a fabric's delay, and below the usual time between two attempts.
const maxTransit = 20 * time.Millisecond

type frame struct {
	capture int
	number  uint64
}

func frameOf(e *analyzer.Event) frame { return frame{e.Capture, e.Frame} }

// pins are the frames that a connection's findings cite.
type pins map[frame][]Pin

func pinsOf(r *analyzer.Report, id int) pins {
	p := pins{}
	for i := range r.Findings {
		f := &r.Findings[i]
		if !slices.Contains(f.Connections, id) {
			continue
		}
		for _, e := range f.Evidence {
			at := frame{e.Capture, e.Frame}
			p[at] = append(p[at], Pin{Finding: i, Check: f.Check, Severity: f.Severity, Label: e.Label})
		}
	}
	return p
}

// rows is the most that the evidence can take: each frame, its two neighbours,
// and what lies between it and the next.
func (p pins) rows() int { return len(p) * (3 + minFold) }

// echo is a cited frame that the ladder leaves out. Its pins go to the sender's
// own sighting of that packet.
type echo struct {
	event    analyzer.Event
	twin     frame
	distance time.Duration
}

func (c *echo) consider(e *analyzer.Event) {
	if e.Connection != c.event.Connection || e.Name != c.event.Name || identify(e) != identify(&c.event) {
		return
	}
	if distance := e.Time.Sub(c.event.Time).Abs(); distance < c.distance {
		c.twin, c.distance = frameOf(e), distance
	}
}

func (p pins) adopt(c *echo) {
	if c.distance < maxTransit {
		p[c.twin] = append(p[c.twin], p[frameOf(&c.event)]...)
	}
}
