package ladder

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// Pin ties a packet to a finding that cites it.
type Pin struct {
	// Finding is an index into the report's findings.
	Finding  int
	Check    string
	Severity analyzer.Severity
	Label    string
	// Capture and Frame are what the finding cites. A ladder shows a packet once,
	// as its sender's capture has it, so the row's own may be another's.
	Capture int
	Frame   uint64
	// FrameName is the two in words.
	FrameName string
}

type frame struct {
	capture int
	number  uint64
}

func frameOf(e *analyzer.Event) frame { return frame{e.Capture, e.Frame} }

// pins are the packets that a connection's findings cite, under each of their frames.
type pins map[frame]cited

type cited struct {
	pins []Pin
	// twinned is set if the capture at the other end is known to hold the same packet.
	twinned bool
}

func pinsOf(r *analyzer.Report, c *analyzer.Connection) pins {
	p := pins{}
	for i := range r.Findings {
		f := &r.Findings[i]
		if !slices.Contains(f.Connections, c.ID) {
			continue
		}
		for _, e := range f.Evidence {
			frames := []frame{{e.Capture, e.Frame}}
			if capture, number, ok := c.SamePacket(e.Capture, e.Frame); ok {
				frames = append(frames, frame{capture, number})
			}
			pin := Pin{i, f.Check, f.Severity, e.Label, e.Capture, e.Frame, FrameName(r, e.Capture, e.Frame)}
			for _, at := range frames {
				p[at] = cited{append(p[at].pins, pin), len(frames) > 1}
			}
		}
	}
	return p
}

// admit reports whether an event belongs in the ladder. An echo does if it is
// cited and no row is known to stand for it: a likely row might be a resend.
func (p pins) admit(e *analyzer.Event) bool {
	if !e.Echo {
		return true
	}
	c, isCited := p[frameOf(e)]
	return isCited && !c.twinned
}

// rows is the most that the evidence can take: each frame, its two neighbours,
// and what lies between it and the next.
func (p pins) rows() int { return len(p) * (3 + minFold) }

// Cited returns the row of the packet that a finding cites by this frame, or nil.
func (l *Ladder) Cited(capture int, number uint64) *Row {
	for i := range l.Rows {
		if slices.ContainsFunc(l.Rows[i].Pins, func(p Pin) bool { return p.Capture == capture && p.Frame == number }) {
			return &l.Rows[i]
		}
	}
	return nil
}

// otherFrame names the frame by which the row's packet is cited, if that is not the row's own.
func (r *Row) otherFrame() string {
	for _, p := range r.Pins {
		if (frame{p.Capture, p.Frame}) != frameOf(&r.Event) {
			return p.FrameName
		}
	}
	return ""
}
