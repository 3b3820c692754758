package tui

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/dissect"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/explain"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
)

// The most rows in a ladder before its middle is folded, and points of a kind in its plot.
const ladderRows, plotPoints = 1000, 20_000

var errFrameGone = errors.New("the file no longer has that frame")

// frameID is a frame of one of the captures. Number 0 is none.
type frameID struct {
	capture int
	number  uint64
}

func frameOf(e *analyzer.Event) frameID { return frameID{e.Capture, e.Frame} }

// frameRef is a frame to read, with whatever is known of it.
type frameRef struct {
	frameID
	caption string
	// event is zero unless the frame comes from a ladder.
	event analyzer.Event
	// earlier are packets of the connection that help to decode this one.
	earlier []analyzer.Event
}

// packet is a frame that has been read back.
type packet struct {
	tree dissect.Tree
	data []byte
}

// archive has what a report does not hold. What has a context takes time
// in proportion to the capture, and belongs off the update loop.
type archive interface {
	detail(*connection) analyzer.Detail
	stats(*analyzer.Report) *analyzer.Stats
	connectionStats(*analyzer.Report, *connection) analyzer.ConnectionStats
	explanation(check string) (explain.Page, bool)
	sketch(*analyzer.Report, *connection) *ladder.Ladder
	ladder(context.Context, *analyzer.Report, *connection) (*ladder.Ladder, error)
	unfold(ctx context.Context, l *ladder.Ladder, fold *ladder.Fold, skip uint64) ([]ladder.Row, error)
	walk(ctx context.Context, l *ladder.Ladder, visit func(*ladder.Row) bool) error
	locate(context.Context, *analyzer.Report, frameID) (analyzer.Event, error)
	datagrams(context.Context, *analyzer.Report, *flow) ([]analyzer.Event, error)
	packet(context.Context, *analyzer.Report, frameRef) (*packet, error)
}

// captures is the archive that reads a report's own files again.
type captures struct{}

func (captures) detail(c *connection) analyzer.Detail { return c.Detail() }

func (captures) stats(r *analyzer.Report) *analyzer.Stats { return r.Stats() }

func (captures) connectionStats(r *analyzer.Report, c *connection) analyzer.ConnectionStats {
	return r.ConnectionStats(c)
}

func (captures) explanation(check string) (explain.Page, bool) { return explain.Lookup(check) }

// sketch lays out the few packets that the analysis kept, without reading anything.
func (captures) sketch(r *analyzer.Report, c *connection) *ladder.Ladder {
	b := ladder.NewBuilder(r, c, ladder.Options{MaxRows: ladderRows, Unfolded: true})
	for _, e := range c.Retained() {
		b.Add(&e)
	}
	l := b.Ladder()
	if l.Packets < c.Packets {
		// What looks like silence may be packets that were not kept.
		l.Rows = slices.DeleteFunc(l.Rows, func(r ladder.Row) bool { return r.Kind == ladder.RowGap })
	}
	return l
}

func (captures) ladder(ctx context.Context, r *analyzer.Report, c *connection) (*ladder.Ladder, error) {
	ladders, err := ladder.Build(ctx, r, []int{c.ID}, ladder.Options{MaxRows: ladderRows, MaxPoints: plotPoints})
	if err != nil {
		return nil, err
	}
	return ladders[0], nil
}

func (captures) unfold(ctx context.Context, l *ladder.Ladder, fold *ladder.Fold, skip uint64) ([]ladder.Row, error) {
	return l.Unfold(ctx, fold, skip, pageSize)
}

func (captures) walk(ctx context.Context, l *ladder.Ladder, visit func(*ladder.Row) bool) error {
	return l.Walk(ctx, visit)
}

// locate says where a frame lies in its file, and whose it is.
func (captures) locate(ctx context.Context, r *analyzer.Report, id frameID) (found analyzer.Event, err error) {
	err = r.Replay(ctx, nil, func(e *analyzer.Event, _ *capture.Frame) bool {
		found = *e
		return frameOf(e) != id
	})
	if err == nil && frameOf(&found) != id {
		err = errFrameGone
	}
	return found, err
}

func (captures) packet(ctx context.Context, r *analyzer.Report, want frameRef) (*packet, error) {
	if p, ok := seekPacket(r, want); ok {
		return p, nil
	}
	return readUpTo(ctx, r, want)
}

// readUpTo is the way into a compressed file, and to a frame whose place is not known.
func readUpTo(ctx context.Context, r *analyzer.Report, want frameRef) (found *packet, err error) {
	var d decoder
	visit := func(index int, f *capture.Frame) bool {
		switch {
		case index != want.capture:
		case f.Number == want.number:
			found = d.decode(*f)
		case want.event.Connection != 0:
			d.learn(*f)
		}
		return found == nil
	}
	if id := want.event.Connection; id != 0 {
		err = r.Replay(ctx, []int{id}, func(e *analyzer.Event, f *capture.Frame) bool { return visit(e.Capture, f) })
	} else {
		err = scan(ctx, r, want.capture, visit)
	}
	if err == nil && found == nil {
		err = errFrameGone
	}
	return found, err
}

// scan visits the frames of one capture until visit returns false. It is much quicker than Replay, which tracks them too.
func scan(ctx context.Context, r *analyzer.Report, index int, visit func(index int, f *capture.Frame) bool) error {
	// With no connections to visit, Replay only says whether the captures can be read again.
	if err := r.Replay(ctx, []int{}, func(*analyzer.Event, *capture.Frame) bool { return false }); err != nil {
		return err
	}
	reader, err := capture.Open(r.Captures[index].Name)
	if err != nil { // A report escapes control characters in a name, and only Replay knows the real one.
		return r.Replay(ctx, nil, func(e *analyzer.Event, f *capture.Frame) bool { return e.Capture != index || visit(index, f) })
	}
	defer reader.Close()
	var batch capture.Batch
	for ctx.Err() == nil {
		if err := reader.ReadBatch(&batch); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i := range batch.Frames {
			if !visit(index, &batch.Frames[i]) {
				return nil
			}
		}
	}
	return ctx.Err()
}

// decoder dissects a frame in the light of earlier ones of its connection.
type decoder struct {
	dissector dissect.Dissector
	frames    uint64
}

// learn numbers the frames anew, since a gap would make the dissector drop its TCP streams.
func (d *decoder) learn(f capture.Frame) {
	d.frames++
	f.Number = d.frames
	d.dissector.Read(&f)
}

func (d *decoder) decode(f capture.Frame) *packet {
	d.learn(f)
	p := &packet{tree: d.dissector.Tree(), data: slices.Clone(f.Data)}
	p.tree.Frame = f.Number
	return p
}
