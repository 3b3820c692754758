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
	senders, vantages := p.wanted(ids), slices.Concat(r.source.vantages, r.source.copies)
	for _, v := range vantages {
		p.index(senders[v])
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
	owners  map[record.Origin]*sender
	stopped bool
	// last is, for each capture, the last frame of a wanted connection.
	last map[int]uint64
}

// wanted returns, for each vantage point, what it holds of some connections, or of all.
func (p *replay) wanted(ids []int) map[*record.Snapshot][]sender {
	senders := map[*record.Snapshot][]sender{}
	ids = slices.Sorted(slices.Values(ids))
	for i := range p.report.Connections {
		c := &p.report.Connections[i]
		if _, wanted := slices.BinarySearch(ids, c.ID); !wanted && !p.all {
			continue
		}
		for _, r := range record.Roles {
			for _, h := range c.joined.Halves(r) {
				senders[h.At] = append(senders[h.At], c.sender(r, h))
			}
		}
	}
	return senders
}

// index notes whose packets are wanted from a vantage point.
func (p *replay) index(senders []sender) {
	p.owners, p.last = map[record.Origin]*sender{}, map[int]uint64{}
	for i := range senders {
		s := &senders[i]
		for origin, role := range s.record.Origins() {
			if role == s.record.Role {
				p.owners[origin] = s
			}
		}
		for _, frame := range finalFrames(s.record.Connection) {
			p.last[frame.Capture()] = max(p.last[frame.Capture()], frame.Number())
		}
	}
}

// finalFrames returns the last frame of each part of a connection.
func finalFrames(c *record.Connection) []record.Ref {
	frames := []record.Ref{c.Last.Frame, c.Sides[record.Client].Final, c.Sides[record.Server].Final}
	if c.Handshake != nil {
		frames = append(frames, c.Handshake.Frames()...)
	}
	return slices.DeleteFunc(frames, func(f record.Ref) bool { return f == 0 })
}

func (p *replay) vantage(ctx context.Context, v *record.Snapshot) error {
	config := p.report.source.opts.tracking()
	config.Replay, config.Restarts = true, v.Restarts
	t := track.New(config)
	for i := range v.Files {
		counts := &v.Files[i]
		limit := counts.Last.Frame.Number()
		if !p.all {
			last, ends := p.last[counts.Capture]
			if delete(p.last, counts.Capture); len(p.last) == 0 {
				if !ends {
					return nil
				}
				limit = last
			}
		}
		t.StartCapture(counts.Capture)
		if err := p.file(ctx, t, counts.Capture, limit); err != nil || p.stopped {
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
				event = o.event(&seen.Event)
			case p.all:
				at := record.Moment{Frame: record.NewRef(index, frame.Number), Time: b.packets[i].Time}
				event = Event{Capture: index, Frame: frame.Number, Time: timeOf(p.report.source.clocks().Time(at))}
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
