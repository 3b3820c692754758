package tui

import (
	"fmt"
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
)

// rung is a row on the screen. Those that lead to another page have their fold's Row.
type rung struct {
	*ladder.Row
	role role
	page *page // nil unless it is, or lies in, an open fold
}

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
	clock  clock
}

// set takes a ladder, and keeps the cursor and the open folds of the one before.
func (p *ladderPane) set(r *analyzer.Report, l *ladder.Ladder) {
	pages := map[frameID]*page{}
	for i := range l.Rows {
		row := &l.Rows[i]
		if old := p.pages[frameOf(&row.Event)]; old != nil && old.in(row) != nil {
			pages[old.head] = old.in(row)
		}
	}
	p.report, p.ladder, p.pages, p.sketched = r, l, pages, false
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

// current is the selected packet, or the zero frame on a fold or a gap.
func (p *ladderPane) current() frameID {
	if r := p.selected(); r != nil && r.Kind == ladder.RowPacket {
		return frameOf(&r.Event)
	}
	return frameID{}
}

// frame describes the selected row's packet: for a fold its first, and for a gap the one that ends it.
func (p *ladderPane) frame() frameRef {
	r := p.selected()
	row := ladder.Row{Event: r.Event}
	return frameRef{frameID: frameOf(&r.Event), caption: p.ladder.Caption(&row), event: r.Event, earlier: p.earlier()}
}

// earlier returns packets that help to decode the selected one: the handshake,
// and on iWARP the segments just before it, in which its message may have begun.
func (p *ladderPane) earlier() []analyzer.Event {
	const handshake, segments = 8, 64
	var events []analyzer.Event
	for i, r := range p.rungs[:p.cursor.at] {
		isSetup := r.Event.Kind == analyzer.EventSetup && len(events) < handshake
		isNear := p.ladder.Connection.Fabric == "iWARP" && i >= p.cursor.at-segments
		if r.Kind == ladder.RowPacket && (isSetup || isNear) {
			events = append(events, r.Event)
		}
	}
	return events
}

func (p *ladderPane) act(a action) {
	if a == actFollow {
		p.cursor.follow = !p.cursor.follow
		p.cursor.settle(p.cursor.at, len(p.rungs))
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

// jumpToEvidence goes to where the finding's trouble began.
func (p *ladderPane) jumpToEvidence(f *analyzer.Finding) {
	cited := func(r rung) bool {
		return slices.ContainsFunc(r.Pins, func(pin ladder.Pin) bool { return &p.report.Findings[pin.Finding] == f })
	}
	// The handshake is often cited for a limit that it set, far from the trouble.
	citedLater := func(r rung) bool { return cited(r) && r.Event.Kind != analyzer.EventSetup }
	for _, match := range []func(rung) bool{citedLater, cited, isTrouble} {
		if at := slices.IndexFunc(p.rungs, match); at >= 0 {
			p.cursor.jump(at)
			return
		}
	}
}

func isEvidence(r rung) bool { return len(r.Pins) > 0 }

func isTrouble(r rung) bool {
	return r.role <= roleUnfolded && (r.Tone() == ladder.ToneBad || r.Tone() == ladder.ToneWarning)
}

// seek steps through the evidence and says where it got to. A finding cites only
// the first of its connections, so on the others it steps through the trouble.
func (p *ladderPane) seek(a action) string {
	match, what := isEvidence, "Evidence"
	if !slices.ContainsFunc(p.rungs, match) {
		if p.ladder == nil || p.sketched {
			return "The packets have not been read yet."
		}
		match, what = isTrouble, "No finding cites this connection's frames. Trouble"
	}
	if !p.cursor.seek(a, len(p.rungs), func(i int) bool { return match(p.rungs[i]) }) {
		return "This ladder has no evidence, and no trouble."
	}
	place, total := 0, 0
	for i, r := range p.rungs {
		if match(r) {
			if total++; i == p.cursor.at {
				place = total
			}
		}
	}
	return fmt.Sprintf("%s %d of %d.", what, place, total)
}
