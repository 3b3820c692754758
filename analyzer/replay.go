package analyzer

import (
	"context"
	"errors"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// ErrNoReplay is returned by [Report.Replay] for a pipe or a live capture.
var ErrNoReplay = errors.New("the capture cannot be read again")

// Retained returns, in order, the few packets that the analysis kept: the handshake, the
// evidence of trouble and, if the input cannot be read again, the first and latest others.
func (c *Connection) Retained() []Event {
	view := c.joined.subject().Setup
	if view.Connection == nil {
		return nil
	}
	kept := view.Events()
	events := make([]Event, len(kept))
	for i := range kept {
		events[i] = eventOf(c.ID, &kept[i])
	}
	return events
}

func eventOf(id int, e *track.Event) Event {
	return Event{
		Connection: id, Capture: e.Frame.Capture(), Frame: e.Frame.Number(), Time: timeOf(e.Time),
		FromClient: e.From == track.Client, Kind: EventKind(e.Kind), Marks: Marks(e.Marks),
		Name: e.Name, Sequence: e.Sequence, Length: e.Length,
	}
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
	for _, v := range r.source.vantages {
		p.index(v, ids)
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
	owners  map[track.Origin]owner
	stopped bool
	// last is, for each capture, the last frame of a wanted connection.
	last map[int]uint64
}

type owner struct {
	id   int
	role track.Role
}

// index notes whose packets are wanted from a vantage point.
func (p *replay) index(v *track.Snapshot, ids []int) {
	p.owners, p.last = map[track.Origin]owner{}, map[int]uint64{}
	ids = slices.Sorted(slices.Values(ids))
	for i := range p.report.Connections {
		c := &p.report.Connections[i]
		if _, wanted := slices.BinarySearch(ids, c.ID); !wanted && !p.all {
			continue
		}
		for _, view := range c.joined.views() {
			if view.At != v {
				continue
			}
			for origin, role := range view.Origins() {
				p.owners[origin] = owner{c.ID, role}
			}
			for _, frame := range finalFrames(view.Connection) {
				p.last[frame.Capture()] = max(p.last[frame.Capture()], frame.Number())
			}
		}
	}
}

// finalFrames returns the last frame of each part of a connection.
func finalFrames(c *track.Connection) []track.Ref {
	frames := []track.Ref{c.Last.Frame, c.Sides[track.Client].Final, c.Sides[track.Server].Final}
	if c.Handshake != nil {
		frames = append(frames, c.Handshake.Frames()...)
	}
	return slices.DeleteFunc(frames, func(f track.Ref) bool { return f == 0 })
}

func (p *replay) vantage(ctx context.Context, v *track.Snapshot) error {
	config := p.report.source.opts.tracking()
	config.Replay, config.Restarts = true, v.Restarts
	t := track.New(config)
	for i := range v.Files {
		census := &v.Files[i]
		limit := census.Last.Frame.Number()
		if !p.all {
			last, ends := p.last[census.Capture]
			if delete(p.last, census.Capture); len(p.last) == 0 {
				if !ends {
					return nil
				}
				limit = last
			}
		}
		t.StartCapture(census.Capture)
		if err := p.file(ctx, t, census.Capture, limit); err != nil || p.stopped {
			return err
		}
	}
	return nil
}

func (p *replay) file(ctx context.Context, t *track.Tracker, index int, limit uint64) error {
	reader, err := capture.Open(p.report.source.inputs[index].name)
	if err != nil {
		return err
	}
	var event Event
	return pump(ctx, reader, func(b *batch) bool {
		for i := range b.packets {
			frame := &b.Frames[i]
			if frame.Number > limit {
				return false
			}
			t.Add(&b.packets[i])
			seen := t.Sighting()
			switch o, ours := p.owners[seen.Origin]; {
			case ours:
				seen.From = o.role
				event = eventOf(o.id, &seen.Event)
			case p.all:
				event = Event{Capture: index, Frame: frame.Number, Time: frame.Time}
			default:
				continue
			}
			event.Offset, event.Size = frame.Offset, len(frame.Data)
			if p.stopped = !p.visit(&event, frame); p.stopped {
				return false
			}
		}
		return true
	})
}
