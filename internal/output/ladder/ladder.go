// Package ladder lays out a connection's packets as the rows of a ladder diagram
// and the points of a time-sequence plot. The text, Markdown and HTML reports and
// the viewer all draw these, so they agree on what is shown and what is folded.
//
// Memory is bounded by Options, however long the connection is.
package ladder

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The limits that zero Options stand for.
const (
	DefaultMaxRows   = 200
	DefaultMaxPoints = 500
)

// Options bound a ladder's size.
type Options struct {
	// MaxRows bounds the packets and folds. Beyond it the middle of the ladder
	// is folded, but for evidence, which may exceed the bound.
	MaxRows int
	// MaxPoints bounds each kind of point in each Series.
	MaxPoints int
	// Unfolded shows every packet, as long as MaxRows allows.
	Unfolded bool
}

// Ladder is one connection's packets, in the order of time.
type Ladder struct {
	Connection *analyzer.Connection
	Rows       []Row
	// Series holds the client's requests with their answers, then the server's.
	Series [2]Series
	// Start is the time of the first packet, from which rows and points count.
	Start time.Time
	// Packets counts those in the rows, folded or not.
	Packets uint64
	// Incomplete is set if the capture could not be read again, and the analysis
	// had not kept every packet. See Note.
	Incomplete bool

	report *analyzer.Report
	pins   pins
}

// Build lays out the connections with these IDs, in that order, reading the
// captures again once for all of them.
func Build(ctx context.Context, r *analyzer.Report, ids []int, options Options) ([]*Ladder, error) {
	ladders := make([]*Ladder, len(ids))
	builders := make(map[int]*Builder, len(ids))
	for _, id := range ids {
		c := r.Connection(id)
		if c == nil {
			return nil, fmt.Errorf("there is no connection %d", id)
		}
		builders[id] = NewBuilder(r, c, options)
	}
	if err := feed(ctx, r, builders); err != nil {
		return nil, err
	}
	for i, id := range ids {
		ladders[i] = builders[id].Ladder()
	}
	return ladders, nil
}

// Unfold returns a page of a fold's packets: at most limit, after the first skip.
// It reads the captures again. Gaps in time have their rows too.
func (l *Ladder) Unfold(ctx context.Context, fold *Fold, skip uint64, limit int) ([]Row, error) {
	if skip >= fold.Packets || limit <= 0 {
		return nil, nil
	}
	page := newPager(l, fold, skip, limit)
	if err := l.replay(ctx, page.add); err != nil {
		return nil, err
	}
	return page.finish(), nil
}

// Walk visits every packet in order, folded or not, until visit returns false. The row
// is borrowed, and ResentLater is not set. It reads the captures again.
func (l *Ladder) Walk(ctx context.Context, visit func(*Row) bool) error {
	var row Row
	var index uint64
	return l.replay(ctx, func(e *analyzer.Event) bool {
		row = Row{Event: *e, Index: index, Pins: l.pins[frameOf(e)].pins}
		index++
		return visit(&row)
	})
}

// Note says what an incomplete ladder lacks. It is "" for any other.
func (l *Ladder) Note() string {
	switch {
	case !l.Incomplete:
		return ""
	case l.Packets == 0:
		return "The report holds no packets. Give the captures to see the ladder."
	}
	return fmt.Sprintf("The capture cannot be read again, so these are the %s of %s that the analysis kept. Save it to a file to see all.",
		words.Number(l.Packets), words.Count(l.Connection.Packets, "packet"))
}

// FrameName writes a frame's number, as "16" or, among several captures, as "B:16" or "gpu7:16".
func FrameName(r *analyzer.Report, capture int, frame uint64) string {
	if len(r.Captures) < 2 {
		return strconv.FormatUint(frame, 10)
	}
	return r.CaptureLabel(capture) + ":" + strconv.FormatUint(frame, 10)
}
