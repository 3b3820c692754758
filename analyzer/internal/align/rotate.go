package align

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// How long a capture may have been quiet between two of its parts. The less
// the packets tie the parts together, the closer in time they must be.
const (
	gapIfContinued = int64(time.Hour)
	// gapIfIdle applies when one of the two holds nothing that a run would.
	// Linux checks on a neighbour 5 s after it last used it.
	gapIfIdle     = int64(6 * time.Second)
	gapIfBothIdle = int64(time.Minute)
	// gapIfRepeated is above 4.3 s, the longest ACK timeout in common use.
	gapIfRepeated = int64(5 * time.Second)
	// gapOtherwise is less than it takes to stop one capture and start the next by hand.
	gapOtherwise = int64(time.Second + 100*time.Millisecond)
	// maxDisorder is how far the queues of one sniffer may be out of step.
	maxDisorder = int64(time.Millisecond)
)

// chain is the parts of one capture found so far.
type chain struct {
	parts []int
	// last is the time of its last packet, as the clock read then.
	last, longestGap int64
	// tail holds the latest position of the flows at the end of the chain.
	tail []position
	// near says, by direction, whether the chain's links put it nearer the sender.
	near map[uint64]bool
}

// rotation finds the files that are consecutive parts of one capture.
type rotation struct {
	sketches []*Sketch
	graph    *graph
}

func (r *rotation) chains() [][]int {
	var chains []*chain
	for _, next := range byStart(r.sketches) {
		best, bestSeam := (*chain)(nil), seam{}
		near := r.graph.sides(next)
		for _, c := range chains {
			s, ok := r.follows(c, next, near)
			if ok && (best == nil || cmp.Or(cmp.Compare(s.continued, bestSeam.continued), cmp.Compare(c.last, best.last)) > 0) {
				best, bestSeam = c, s
			}
		}
		if best == nil {
			best = &chain{near: map[uint64]bool{}}
			chains = append(chains, best)
		}
		best.extend(next, r.sketches[next], near)
	}
	parts := make([][]int, len(chains))
	for i, c := range chains {
		parts[i] = c.parts
	}
	return parts
}

func byStart(sketches []*Sketch) []int {
	order := make([]int, len(sketches))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(sketches[a].first, sketches[b].first), cmp.Compare(sketches[a].last, sketches[b].last))
	})
	return order
}

func (c *chain) extend(file int, s *Sketch, near map[uint64]bool) {
	if len(c.parts) > 0 {
		c.longestGap = max(c.longestGap, s.first-c.last)
	}
	c.parts, c.last, c.longestGap = append(c.parts, file), s.last-int64(s.Stepped), max(c.longestGap, s.longestGap)
	c.tail = append(c.tail, s.edges.tail...)
	c.tail = c.tail[max(len(c.tail)-edgePackets, 0):]
	for key, isNear := range near {
		c.near[key] = isNear
	}
}

// follows reports whether a file is the next part of a chain.
func (r *rotation) follows(c *chain, file int, near map[uint64]bool) (seam, bool) {
	previous, next := r.sketches[c.parts[len(c.parts)-1]], r.sketches[file]
	if previous.Alone || next.Alone || previous.packets == 0 || next.packets == 0 {
		return seam{}, false
	}
	gap := next.first - c.last
	if gap < -maxDisorder || gap > gapIfContinued || next.last < c.last || r.elsewhere(c, file, near) {
		return seam{}, false
	}
	tail := make(map[uint64]position, len(c.tail))
	for _, p := range c.tail {
		tail[p.flow] = p
	}
	s := seamOf(tail, next.edges.head)
	// What is sent again is sent by a timer, whose waits at most double. After a longer
	// silence it is the same traffic once more, by another host's clock.
	timely := gap <= max(gapIfRepeated, 2*c.longestGap)
	switch {
	case s.continued > s.broken && (s.certain || s.continued >= s.fresh):
		return s, timely || !s.resends
	case s.broken > 0 && s.broken >= s.continued:
		return s, false
	case s.continued+s.repeated > 0:
		return s, timely
	case previous.isIdle() && next.isIdle():
		return s, gap <= gapIfBothIdle && r.any(c, next, shareLink)
	case previous.isIdle() || next.isIdle():
		return s, gap <= max(gapIfIdle, next.longestGap) && r.any(c, next, shareLink)
	}
	return s, gap <= gapOtherwise && r.any(c, next, shareHosts)
}

// elsewhere reports whether the packets that a file shares with other captures
// show that it was taken at another place than the chain, or by another clock.
func (r *rotation) elsewhere(c *chain, file int, near map[uint64]bool) bool {
	for key, isNear := range near {
		if was, known := c.near[key]; known && was != isNear {
			return true
		}
	}
	previous := c.parts[len(c.parts)-1]
	was, is := r.graph.homes[previous], r.graph.homes[file]
	if was != is && !was.IsZero() && !is.IsZero() || r.graph.between(previous, file) != nil {
		return true
	}
	clock, linked := r.graph.clockBetween(previous, file)
	drifted := unknownDrift * float64(r.sketches[file].last-r.sketches[previous].first)
	return linked && abs(int64(clock.OffsetAt(r.sketches[file].first))) > int64(clock.Uncertainty)+stampingError+int64(drifted)
}

// any reports whether one of the chain's latest parts has something in common with next.
func (r *rotation) any(c *chain, next *Sketch, share func(a, b *Sketch) bool) bool {
	const latest = 16
	return slices.ContainsFunc(c.parts[max(len(c.parts)-latest, 0):], func(part int) bool { return share(r.sketches[part], next) })
}

// isIdle reports whether a file holds only what a link carries when nothing runs.
func (s *Sketch) isIdle() bool {
	const neighborAttempts = 3 // after which Linux gives up on an address
	return !s.hasTraffic() && s.unanswered < neighborAttempts
}

func shareHosts(a, b *Sketch) bool {
	return slices.ContainsFunc(a.directions, func(d direction) bool {
		return b.direction(d.key) != &noDirection || b.direction(d.reverseKey()) != &noDirection
	})
}

func shareLink(a, b *Sketch) bool {
	return shareHosts(a, b) || slices.ContainsFunc(a.macs, func(m packet.MAC) bool { return slices.Contains(b.macs, m) })
}
