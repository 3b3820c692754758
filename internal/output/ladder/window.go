package ladder

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

const (
	// lookBack is how many packets may lie between a first copy and its resend
	// for the first to be marked. It covers 8 MB in flight at an MTU of 4096.
	lookBack = 2048
	// neighbours is how many ordinary packets are shown on each side of a notable one.
	neighbours = 2
)

// window holds packets back until what follows can no longer change how they are shown.
type window struct {
	pins    pins
	release func(*rung)

	ring  []rung
	count uint64
	// firstCopies lies beside the ring, and identifies its data packets that were not resends. Searching
	// it for the rare resend costs less than keeping a map for every packet.
	firstCopies []identity
	pace        pace
	// Packets before these indexes follow a notable one, and evidence.
	nearUntil, citedUntil uint64
}

// identity is what a packet shares with its resends: kind, sender and sequence. That of data is never 0.
type identity uint64

func identify(e *analyzer.Event) identity {
	return identity(uint64(e.Kind)<<33 | one(e.FromClient)<<32 | uint64(e.Sequence))
}

func newWindow(l *Ladder, release func(*rung)) *window {
	size := min(l.Connection.Packets, lookBack)
	return &window{pins: l.pins, release: release, ring: make([]rung, 0, size), firstCopies: make([]identity, 0, size)}
}

func (w *window) at(index uint64) *rung { return &w.ring[index%lookBack] }

func (w *window) add(e *analyzer.Event) {
	index := w.count
	if index < lookBack {
		w.ring, w.firstCopies = append(w.ring, rung{}), append(w.firstCopies, 0)
	} else {
		w.retire(index - lookBack)
	}
	w.count++
	r := w.at(index)
	*r = rung{silence: w.pace.gapBefore(e), near: index < w.nearUntil, cited: index < w.citedUntil}
	r.Event, r.Index, r.Pins = *e, index, w.pins[frameOf(e)].pins
	if r.notable() {
		w.spotlight(index)
	}
	if len(r.Pins) > 0 {
		w.citedUntil = index + 2
		w.around(index, 1, func(r *rung) { r.cited = true })
	}
	w.matchCopies(r)
}

func (r *rung) notable() bool {
	kind := r.Event.Kind
	return r.Index == 0 || r.silence > 0 || len(r.Pins) > 0 || r.has(troubleMarks) ||
		kind == analyzer.EventSetup || kind == analyzer.EventClose || kind == analyzer.EventRefusal
}

func (w *window) spotlight(index uint64) {
	w.nearUntil = max(w.nearUntil, index+neighbours+1)
	w.around(index, neighbours, func(r *rung) { r.near = true })
}

// around visits the packets in the ring that lie within reach of one.
func (w *window) around(index, reach uint64, visit func(*rung)) {
	oldest := w.count - uint64(len(w.ring))
	for i := max(index, oldest+reach) - reach; i <= index+reach && i < w.count; i++ {
		visit(w.at(i))
	}
}

func (w *window) matchCopies(r *rung) {
	if !carriesData(&r.Event) || r.has(analyzer.MarkDuplicate) || r.Event.Echo {
		return
	}
	id := identify(&r.Event)
	if !r.has(analyzer.MarkResent) {
		w.firstCopies[r.Index%lookBack] = id
		return
	}
	for back := range uint64(len(w.ring)) {
		if first := r.Index - back; w.firstCopies[first%lookBack] == id {
			w.at(first).ResentLater = true
			w.spotlight(first)
			return
		}
	}
}

func (w *window) retire(index uint64) {
	r := w.at(index)
	w.firstCopies[index%lookBack] = 0
	for i := index + 1; r.near && i <= index+neighbours+1; i++ {
		r.edge = r.edge || i >= w.count || !w.at(i).near
	}
	w.release(r)
}

// flush releases what is left. The end of a connection is notable in itself.
func (w *window) flush() {
	if w.count > 0 {
		w.spotlight(w.count - 1)
	}
	for i := w.count - uint64(len(w.ring)); i < w.count; i++ {
		w.retire(i)
	}
	w.ring = nil
}

// What counts as a gap depends on how fast the connection was going.
const (
	minGap    = time.Millisecond
	alwaysGap = 50 * time.Millisecond
	// gapFactor is how many times the usual spacing a pause between those two must be.
	gapFactor = 50
	// paceMemory is about how many packets the usual spacing is taken over.
	paceMemory = 16
)

type pace struct {
	last    time.Time
	usual   time.Duration
	packets uint64
}

// gapBefore returns the time since the previous packet if that is a gap, and otherwise 0.
func (p *pace) gapBefore(e *analyzer.Event) time.Duration {
	pause, usual := e.Time.Sub(p.last), p.usual
	p.last = e.Time
	if p.packets++; p.packets == 1 {
		return 0
	}
	p.usual += (min(max(pause, 0), alwaysGap) - usual) / time.Duration(min(p.packets-1, paceMemory))
	stalled := e.Marks&analyzer.MarkResent != 0 && pause >= 2*usual || p.packets > paceMemory && pause >= gapFactor*usual
	if pause >= alwaysGap || pause >= minGap && stalled {
		return pause
	}
	return 0
}
