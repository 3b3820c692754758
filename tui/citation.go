package tui

import (
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
)

const notReadYet = "The packets have not been read yet."

// stop is a frame, and the rung that stands for it. With captures from both ends,
// a packet has one rung and two frames, whose bytes may differ.
type stop struct {
	rung  int
	frame frameID
}

// choice is the frame of a rung that the user went to.
type choice struct{ row, frame frameID }

func citedBy(pin ladder.Pin) frameID { return frameID{pin.Capture, pin.Frame} }

// current is the selected packet's frame: the one gone to, or else the one cited.
// It is zero on a fold or a gap.
func (p *ladderPane) current() frameID {
	switch r := p.selected(); {
	case r == nil || r.Kind != ladder.RowPacket:
		return frameID{}
	case p.chosen.row == frameOf(&r.Event):
		return p.chosen.frame
	case len(r.Pins) > 0:
		return citedBy(r.Pins[0])
	default:
		return frameOf(&r.Event)
	}
}

func (p *ladderPane) jump(to stop) {
	p.cursor.jump(to.rung)
	p.chosen = choice{frameOf(&p.rungs[to.rung].Event), to.frame}
}

// sightings returns a frame, and the same packet's in the capture at the other end.
func (p *ladderPane) sightings(id frameID) []frameID {
	if capture, number, ok := p.ladder.Connection.SamePacket(id.capture, id.number); ok {
		return []frameID{id, {capture, number}}
	}
	return []frameID{id}
}

// otherSighting describes a frame of the connection that is not a row's own.
func (p *ladderPane) otherSighting(id frameID) frameRef {
	return frameRef{frameID: id, event: analyzer.Event{Connection: p.ladder.Connection.ID}}
}

// jumpToFrame reports whether a frame has a rung, without unfolding any.
func (p *ladderPane) jumpToFrame(id frameID) bool {
	if p.ladder == nil {
		return false
	}
	sightings := p.sightings(id)
	at := slices.IndexFunc(p.rungs, func(r rung) bool { return r.Kind == ladder.RowPacket && slices.Contains(sightings, frameOf(&r.Event)) })
	if at >= 0 {
		p.jump(stop{at, id})
	}
	return at >= 0
}

// outsiders returns a row for each frame that the connection's findings cite and its ladder lacks.
func outsiders(r *analyzer.Report, l *ladder.Ladder) []*ladder.Row {
	var rows []*ladder.Row
	for i := range r.Findings {
		f := &r.Findings[i]
		if len(f.Connections) == 0 || f.Connections[0] != l.Connection.ID {
			continue
		}
		for _, e := range f.Evidence {
			if l.Cited(e.Capture, e.Frame) != nil {
				continue
			}
			at := slices.IndexFunc(rows, func(row *ladder.Row) bool { return frameOf(&row.Event) == frameID{e.Capture, e.Frame} })
			if at < 0 {
				at, rows = len(rows), append(rows, &ladder.Row{Event: analyzer.Event{Capture: e.Capture, Frame: e.Frame, Name: e.Packet}})
			}
			pin := ladder.Pin{Finding: i, Check: f.Check, Severity: f.Severity, Label: e.Label, Capture: e.Capture, Frame: e.Frame}
			rows[at].Pins = append(rows[at].Pins, pin)
		}
	}
	return rows
}

// insertOutsider puts such a row before the next frame of its capture. Its own
// time is not known, so for the plot and for searching it borrows that frame's place.
func (p *ladderPane) insertOutsider(row *ladder.Row) {
	at := slices.IndexFunc(p.rungs, func(r rung) bool { return r.Event.Capture == row.Event.Capture && r.Event.Frame > row.Event.Frame })
	if at < 0 {
		at = len(p.rungs)
	}
	if len(p.rungs) > 0 {
		beside := p.rungs[min(at, len(p.rungs)-1)]
		row.Event.Time, row.Index = beside.Event.Time, beside.Index
	}
	p.rungs = slices.Insert(p.rungs, at, rung{Row: row, role: roleOutside})
}

func (p *ladderPane) outsiderLines(t *theme, r rung, width int) []line {
	const hang = 4
	why := "not a packet of this connection"
	if p.ladder.Incomplete {
		why = "not among this connection's kept packets"
	}
	lines := t.wrap(line{{" frame " + frameName(p.report, frameOf(&r.Event)), accent}, {"  " + r.Event.Name, plain}, {"  [" + why + "]", quiet}}, width, hang)
	for _, pin := range r.Pins {
		lines = append(lines, t.wrap(line{blank(hang - 2), {"└ " + pin.Check + ": " + pin.Label, strong}}, width, hang)...)
	}
	return lines
}

// citations returns a stop for each frame that a wanted finding cites, in the ladder's order.
func (p *ladderPane) citations(wanted func(*analyzer.Finding) bool) (stops []stop) {
	for i, r := range p.rungs {
		for _, pin := range r.Pins {
			if s := (stop{i, citedBy(pin)}); wanted(&p.report.Findings[pin.Finding]) && !slices.Contains(stops, s) {
				stops = append(stops, s)
			}
		}
	}
	return stops
}

func (p *ladderPane) trouble() (stops []stop) {
	for i, r := range p.rungs {
		if r.role <= roleUnfolded && (r.Tone() == ladder.ToneBad || r.Tone() == ladder.ToneWarning) {
			stops = append(stops, stop{i, frameOf(&r.Event)})
		}
	}
	return stops
}

// jumpToEvidence goes to where the finding's trouble began.
func (p *ladderPane) jumpToEvidence(f *analyzer.Finding) {
	cited := p.citations(func(g *analyzer.Finding) bool { return g == f })
	// The handshake is often cited for a limit that it set, far from the trouble.
	later := slices.DeleteFunc(slices.Clone(cited), func(s stop) bool { return p.rungs[s.rung].Event.Kind == analyzer.EventSetup })
	if stops := slices.Concat(later, cited, p.trouble()); len(stops) > 0 {
		p.jump(stops[0])
	}
}

// seek steps through the evidence and says where it got to. A finding cites only
// the first of its connections, so on the others it steps through the trouble.
func (p *ladderPane) seek(a action) string {
	stops, what := p.citations(func(*analyzer.Finding) bool { return true }), "Evidence"
	if len(stops) == 0 {
		if !p.isRead() {
			return notReadYet
		}
		stops, what = p.trouble(), "No finding cites this connection's frames. Trouble"
	}
	if len(stops) == 0 {
		return "This ladder has no evidence, and no trouble."
	}
	at := slices.Index(stops, stop{p.cursor.at, p.current()})
	if at < 0 {
		at, _ = slices.BinarySearchFunc(stops, p.cursor.at, func(s stop, rung int) int { return s.rung - rung })
	}
	if a == actPrevious {
		at += len(stops) - 1
	} else if at < len(stops) && stops[at].rung == p.cursor.at {
		at++
	}
	at %= len(stops)
	p.jump(stops[at])
	return fmt.Sprintf("%s %d of %d.", what, at+1, len(stops))
}
