package ladder

import (
	"cmp"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// maxAlike is how many packets of one look are shown in a stretch of trouble
// before they count as repeats.
const maxAlike = 2

// Builder makes a ladder from events that come in the order of time. Build does
// that from a report's own captures.
type Builder struct {
	ladder  *Ladder
	options Options
	window  *window
	column  column
	plot    *plot

	// What the current stretch of trouble has shown.
	shown      map[look]int
	longestGap time.Duration
}

// look is what makes two packets alike.
type look struct {
	name        string
	kind        analyzer.EventKind
	marks       analyzer.Marks
	fromClient  bool
	resentLater bool
}

// NewBuilder starts the ladder of one of the report's connections.
func NewBuilder(r *analyzer.Report, c *analyzer.Connection, options Options) *Builder {
	const leastRows, leastPoints = 4, 4
	options.MaxRows = max(cmp.Or(options.MaxRows, DefaultMaxRows), leastRows)
	options.MaxPoints = max(cmp.Or(options.MaxPoints, DefaultMaxPoints), leastPoints)
	b := &Builder{
		ladder:  &Ladder{Connection: c, report: r, pins: pinsOf(r, c.ID)},
		options: options,
		plot:    newPlot(isIWARP(c), options.MaxPoints),
		shown:   map[look]int{},
	}
	b.window = newWindow(b.ladder.pins, b.place)
	return b
}

// Add takes the next packet, which it does not keep a pointer to.
func (b *Builder) Add(e *analyzer.Event) {
	if e.Echo {
		return
	}
	l := b.ladder
	if l.Packets++; l.Packets == 1 {
		l.Start = e.Time
	}
	b.window.add(e)
	b.plot.add(e, e.Time.Sub(l.Start))
}

// Ladder returns the result. Nothing may be added after it.
func (b *Builder) Ladder() *Ladder {
	b.window.flush()
	b.column.shorten(b.options.MaxRows)
	b.ladder.Rows, b.ladder.Series = b.column.rows(), b.plot.series()
	return b.ladder
}

func (b *Builder) place(r *rung) {
	if b.ladder.Incomplete {
		// What looks like silence, or like a short run, may be packets that were not kept.
		r.silence = 0
	}
	if b.isNews(r) || r.edge || r.cited || b.options.Unfolded || b.ladder.Incomplete {
		b.column.show(r)
	} else {
		b.column.hide(r)
	}
	if len(b.column.rungs) >= 2*b.options.MaxRows+b.ladder.pins.rows() {
		b.column.shorten(b.options.MaxRows)
	}
}

// isNews reports whether a packet shows something that its stretch has not.
func (b *Builder) isNews(r *rung) bool {
	if !r.near {
		if len(b.shown) > 0 {
			clear(b.shown)
			b.longestGap = 0
		}
		return false
	}
	e := &r.Event
	seen := look{e.Name, e.Kind, e.Marks & troubleMarks, e.FromClient, r.ResentLater}
	b.shown[seen]++
	if r.silence > 2*b.longestGap {
		b.longestGap = r.silence
		return true
	}
	return b.shown[seen] <= maxAlike
}

// pager collects one page of a fold.
type pager struct {
	window   *window
	column   column
	from, to uint64
}

func newPager(l *Ladder, fold *Fold, skip uint64, limit int) *pager {
	p := &pager{from: fold.First + skip}
	p.to = p.from + min(uint64(limit), fold.Packets-skip)
	p.window = newWindow(l.pins, func(r *rung) {
		if r.Index == fold.First {
			r.silence = 0 // The ladder has that row already, above the fold.
		}
		if r.Index >= p.from && r.Index < p.to {
			p.column.show(r)
		}
	})
	return p
}

// add reports whether later packets can still bear on the page.
func (p *pager) add(e *analyzer.Event) bool {
	p.window.add(e)
	return p.window.count < p.to+lookBack
}

func (p *pager) finish() []Row {
	p.window.flush()
	return p.column.rows()
}
