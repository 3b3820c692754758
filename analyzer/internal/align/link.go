package align

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

const (
	// minPlainAnchors is how many packets two captures must share if another run
	// could have sent the very same ones. Fewer would fit a clock by chance.
	minPlainAnchors = 4
	// minBackgroundAnchors is one more than an ARP exchange, which every run begins with.
	minBackgroundAnchors = 3
	// stampingError is how late a sniffer that stamps packets in batches may be.
	stampingError = int64(5 * time.Millisecond)
	// maxAnchors is how many anchors of one direction are used.
	maxAnchors = 4096
)

// link says that two captures saw the same packets.
type link struct {
	a, b int
	// clock is b's, with a's as its reference.
	clock Clock
	// from and to bound the anchors, on b's clock.
	from, to int64
	// delays holds the median residual of each direction, in order of key.
	delays []delay
	// samePlace is set if no packet took any time from one capture to the other.
	samePlace bool
	// blur is the tick of the coarser clock, if that is too long to show a packet's delay.
	blur int64
	// onlyA and onlyB count the packets that the other capture lacks.
	onlyA, onlyB int
}

type delay struct {
	key    uint64
	median int64
}

func (l *link) delay(key uint64) (int64, bool) {
	i, found := slices.BinarySearchFunc(l.delays, key, func(d delay, key uint64) int { return cmp.Compare(d.key, key) })
	if !found {
		return 0, false
	}
	return l.delays[i].median, true
}

// shared is a direction that both captures saw.
type shared struct {
	inA, inB *direction
	anchors  []anchor
}

// overlap is the evidence on whether two captures saw the same traffic.
type overlap struct {
	a, b       *Sketch
	directions []shared // in order of key

	anchors, traffic, distinctive int
	// handshake is set if a CM message is among them. Its resend would have another PSN.
	handshake bool
	// strangers look alike, but have different contents under valid ICRCs.
	strangers int
	// routed is set if a hop limit differs.
	routed bool
}

// newLink compares two captures, and returns nil if they did not see the same
// traffic. If they are known to have, it only measures.
func newLink(a, b *Sketch, known bool) *link {
	o := overlap{a: a, b: b}
	o.collect(false)
	if o.traffic == 0 && known {
		o = overlap{a: a, b: b}
		o.collect(true)
	}
	astray := o.keepOneEra()
	one, other := o.bestPair()
	if len(one) == 0 {
		return nil
	}
	f := fitClock(one, other)
	l := &link{clock: f.clock, from: math.MaxInt64, to: math.MinInt64}
	spread := o.measure(l)
	l.blur = o.blur()
	var unsteady int64
	for _, a := range astray {
		unsteady = max(unsteady, abs(l.clock.residual(a)))
	}
	l.clock.Uncertainty += time.Duration(l.blur + unsteady)
	l.samePlace = !o.routed && l.blur == 0 && spread <= o.resolution() && (len(other) > 0 || abs(int64(l.clock.Offset)) <= spread)
	unexplained := o.countUnmatched(l)
	if known || o.plausible(unexplained, spread) && (l.samePlace || o.causal(f, one, other)) {
		return l
	}
	return nil
}

// collect finds the anchors. With repeats, packets that both captures hold
// equally often count too, copy by copy. Those of ARP and ICMP always do.
func (o *overlap) collect(repeats bool) {
	for as, bs := o.a.directions, o.b.directions; len(as) > 0 && len(bs) > 0; {
		switch {
		case as[0].key < bs[0].key:
			as = as[1:]
		case as[0].key > bs[0].key:
			bs = bs[1:]
		default:
			o.directions = append(o.directions, shared{inA: &as[0], inB: &bs[0]})
			as, bs = as[1:], bs[1:]
		}
	}
	for i := range o.directions {
		d := &o.directions[i]
		eachPrint(o.a, o.b, d.inA, d.inB, func(inA, inB []entry) {
			switch {
			case len(inA) == len(inB) && (repeats || len(inA) == 1 || o.a.at(inA[0]).class == classBackground):
				for k := range inA {
					o.add(d, o.a.at(inA[k]), o.b.at(inB[k]))
				}
			case len(inA) > 0 && len(inB) > 0 && o.a.at(inA[0]).class == classMAD:
				// Some adapters give all MADs one PSN, and then only their headers tell them apart.
				onceA, onceB := o.a.sentOnce(inA), o.b.sentOnce(inB)
				for _, e := range inA {
					if seq := o.a.at(e).seq; onceA[seq] != nil && onceB[seq] != nil {
						o.add(d, onceA[seq], onceB[seq])
					}
				}
			}
		})
	}
}

// sentOnce returns records by their sequence, with nil for one that several have.
func (s *Sketch) sentOnce(entries []entry) map[uint32]*record {
	once := make(map[uint32]*record, len(entries))
	for _, e := range entries {
		r := s.at(e)
		if _, seen := once[r.seq]; seen {
			once[r.seq] = nil
		} else {
			once[r.seq] = r
		}
	}
	return once
}

func (o *overlap) add(d *shared, a, b *record) {
	recomputed := a.crc == packet.CRCGood && b.crc == packet.CRCGood && a.icrc != b.icrc
	if recomputed && a.srcPort == b.srcPort || a.class == b.class && a.seq != b.seq {
		o.strangers++
		return
	}
	o.anchors++
	o.routed = o.routed || a.hopLimit != b.hopLimit
	if a.class != classBackground {
		o.traffic++
	}
	if a.distinctive && b.distinctive && !recomputed {
		o.distinctive++
		o.handshake = o.handshake || a.class == classMAD
	}
	// Prints come in no order of time, so the first are a fair sample.
	if len(d.anchors) < maxAnchors {
		d.anchors = append(d.anchors, anchor{time: b.time, delta: b.time - a.time})
	}
}

// keepOneEra keeps the anchors of the best stretch between two steps of either clock, and returns the
// others. Nothing says how much time passed during a step, so the clocks' offset changes there.
func (o *overlap) keepOneEra() (astray []anchor) {
	if len(o.a.Steps)+len(o.b.Steps) == 0 {
		return nil
	}
	eraOf := func(a anchor) int {
		inA, atStepA := slices.BinarySearch(o.a.Steps, a.time-a.delta)
		inB, atStepB := slices.BinarySearch(o.b.Steps, a.time)
		if atStepA || atStepB {
			return 0 // on either side of it
		}
		return 1 + inA + inB
	}
	sizes, best := make([]int, 2+len(o.a.Steps)+len(o.b.Steps)), 0
	for _, d := range o.directions {
		for _, a := range d.anchors {
			era := eraOf(a)
			if sizes[era]++; era > 0 && (best == 0 || sizes[era] > sizes[best]) {
				best = era
			}
		}
	}
	for i := range o.directions {
		d := &o.directions[i]
		d.anchors = slices.DeleteFunc(d.anchors, func(a anchor) bool {
			if eraOf(a) != best {
				astray = append(astray, a)
			}
			return eraOf(a) != best
		})
	}
	return astray
}

// bestPair returns the anchors of the two hosts that say most about the clocks.
func (o *overlap) bestPair() (one, other []anchor) {
	for _, d := range o.directions {
		var back []anchor
		i, found := slices.BinarySearchFunc(o.directions, d.inA.reverseKey(), func(s shared, key uint64) int { return cmp.Compare(s.inA.key, key) })
		if found && d.inA.src != d.inA.dst {
			back = o.directions[i].anchors
		}
		if len(d.anchors) >= len(back) && cmp.Or(len(back)-len(other), len(d.anchors)-len(one)) > 0 {
			one, other = d.anchors, back
		}
	}
	return one, other
}

// measure fills in the link's delays and span, and returns the range of all residuals.
func (o *overlap) measure(l *link) (spread int64) {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	var residuals []int64
	for _, d := range o.directions {
		if len(d.anchors) == 0 {
			continue
		}
		residuals = residuals[:0]
		for _, a := range d.anchors {
			residuals = append(residuals, l.clock.residual(a))
			l.from, l.to = min(l.from, a.time), max(l.to, a.time)
		}
		l.delays = append(l.delays, delay{d.inA.key, quantile(residuals, 0.5)})
		low, high = min(low, residuals[0]), max(high, residuals[len(residuals)-1])
	}
	return high - low
}

// resolution is the error that rounding alone puts into a difference of times.
func (o *overlap) resolution() int64 {
	const roundings = 2
	if o.a.nanoseconds() && o.b.nanoseconds() {
		return 8 * roundings // a fitted drift adds a few
	}
	return roundings * int64(time.Microsecond)
}

func (o *overlap) blur() int64 {
	if tick := max(o.a.tick, o.b.tick); tick >= int64(time.Millisecond) {
		return tick
	}
	return 0
}

// countUnmatched counts the packets that only one capture has, and returns how
// many of them loss cannot explain. Loss leaves a surplus in one capture only.
func (o *overlap) countUnmatched(l *link) (unexplained int) {
	from, to := max(o.a.first, l.clock.ToReference(o.b.first)), min(o.a.last, l.clock.ToReference(o.b.last))
	l.onlyA, l.onlyB = len(o.a.directions)-len(o.directions), len(o.b.directions)-len(o.directions)
	for _, d := range o.directions {
		var surplusA, surplusB int
		eachPrint(o.a, o.b, d.inA, d.inB, func(inA, inB []entry) {
			l.onlyA += max(len(inA)-len(inB), 0)
			l.onlyB += max(len(inB)-len(inA), 0)
			switch {
			case len(inB) == 0 && o.a.at(inA[0]).class.isRDMA() && within(o.a.at(inA[0]).time, from, to):
				surplusA++
			case len(inA) == 0 && o.b.at(inB[0]).class.isRDMA() && within(l.clock.ToReference(o.b.at(inB[0]).time), from, to):
				surplusB++
			}
		})
		unexplained += min(surplusA, surplusB)
	}
	return unexplained
}

func within(t, from, to int64) bool { return from <= t && t <= to }

// plausible reports whether the captures share enough, and differ little enough.
func (o *overlap) plausible(unexplained int, spread int64) bool {
	// Sniffers that each miss four packets in five still share this much.
	const unexplainedPerAnchor = 4
	switch {
	case o.strangers > o.traffic:
		return false
	case o.traffic == 0:
		// Had both seen the hosts' traffic, they would share some of it.
		return o.anchors >= minBackgroundAnchors && spread <= stampingError && (!o.a.hasTraffic() || !o.b.hasTraffic())
	case o.distinctive == 0 && o.traffic < minPlainAnchors:
		return false
	}
	return unexplained <= unexplainedPerAnchor*o.traffic
}

// causal reports whether one clock lets packets arrive after they were sent.
// Two runs of a program can send identical packets, but not on the same schedule.
func (o *overlap) causal(f fit, one, other []anchor) bool {
	if len(other) == 0 {
		// Without a way back only the packets themselves can tell, and one may be a resend.
		return o.distinctive > 1 || o.handshake || o.traffic == 0
	}
	if o.distinctive > 0 || o.traffic == 0 {
		return f.roundTrip >= -stampingError-2*o.blur()
	}
	const anchorsPerException = 20
	exceptions := min(o.early(f.clock, one, 1)+o.early(f.clock, other, -1), o.early(f.clock, one, -1)+o.early(f.clock, other, 1))
	return f.roundTrip > 0 && exceptions*anchorsPerException <= len(one)+len(other)
}

// early counts the anchors whose delay, taken with that sign, is negative.
func (o *overlap) early(c Clock, anchors []anchor, sign int64) (n int) {
	// The offset may lie anywhere within its uncertainty.
	slack := int64(c.Uncertainty) + o.resolution()
	for _, a := range anchors {
		if sign*c.residual(a) < -slack {
			n++
		}
	}
	return n
}

// candidates returns the pairs of sketches that share a print, without comparing each with each.
func candidates(sketches []*Sketch) [][2]int {
	// A packet that more captures saw is a broadcast, which links nothing.
	const maxSightings = 8
	if len(sketches) == 2 {
		return [][2]int{{0, 1}}
	}
	var all []entry
	for i, s := range sketches {
		all = slices.Grow(all, len(s.records))
		for k := range s.records {
			all = append(all, entryOf(s.records[k].print, i))
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	seen := map[[2]int]bool{}
	var pairs [][2]int
	for len(all) > 0 {
		n := runLength(all, all[0])
		for i := 0; i < n && n <= maxSightings; i++ {
			for _, other := range all[i+1 : n] {
				if pair := [2]int{all[i].index(), other.index()}; !seen[pair] {
					seen[pair] = true
					pairs = append(pairs, pair)
				}
			}
		}
		all = all[n:]
	}
	slices.SortFunc(pairs, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	return pairs
}
