package align

import (
	"cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// graph is some sketches and the links between them.
type graph struct {
	sketches []*Sketch
	homes    []packet.Addr
	links    map[[2]int]*link // the lower index first
	linksOf  [][]*link
	// root is the first sketch of each one's group, and clocks are relative to it.
	root   []int
	clocks []Clock
}

// newGraph links the sketches. If they are known to be of the same traffic,
// any packet in common is enough.
func newGraph(sketches []*Sketch, known bool) *graph {
	g := unlinked(sketches)
	for _, pair := range candidates(sketches) {
		if l := newLink(sketches[pair[0]], sketches[pair[1]], known); l != nil {
			g.add(pair[0], pair[1], l)
		}
	}
	g.spreadClocks()
	return g
}

func unlinked(sketches []*Sketch) *graph {
	n := len(sketches)
	g := &graph{sketches: sketches, links: map[[2]int]*link{}, linksOf: make([][]*link, n), root: make([]int, n), clocks: make([]Clock, n)}
	for i, s := range sketches {
		g.root[i] = i
		g.homes = append(g.homes, s.home())
	}
	return g
}

func (g *graph) add(a, b int, l *link) {
	l.a, l.b = a, b
	g.links[[2]int{a, b}] = l
	g.linksOf[a], g.linksOf[b] = append(g.linksOf[a], l), append(g.linksOf[b], l)
}

func (g *graph) between(a, b int) *link { return g.links[[2]int{min(a, b), max(a, b)}] }

// spreadClocks relates every clock to its group's first, over the fewest links.
func (g *graph) spreadClocks() {
	reached := make([]bool, len(g.sketches))
	for root := range g.sketches {
		if reached[root] {
			continue
		}
		reached[root] = true
		for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
			at := queue[0]
			for _, l := range g.linksOf[at] {
				if next := l.other(at); !reached[next] {
					reached[next], g.root[next] = true, root
					g.clocks[next] = l.clockOf(next).Then(g.clocks[at])
					queue = append(queue, next)
				}
			}
		}
	}
}

func (l *link) other(one int) int { return l.a + l.b - one }

// clockOf returns one end's clock, with the other's as its reference.
func (l *link) clockOf(end int) Clock {
	if end == l.b {
		return l.clock
	}
	return l.clock.Inverse()
}

// clockBetween returns b's clock with a's as its reference, if they are in one group.
func (g *graph) clockBetween(a, b int) (Clock, bool) {
	if l := g.between(a, b); l != nil {
		return l.clockOf(b), true
	}
	return g.clocks[b].Then(g.clocks[a].Inverse()), g.root[a] == g.root[b]
}

// upstream is positive if packets from src to dst pass capture a before
// capture b, negative if they pass b first, and 0 if nothing tells.
func (g *graph) upstream(a, b int, src, dst packet.Addr) int {
	there, back := keyOf(src, dst), keyOf(dst, src)
	sa, sb := g.sketches[a], g.sketches[b]
	sent := func(s *Sketch) int {
		return cmp.Compare(s.direction(there).outgoing, 0) - cmp.Compare(s.direction(back).outgoing, 0)
	}
	home := func(i int) int {
		switch g.homes[i] {
		case src:
			return 1
		case dst:
			return -1
		}
		return 0
	}
	if side := cmp.Or(hopsBetween(sa, sb, there), -hopsBetween(sa, sb, back)); side != 0 {
		return side
	}
	// A mirror port receives both directions, so its marks cancel out. Two captures
	// that each centre on one of the hosts say more than delays, which late stamps distort.
	return cmp.Or(cmp.Compare(sent(sa), sent(sb)), (home(a)-home(b))/2, g.earlier(a, b, there, back), cmp.Compare(home(a), home(b)))
}

// earlier compares the delays of the two directions, from which the clocks' offset cancels.
func (g *graph) earlier(a, b int, there, back uint64) int {
	l := g.between(a, b)
	if l == nil || l.samePlace {
		return 0
	}
	out, hasOut := l.delay(there)
	in, hasIn := l.delay(back)
	switch {
	case !hasOut || !hasIn || abs(out-in) <= l.blur:
		return 0
	case a == l.a:
		return cmp.Compare(out, in)
	}
	return cmp.Compare(in, out)
}

// hopsBetween compares the hop limits that two captures saw on the first packet that they share.
func hopsBetween(a, b *Sketch, key uint64) int {
	as, bs := a.direction(key).entries, b.direction(key).entries
	for len(as) > 0 && len(bs) > 0 {
		switch order := cmp.Compare(as[0].print(), bs[0].print()); {
		case order < 0:
			as = as[1:]
		case order > 0:
			bs = bs[1:]
		case a.at(as[0]).class == classBackground:
			as, bs = as[1:], bs[1:]
		default:
			return cmp.Compare(a.at(as[0]).hopLimit, b.at(bs[0]).hopLimit)
		}
	}
	return 0
}

// sides says, for the directions that a capture shares with another, whether it is nearer the sender.
func (g *graph) sides(file int) map[uint64]bool {
	near := map[uint64]bool{}
	for _, l := range g.linksOf[file] {
		for _, delay := range l.delays {
			d := g.sketches[file].direction(delay.key)
			if side := g.upstream(file, l.other(file), d.src, d.dst); side != 0 {
				near[d.key], near[d.reverseKey()] = side > 0, side < 0
			}
		}
	}
	return near
}
