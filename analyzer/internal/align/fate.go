package align

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Fate is what became of a packet between two vantage points.
type Fate uint8

// The fates.
const (
	Unknown     Fate = iota
	Arrived          // the far capture has it
	Lost             // the far capture would have shown it, and it had to be sent again
	NotCaptured      // the far capture lacks it, yet it got through
)

// outcome is the fate of one of Near's records.
type outcome struct {
	near, far int32 // indexes of records; far only if it arrived
	fate      Fate
	overtaken bool
}

// Frame names a frame of a file.
type Frame struct {
	File   int
	Number uint64
}

// Journey is what is known of one packet that the near capture saw.
type Journey struct {
	Fate Fate
	// Near is its frame in the near capture, and Far in the far one if it arrived.
	Near, Far Frame
	// Time is on Near's clock.
	Time int64
	// Overtaken is set if a later packet of its flow arrived first.
	Overtaken bool
	// Damaged is set if it arrived with a bad ICRC, which it did not leave with.
	Damaged bool
}

// Journey returns what became of a frame of Near. Outside the sample, its fate is Unknown.
func (l *Leg) Journey(f Frame) Journey {
	// The leg's own records are far fewer to search than the capture's.
	part := slices.Index(l.files[0], f.File)
	i, ok := slices.BinarySearchFunc(l.outcomes, f.Number, func(o outcome, number uint64) int {
		return cmp.Or(cmp.Compare(l.near.partOf(int(o.near)), part), cmp.Compare(l.near.records[o.near].frame, number))
	})
	if ok {
		return l.journey(l.outcomes[i])
	}
	return Journey{Near: f}
}

func (l *Leg) journey(o outcome) Journey {
	sent := &l.near.records[o.near]
	j := Journey{Fate: o.fate, Time: sent.time, Overtaken: o.overtaken, Near: Frame{l.files[0][l.near.partOf(int(o.near))], sent.frame}}
	if o.fate == Arrived {
		got := &l.far.records[o.far]
		j.Far, j.Damaged = Frame{l.files[1][l.far.partOf(int(o.far))], got.frame}, damaged(sent, got)
	}
	return j
}

func damaged(sent, got *record) bool { return sent.crc != packet.CRCBad && got.crc == packet.CRCBad }

// follow matches the leg's packets, and counts.
func (l *Leg) follow(flows Flows) {
	sent, got := l.sent, l.got
	counts := func(r *record) bool {
		return r.class.isRDMA() || r.class.isTCP() && flows.IsIWARP(l.Src, l.Dst, uint16(r.flow>>16), uint16(r.flow))
	}
	l.measureDelay(sent, got)
	l.outcomes = make([]outcome, 0, len(sent.entries))
	var sampled, onlyFar uint64
	eachPrint(l.near, l.far, sent, got, func(near, far []entry) {
		sampled += uint64(len(near))
		switch {
		case len(near) > 0 && counts(l.near.at(near[0])):
			onlyFar += l.match(near, far)
		case len(near) == 0 && l.far.at(far[0]).class.isRDMA(): // offloads cut TCP differently at each end
			onlyFar += l.missedByNear(far)
		}
	})
	slices.SortFunc(l.outcomes, func(a, b outcome) int { return cmp.Compare(a.near, b.near) })
	l.markOvertaken()
	l.judgeAbsent(flows)
	l.count(onlyFar)
	l.findOverruns()
	if max(sent.level, got.level) > 0 {
		l.Estimated = true
		l.scale(float64(sent.packets) / float64(max(sampled, 1)))
	}
}

func (l *Leg) measureDelay(sent, got *direction) {
	var delays []int64
	eachPrint(l.near, l.far, sent, got, func(near, far []entry) {
		if len(near) == 1 && len(far) == 1 && len(delays) < maxAnchors {
			delays = append(delays, l.Clock.ToReference(l.far.at(far[0]).time)-l.near.at(near[0]).time)
		}
	})
	if len(delays) == 0 {
		l.slowest = int64(unknownDelay)
		return
	}
	l.typical, l.slowest = quantile(delays, 0.5), max(quantile(delays, 0.99), 0)
	l.DelayVariation = time.Duration(quantile(delays, 0.99) - delays[0])
}

// match pairs identical packets in order, skipping in the longer list those
// that fit worst in time. It returns how many only the far capture has.
func (l *Leg) match(near, far []entry) (onlyFar uint64) {
	misfit := func(n, f entry) int64 {
		return abs(l.Clock.ToReference(l.far.at(f).time) - l.typical - l.near.at(n).time)
	}
	var previous []entry // the far copy that was matched last
	for len(near) > 0 {
		o := outcome{near: int32(near[0].index())}
		switch {
		case len(far) > len(near) && misfit(near[0], far[1]) < misfit(near[0], far[0]):
			onlyFar += l.missedByNear(far[:1])
			far = far[1:]
			continue
		case len(far) >= len(near) || len(far) > 0 && misfit(near[0], far[0]) <= misfit(near[1], far[0]):
			o.fate, o.far = Arrived, int32(far[0].index())
			previous, far = far[:1], far[1:]
		case previous != nil && l.far.at(previous[0]).hidesResend && misfit(near[0], previous[0]) <= 2*mirrorWindow:
			// The far capture may have it so close behind that it passed for a mirror's copy.
			o.fate = NotCaptured
		}
		l.outcomes, near = append(l.outcomes, o), near[1:]
	}
	return onlyFar + l.missedByNear(far)
}

// missedByNear counts those of Far's packets that came by while Near was capturing.
func (l *Leg) missedByNear(far []entry) (n uint64) {
	for _, e := range far {
		if t := l.Clock.ToReference(l.far.at(e).time) - l.typical; within(t, l.near.first, l.near.last) {
			l.nearGap.add(t)
			n++
		}
	}
	return n
}

// span is the time from the first of some packets to the last.
type span struct {
	from, to int64
	packets  int
}

func (s *span) add(t int64) {
	if s.packets++; s.packets == 1 {
		s.from, s.to = t, t
	}
	s.from, s.to = min(s.from, t), max(s.to, t)
}

func (l *Leg) findOverruns() {
	var farGap span
	for _, o := range l.outcomes {
		if o.fate == NotCaptured {
			farGap.add(l.near.records[o.near].time)
		}
	}
	const several = 3 // two in a row may be chance
	l.NearOverran, l.FarOverran = l.nearGap.packets >= several, farGap.packets >= several
	for _, o := range l.outcomes {
		t := l.near.records[o.near].time
		l.NearOverran = l.NearOverran && !within(t, l.nearGap.from, l.nearGap.to)
		l.FarOverran = l.FarOverran && (o.fate != Arrived || !within(t, farGap.from, farGap.to))
	}
}

func (l *Leg) markOvertaken() {
	earliestOfLater := map[uint32]int32{}
	for i := len(l.outcomes) - 1; i >= 0; i-- {
		o := &l.outcomes[i]
		if o.fate != Arrived {
			continue
		}
		// Requests and answers leave by different queues, and only a sequence has an order to keep.
		r := &l.near.records[o.near]
		if r.class != classRequest && r.class != classResponse && r.class != classSegment {
			continue
		}
		flow := r.flow ^ uint32(r.class)<<24
		if earliest, ok := earliestOfLater[flow]; ok && earliest < o.far {
			o.overtaken = true
		} else {
			earliestOfLater[flow] = o.far
		}
	}
}

func (l *Leg) count(onlyFar uint64) {
	l.Sent, l.NotCaptured, l.MissedByNear = uint64(len(l.outcomes))+onlyFar, onlyFar, onlyFar
	var rewrites rewriteTally
	for _, o := range l.outcomes {
		switch o.fate {
		case Arrived:
			l.Arrived++
			sent, got := &l.near.records[o.near], &l.far.records[o.far]
			if o.overtaken {
				l.Reordered++
				f := l.flowOf(o)
				if f.Overtaken++; f.Overtaken == 1 {
					f.FirstOvertaken = l.journey(o)
				}
			}
			if damaged(sent, got) {
				l.Damaged++
				f := l.flowOf(o)
				if f.Damaged++; f.Damaged == 1 {
					f.FirstDamaged = l.journey(o)
				}
			}
			rewrites.add(sent, got)
		case Lost:
			l.Lost++
			l.flowOf(o).Lost++
		case NotCaptured:
			l.NotCaptured++
		case Unknown:
			l.Unknown++
		}
	}
	l.Rewrites = rewrites.sorted()
}

func (l *Leg) flowOf(o outcome) *FlowFigures {
	if l.flows == nil {
		l.flows = map[uint32]*FlowFigures{}
	}
	flow := l.near.records[o.near].flow
	if l.flows[flow] == nil {
		l.flows[flow] = new(FlowFigures)
	}
	return l.flows[flow]
}

func (l *Leg) scale(by float64) {
	f := &l.Figures
	counts := []*uint64{&f.Arrived, &f.Lost, &f.NotCaptured, &f.MissedByNear, &f.Unknown, &f.Reordered, &f.Damaged}
	for i := range f.Rewrites {
		counts = append(counts, &f.Rewrites[i].Packets)
	}
	for _, flow := range l.flows {
		counts = append(counts, &flow.Lost, &flow.Overtaken, &flow.Damaged)
	}
	for _, n := range counts {
		*n = uint64(math.Round(float64(*n) * by))
	}
	f.Sent = f.Arrived + f.Lost + f.NotCaptured + f.Unknown
}
