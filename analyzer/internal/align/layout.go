package align

import (
	"cmp"
	"slices"
	"time"
)

// Assumption is what the user says about the files.
type Assumption uint8

// The assumptions.
const (
	AssumeNothing   Assumption = iota
	AssumeRotated              // all are parts of one capture
	AssumeEnds                 // each is another view of the same traffic
	AssumeUnrelated            // each stands alone
	AssumeTap                  // they are the two directions of a link
)

// Layout is how some files belong together. Files are named by their index.
type Layout struct {
	// Copies are the files that add nothing, and are in no vantage point.
	Copies []Copy
	// Vantages come in order of their first file.
	Vantages []Vantage

	graph *graph
}

// Copy is a file all of whose packets are in another, taken at the same place.
type Copy struct {
	File, Of int
	// Whole is set if the other has no more.
	Whole bool
	// Clock is the copy's, with the other's as its reference.
	Clock Clock
}

// Parts are the files of one vantage point.
type Parts struct {
	// Files are in order of time. Of a tap, those of one direction come first.
	Files []int
	// Opposite are the last of Files, which hold a tap's other direction.
	Opposite []int
	// Ahead is how far their clock is ahead of the others', which is the vantage point's.
	Ahead time.Duration
}

// Vantage is one place at which packets were captured.
type Vantage struct {
	Parts
	// Group is the first vantage point of those that, directly or through
	// others, saw the same traffic. It is the reference of Clock.
	Group int
	Clock Clock
	// Start and End are the times of its first and last packets, on its own clock.
	Start, End int64
	// Overflow counts the packets that were not compared because of MaxDirections.
	Overflow uint64
}

// Relate works out how the files behind the sketches belong together.
func Relate(sketches []*Sketch, assume Assumption) *Layout {
	l := &Layout{}
	files := make([]int, len(sketches))
	for i := range files {
		files[i] = i
	}
	if assume == AssumeUnrelated {
		return l.place(singly(files), unlinked(sketches))
	}
	files = l.dropIdentical(files, sketches, assume == AssumeEnds)
	if assume == AssumeRotated && !slices.ContainsFunc(sketches, func(s *Sketch) bool { return s.Alone }) {
		parts := pick(files, byStart(pick(sketches, files)))
		return l.place([]Parts{{Files: parts}}, unlinked([]*Sketch{inSequence(pick(sketches, parts))}))
	}
	g := newGraph(pick(sketches, files), assume == AssumeEnds)
	if assume == AssumeEnds {
		return l.place(singly(files), g)
	}
	if rest := l.dropContained(files, g); len(rest) < len(files) {
		files, g = rest, newGraph(pick(sketches, rest), false)
	}
	parts, joined := singly(files), g.sketches
	if assume != AssumeTap || len(files) > 2 {
		parts, joined = joinRotated(files, g)
	}
	if parts, joined = joinTaps(parts, joined, assume == AssumeTap); len(parts) < len(files) {
		g = newGraph(joined, false)
	}
	return l.place(parts, g)
}

// joinRotated makes one sketch of each series of rotated parts, in order of their first file.
func joinRotated(files []int, g *graph) (parts []Parts, joined []*Sketch) {
	var chains [][]int
	for _, chain := range (&rotation{g.sketches, g}).chains() {
		// One direction of a short exchange may well end before the other begins.
		if len(chain) == 2 && takeTurns(g.sketches[chain[0]], g.sketches[chain[1]]) {
			chains = append(chains, chain[:1], chain[1:])
			continue
		}
		chains = append(chains, chain)
	}
	slices.SortFunc(chains, func(a, b []int) int { return cmp.Compare(slices.Min(a), slices.Min(b)) })
	for _, chain := range chains {
		parts, joined = append(parts, Parts{Files: pick(files, chain)}), append(joined, inSequence(pick(g.sketches, chain)))
	}
	return parts, joined
}

func (l *Layout) place(parts []Parts, g *graph) *Layout {
	l.graph = g
	for i, p := range parts {
		s := g.sketches[i]
		l.Vantages = append(l.Vantages, Vantage{Parts: p, Group: g.root[i], Clock: g.clocks[i], Start: s.first, End: s.last, Overflow: s.overflow})
	}
	// The original of a copy may itself have turned out to be part of a larger file.
	for i := range l.Copies {
		c := &l.Copies[i]
		for _, next := range l.Copies[i+1:] {
			if next.File == c.Of {
				c.Of, c.Whole, c.Clock = next.Of, c.Whole && next.Whole, c.Clock.Then(next.Clock)
			}
		}
	}
	return l
}

// dropIdentical leaves out files that hold the same packets at the same times
// as an earlier one or, unless exact, at times that are all shifted alike.
func (l *Layout) dropIdentical(files []int, sketches []*Sketch, exact bool) []int {
	type contents struct {
		digest, packets      uint64
		start, span, longest int64
	}
	firstWith := map[contents]int{}
	return slices.DeleteFunc(files, func(file int) bool {
		s := sketches[file]
		c := contents{digest: s.digest, packets: s.packets, span: s.last - s.first, longest: s.longestGap}
		// A packet or two may recur by themselves, as a resend does in the next part.
		if exact || s.packets < minPlainAnchors || !s.nanoseconds() && s.packets < edgePackets || s.repeatsItself() {
			c.start = s.first
		}
		original, seen := firstWith[c]
		if !seen {
			firstWith[c] = file
			return false
		}
		l.Copies = append(l.Copies, Copy{File: file, Of: original, Whole: true, Clock: Clock{Offset: time.Duration(s.first - sketches[original].first)}})
		return true
	})
}

// repeatsItself reports whether no packet of the file is unlike all others.
func (s *Sketch) repeatsItself() bool {
	for i := range s.directions {
		for entries := s.directions[i].entries; len(entries) > 0; {
			n := runLength(entries, entries[0])
			if n == 1 {
				return false
			}
			entries = entries[n:]
		}
	}
	return true
}

// dropContained leaves out files that were cut or filtered from another.
func (l *Layout) dropContained(files []int, g *graph) []int {
	dropped := make([]bool, len(files))
	drop := func(part, whole int) {
		dropped[part] = true
		same := g.sketches[part].packets == g.sketches[whole].packets
		l.Copies = append(l.Copies, Copy{File: files[part], Of: files[whole], Whole: same, Clock: g.between(part, whole).clockOf(part)})
	}
	for a := range files {
		for _, link := range g.linksOf[a] {
			switch {
			case link.a != a || !link.samePlace || dropped[link.a] || dropped[link.b]:
			case link.onlyB == 0 && g.sketches[link.b].packets <= g.sketches[link.a].packets:
				drop(link.b, link.a)
			case link.onlyA == 0 && g.sketches[link.a].packets <= g.sketches[link.b].packets:
				drop(link.a, link.b)
			}
		}
	}
	var rest []int
	for i, file := range files {
		if !dropped[i] {
			rest = append(rest, file)
		}
	}
	return rest
}

func pick[T any](from []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = from[index]
	}
	return picked
}

func singly(files []int) []Parts {
	parts := make([]Parts, len(files))
	for i, file := range files {
		parts[i].Files = []int{file}
	}
	return parts
}
