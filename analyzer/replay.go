package analyzer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// ErrNoReplay is returned by [Report.Replay] for a pipe or a live capture.
var ErrNoReplay = errors.New("the capture cannot be read again")

// Retained returns, in order, the few packets that the analysis kept: the handshake, the
// evidence of trouble and, if the input cannot be read again, the first and latest others.
func (c *Connection) Retained() []Event {
	if c.joined.Views().Setup.Connection == nil {
		return nil
	}
	var events []Event
	for _, r := range record.Roles {
		for _, h := range c.joined.Halves(r) {
			from := c.sender(r, h)
			for _, e := range h.Events() {
				if e.From == h.Role {
					events = append(events, from.event(&e))
				}
			}
		}
	}
	oneVantage := len(c.joined.Records()) == 1
	slices.SortFunc(events, func(a, b Event) int {
		if a.Capture == b.Capture && oneVantage {
			return cmp.Compare(a.Frame, b.Frame) // a clock may step back
		}
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Frame, b.Frame))
	})
	return events
}

// SamePacket takes a frame of the connection, and returns the frame in which the capture at the other
// end holds that very packet, and not a resend of it. There is none if only one end saw the packet,
// or if the captures were compared by a sample (see [Path.Estimated]) that leaves it out.
func (c *Connection) SamePacket(inCapture int, frame uint64) (otherCapture int, otherFrame uint64, ok bool) {
	for _, path := range c.joined.Views().Paths {
		if path.Leg == nil {
			continue
		}
		if twin, ok := path.Twin(align.Frame{File: inCapture, Number: frame}); ok {
			return twin.File, twin.Number, true
		}
	}
	return 0, 0, false
}

// Replay reads the files again and calls visit, file by file and in frame order,
// for every frame that the report counted. The event's Connection is 0 for a frame
// of none of the report's connections. With ids, it visits only the frames of those
// connections. Both arguments are borrowed. It stops without error when visit returns false.
func (r *Report) Replay(ctx context.Context, ids []int, visit func(*Event, *capture.Frame) bool) error {
	if r.source == nil || !replayable(r.source.inputs) {
		return ErrNoReplay
	}
	p := &replay{report: r, visit: visit, all: ids == nil}
	wanted := r.ownersOf(ids)
	for _, v := range slices.Concat(r.source.vantages, r.source.copies) {
		p.owners = cmp.Or(wanted[v], new(owners))
		if err := p.vantage(ctx, v); err != nil || p.stopped {
			return err
		}
	}
	return nil
}

type replay struct {
	report  *Report
	visit   func(*Event, *capture.Frame) bool
	all     bool
	owners  *owners
	event   Event
	stopped bool
}

// vantage visits the frames of one vantage point. Tracking needs a tap's files merged, and
// the caller gets them one by one, so a tap is read once for each direction.
func (p *replay) vantage(ctx context.Context, v *record.Snapshot) error {
	parts := p.parts(v)
	for _, opposite := range []bool{false, true} {
		if !slices.ContainsFunc(parts, func(file part) bool { return file.opposite == opposite }) {
			continue
		}
		config := p.report.source.opts.tracking()
		config.Replay, config.Restarts = true, v.Restarts
		t := track.New(config)
		err := readVantage(ctx, parts, func(r *run) bool {
			t.StartCapture(r.capture)
			if p.report.source.inputs[r.capture].opposite == opposite {
				return p.run(t, r)
			}
			t.AddAll(r.packets)
			return true
		})
		if err != nil || p.stopped {
			return err
		}
	}
	return nil
}

// parts returns as much of a vantage point's files as holds the wanted frames.
func (p *replay) parts(v *record.Snapshot) (parts []part) {
	for i := range v.Files {
		counts := &v.Files[i]
		parts = append(parts, p.report.source.inputs[counts.Capture].part(counts.Capture, counts.Last.Frame.Number()))
	}
	isTap := slices.ContainsFunc(parts, func(file part) bool { return file.opposite })
	if p.all || isTap && len(p.owners.last) > 0 {
		return parts
	}
	for i := len(parts) - 1; i >= 0; i-- {
		if last, ends := p.owners.last[parts[i].capture]; ends {
			parts[i].frames = last
			return parts[:i+1]
		}
	}
	return nil
}

func (p *replay) run(t *track.Tracker, r *run) bool {
	for i := range t.AddEach(r.packets) {
		frame, seen := &r.frames[i], t.Sighting()
		switch o := p.owners.of(seen.Origin); {
		case o != nil:
			p.event = o.event(&seen.Event)
		case p.all:
			at := record.Moment{Frame: record.NewRef(r.capture, frame.Number), Time: r.packets[i].Time}
			p.event = Event{Capture: r.capture, Frame: frame.Number, Time: timeOf(p.report.source.clocks().Time(at))}
		default:
			continue
		}
		p.event.Offset, p.event.Size = frame.Offset, len(frame.Data)
		if p.stopped = !p.visit(&p.event, frame); p.stopped {
			return false
		}
	}
	return true
}
