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
	stretch stretch
}

// stretch remembers what a run of notable packets has shown.
type stretch struct {
	shown      map[look]int
	longestGap time.Duration
	// refused and timedOut are the latest refusal, and the latest resend after a gap.
	refused, timedOut identity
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
		ladder:  &Ladder{Connection: c, report: r, pins: pinsOf(r, c)},
		options: options,
		plot:    newPlot(isIWARP(c), options.MaxPoints),
		stretch: stretch{shown: map[look]int{}},
	}
	b.window = newWindow(b.ladder, b.place)
	return b
}

// Add takes the next packet, which it does not keep a pointer to.
func (b *Builder) Add(e *analyzer.Event) {
	l := b.ladder
	if !l.pins.admit(e) {
		return
	}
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
	if b.stretch.isNews(r) || r.edge || r.cited || b.options.Unfolded || b.ladder.Incomplete {
		b.column.show(r)
	} else {
		b.column.hide(r)
	}
	if len(b.column.rungs) >= 2*b.options.MaxRows+b.ladder.pins.rows() {
		b.column.shorten(b.options.MaxRows)
	}
}

// isNews reports whether a packet shows something that the stretch has not: a new
// look, a much longer gap, or a refusal or timeout of another packet.
func (s *stretch) isNews(r *rung) bool {
	if !r.near {
		if len(s.shown) > 0 {
			clear(s.shown)
			*s = stretch{shown: s.shown}
		}
		return false
	}
	e := &r.Event
	name, _ := SplitName(e)
	seen := look{name, e.Kind, e.Marks & troubleMarks, e.FromClient, r.ResentLater}
	s.shown[seen]++
	news := s.shown[seen] <= maxAlike || r.silence > 2*s.longestGap
	s.longestGap = max(s.longestGap, r.silence)
	switch id := identify(e); {
	case e.Kind == analyzer.EventRefusal:
		news, s.refused = news || id != s.refused, id
	case r.silence > 0 && r.has(analyzer.MarkResent):
		news, s.timedOut = news || id != s.timedOut, id
	}
	return news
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
	p.window = newWindow(l, func(r *rung) {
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
