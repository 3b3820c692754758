package tui

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
)

// pageSize is how many packets of a fold are held at a time.
const pageSize = 1000

// page is the part of a fold that is unfolded.
type page struct {
	head frameID // the fold's first frame, by which it is known in a later ladder
	fold *ladder.Fold
	skip uint64
	rows []ladder.Row
}

func (p *page) end() uint64 { return min(p.skip+pageSize, p.fold.Packets) }

// in returns the page as part of a row of a later ladder, or nil if it does not fit that.
func (p *page) in(row *ladder.Row) *page {
	if row.Kind != ladder.RowFold || frameOf(&row.Event) != p.head {
		return nil
	}
	if moved := (&page{p.head, row.Fold, p.skip, p.rows}); moved.end() == p.end() {
		return moved
	}
	return nil
}

// role is what a rung does.
type role uint8

const (
	roleRow      role = iota // one of the ladder's own rows
	roleUnfolded             // a row of a page
	roleEarlier              // leads to the page before
	roleLater                // leads to the page after
	roleOutside              // a cited frame that is not the connection's
)

// rung is a row on the screen. Those that lead to another page have their fold's Row.
type rung struct {
	*ladder.Row
	role role
	page *page // nil unless it is, or lies in, an open fold
}

// isPacket reports whether the rung is one of the connection's packets.
func (r rung) isPacket() bool { return r.Kind == ladder.RowPacket && r.role != roleOutside }

func (r rung) sameAs(other rung) bool {
	return r.role == other.role && r.Kind == other.Kind && frameOf(&r.Event) == frameOf(&other.Event)
}

// ladderPane is a ladder whose folds can be opened.
type ladderPane struct {
	report *analyzer.Report
	ladder *ladder.Ladder // nil until it has been read
	// sketched is set while the ladder is only what the analysis kept.
	sketched bool
	err      error
	// pages has the open folds, by their first frame.
	pages  map[frameID]*page
	rungs  []rung
	cursor cursor
	chosen choice
	clock  clock
}

func (p *ladderPane) isRead() bool { return p.ladder != nil && !p.sketched }

// set takes a ladder, and keeps the cursor and the open folds of the one before.
func (p *ladderPane) set(r *analyzer.Report, l *ladder.Ladder, sketched bool) {
	pages := map[frameID]*page{}
	for i := range l.Rows {
		row := &l.Rows[i]
		if old := p.pages[frameOf(&row.Event)]; old != nil && old.in(row) != nil {
			pages[old.head] = old.in(row)
		}
	}
	p.report, p.ladder, p.pages, p.sketched = r, l, pages, sketched
	p.flatten()
}

func (p *ladderPane) flatten() {
	old := p.selected()
	p.rungs = nil
	for i := range p.ladder.Rows {
		row := &p.ladder.Rows[i]
		if open := p.pages[frameOf(&row.Event)]; open != nil && row.Kind == ladder.RowFold {
			p.appendPage(row, open)
		} else {
			p.rungs = append(p.rungs, rung{Row: row})
		}
	}
	if !p.sketched {
		for _, row := range outsiders(p.report, p.ladder) {
			p.insertOutsider(row)
		}
	}
	at := 0
	if old != nil {
		if at = slices.IndexFunc(p.rungs, old.sameAs); at < 0 {
			at = p.lastUpTo(&old.Event)
		}
	}
	p.cursor.settle(at, len(p.rungs))
}

func (p *ladderPane) appendPage(fold *ladder.Row, open *page) {
	p.rungs = append(p.rungs, rung{fold, roleRow, open})
	if open.skip > 0 {
		p.rungs = append(p.rungs, rung{fold, roleEarlier, open})
	}
	for i := range open.rows {
		open.rows[i].Pins = nil // Evidence is never folded, and these may index an older report.
		p.rungs = append(p.rungs, rung{&open.rows[i], roleUnfolded, open})
	}
	if open.end() < open.fold.Packets {
		p.rungs = append(p.rungs, rung{fold, roleLater, open})
	}
}

// lastUpTo returns the rung that a packet has been folded into.
func (p *ladderPane) lastUpTo(e *analyzer.Event) int {
	later := slices.IndexFunc(p.rungs, func(r rung) bool { return r.Event.Time.After(e.Time) })
	if later < 0 {
		return len(p.rungs) - 1
	}
	return max(later-1, 0)
}

func (p *ladderPane) selected() *rung {
	if len(p.rungs) == 0 {
		return nil
	}
	return &p.rungs[p.cursor.at]
}

// frame describes the selected row's packet: for a fold its first, and for a gap the one that ends it.
func (p *ladderPane) frame() frameRef {
	r := p.selected()
	if r.role == roleOutside {
		return frameRef{frameID: frameOf(&r.Event), caption: r.Event.Name}
	}
	ref := frameRef{frameID: frameOf(&r.Event), event: r.Event, earlier: p.earlier()}
	if id := p.current(); id.number != 0 && id != ref.frameID {
		ref = p.otherSighting(id)
	}
	ref.caption = p.ladder.Caption(&ladder.Row{Event: r.Event})
	return ref
}

// earlier returns packets that help to decode the selected one: the handshake,
// and on iWARP the segments just before it, in which its message may have begun.
func (p *ladderPane) earlier() []analyzer.Event {
	const handshake, segments = 8, 64
	var events []analyzer.Event
	for i, r := range p.rungs[:p.cursor.at] {
		isSetup := r.Event.Kind == analyzer.EventSetup && len(events) < handshake
		isNear := p.ladder.Connection.Fabric == "iWARP" && i >= p.cursor.at-segments
		if r.isPacket() && (isSetup || isNear) {
			events = append(events, r.Event)
		}
	}
	return events
}

func (p *ladderPane) act(a action) {
	if a == actFollow {
		p.cursor.toggleFollow(len(p.rungs))
	}
	p.cursor.move(a, len(p.rungs))
}

// toggle closes the selected fold, or returns the page that must be read to
// open it or to go on in it. It also reports whether the row is a fold's at all.
func (p *ladderPane) toggle() (want *page, folds bool) {
	switch r := p.selected(); {
	case r == nil || r.Kind != ladder.RowFold:
		return nil, false
	case r.page == nil:
		return &page{head: frameOf(&r.Event), fold: r.Fold}, true
	case r.role == roleEarlier:
		return &page{head: frameOf(&r.Event), fold: r.Fold, skip: r.page.skip - pageSize}, true
	case r.role == roleLater:
		return &page{head: frameOf(&r.Event), fold: r.Fold, skip: r.page.end()}, true
	default:
		delete(p.pages, frameOf(&r.Event))
		p.flatten()
		return nil, true
	}
}

// unfold shows a page. After turning one, the cursor is where reading goes on.
func (p *ladderPane) unfold(next *page) {
	head := slices.IndexFunc(p.rungs, func(r rung) bool { return next.in(r.Row) != nil })
	if head < 0 {
		return // The ladder has changed meanwhile.
	}
	before := p.rungs[head].page
	next = next.in(p.rungs[head].Row)
	p.pages[next.head], p.cursor.follow = next, false
	p.flatten()
	first := slices.IndexFunc(p.rungs, func(r rung) bool { return r.page == next && r.role == roleUnfolded })
	switch {
	case first < 0:
	case before == nil && p.cursor.at == head:
		p.cursor.top = max(p.cursor.top, head-2)
	case before != nil && before.skip < next.skip:
		p.cursor.jump(first)
	case before != nil:
		p.cursor.jump(first + len(next.rows) - 1)
	}
}
