package analyzer

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// span is some bytes that moved between two times, of which only a part may have been active.
type span struct {
	from, to int64
	active   time.Duration
	bytes    float64
	// spells counts the idle spells in it, and busy is the share of its time in which any flow at all was active.
	spells, busy float64
}

// maxEvenSpans bounds what a sum keeps of the senders that have no timeline.
const maxEvenSpans = 1 << 11

// sum adds up senders.
type sum struct {
	counts
	sizes, times record.Histogram
	worst        record.RoundTrip
	spans        []span
	// even holds those without a timeline, 1<<doublings to a span. They come in the order that they began.
	even              []span
	doublings, evenly int
	flows             int
	// sending is the time that carriers took: the packets of the senders that delivered anything.
	sending  time.Duration
	carriers float64
}

func (t *sum) add(s *outflow) {
	if s.packets == 0 && s.bytes == 0 {
		return
	}
	if t.flows++; s.bytes > 0 {
		t.sending, t.carriers = t.sending+s.sending, t.carriers+s.packets
	}
	t.bytes, t.messages, t.packets, t.roundTrips = t.bytes+s.bytes, t.messages+s.messages, t.packets+s.packets, t.roundTrips+s.roundTrips
	t.resent, t.marked, t.cnps = t.resent+s.resent, t.marked+s.marked, t.cnps+s.cnps
	t.estimated, t.approximate = t.estimated || s.estimated, t.approximate || s.approximate
	if s.usage != nil && s.bytes > 0 {
		t.sizes.Merge(&s.usage.Sizes)
	} else if s.messages >= 1 {
		t.sizes.AddMany(whole(s.bytes/s.messages), whole(s.messages))
	}
	if s.times != nil {
		t.times.Merge(s.times)
	} else {
		t.times.AddMany(uint64(s.mean.Time), whole(s.roundTrips))
	}
	if s.worst.Time > t.worst.Time || t.worst == (record.RoundTrip{}) {
		t.worst = s.worst
	}
	if len(t.spans)+len(s.spans) > cap(t.spans) {
		t.spans = slices.Grow(t.spans, len(t.spans)+len(s.spans)) // append grows by a quarter, which leaves more garbage
	}
	if t.spans = append(t.spans, s.spans...); s.even.bytes > 0 {
		t.addEven(s.even)
	}
}

func (t *sum) addEven(s span) {
	if t.evenly++; (t.evenly-1)&(1<<t.doublings-1) != 0 {
		t.even[len(t.even)-1].absorb(s)
		return
	}
	if len(t.even) == maxEvenSpans {
		for i := range maxEvenSpans / 2 {
			t.even[i] = t.even[2*i]
			t.even[i].absorb(t.even[2*i+1])
		}
		t.even, t.doublings = t.even[:maxEvenSpans/2], t.doublings+1
	}
	t.even = append(t.even, s)
}

func (s *span) absorb(other span) {
	if other.spells == 0 && other.from > s.to {
		other.spells, other.busy = 1, 1
	}
	s.busy = share(s.busy*s.spells+other.busy*other.spells, s.spells+other.spells)
	s.spells += other.spells
	s.from, s.to, s.bytes = min(s.from, other.from), max(s.to, other.to), s.bytes+other.bytes
	s.active = min(s.active+other.active, time.Duration(s.to-s.from))
}

func (t *sum) figures() Figures {
	t.spans, t.even = append(t.spans, t.even...), nil
	spans := t.spans
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	f := Figures{
		Bytes: whole(t.bytes), Estimated: t.estimated, Approximate: t.approximate, Packets: whole(t.packets),
		ResentShare: share(t.resent, t.packets), MarkedShare: share(t.marked, t.packets), CNPShare: share(t.cnps, t.packets),
		Messages: MessageSizes{Count: whole(t.messages), P50: t.sizes.Quantile(0.5), Max: t.sizes.Max},
		RoundTrip: RoundTrip{
			Samples: whole(t.roundTrips), P50: time.Duration(t.times.Quantile(0.5)), P99: time.Duration(t.times.Quantile(0.99)),
			Max: t.worst.Time, MaxCapture: t.worst.Frame.Capture(), MaxFrame: t.worst.Frame.Number(),
		},
	}
	if t.messages > 0 {
		f.Messages.Mean = whole(t.bytes / t.messages)
		if t.sizes.Count > 0 && t.sizes.Min == t.sizes.Max && (t.estimated || float64(t.sizes.Count) >= t.messages) {
			f.Messages.Mean = t.sizes.Max // which an estimate, or a message that was not delivered, would blur
		}
	}
	var timed float64
	if f.Active, timed = activeTime(spans); t.flows > len(record.Roles) {
		if turns := takingTurns(spans); turns > f.Active {
			f.Active, timed, f.Approximate = turns, t.bytes, true
		}
	}
	steps := flatten(spans)
	f.Rate, f.Timeline = perSecond(timed, f.Active), coarsen(steps)
	if f.Rate > 0 {
		f.PeakRate = max(f.Rate, peakOf(steps, max(peakTime, scaled(min(t.sending, f.Active), peakPackets/max(t.carriers, peakPackets)))))
	}
	return f
}

// activeTime returns the time in which any of some spans, in order, was active, if their idle spells coincide.
// The bytes leave out packets that stand alone, which took no time that the capture shows.
func activeTime(spans []span) (active time.Duration, bytes float64) {
	for len(spans) > 0 {
		from, until, run := spans[0].from, spans[0].from, 0.0
		for first := true; len(spans) > 0 && (first || spans[0].from-until <= int64(record.IdleSpell)); first, spans = false, spans[1:] {
			until, run = max(until, spans[0].from+int64(spans[0].active)), run+spans[0].bytes
		}
		if until > from {
			active, bytes = active+time.Duration(until-from), bytes+run
		}
	}
	return active, bytes
}

// takingTurns is the active time if the spans' idle spells do not coincide: each burst then keeps
// the rest from being idle for a while, though for no more than the capture as a whole was busy.
func takingTurns(spans []span) time.Duration {
	reach := make([]span, 0, len(spans))
	var spells, busy, covered, all float64
	for _, s := range spans {
		if s.spells > 0 {
			reach = append(reach, span{from: s.from, to: s.to, bytes: float64(s.active) + s.spells*float64(record.IdleSpell)})
			spells, busy = spells+s.spells, busy+s.busy*s.spells
		}
	}
	for _, step := range flatten(reach) {
		length := float64(step.to - step.from)
		covered, all = covered+min(step.bytes, length), all+length
	}
	return time.Duration(min(covered, all*share(busy, spells)))
}
