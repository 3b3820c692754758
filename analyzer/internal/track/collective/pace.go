package collective

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	// longestStretch, in packets, lets a message count before it has ended.
	longestStretch = 256
	// fewestTicks is how often the capture's clock must advance in a stretch, or it is too coarse to time it.
	fewestTicks = 3
	// standstill is a gap that is no pace: a timer, or a step of the clock.
	standstill = 500 * time.Millisecond
	// patience is how many packets of other QPs may pass before a message is taken to have ended unseen.
	patience = 1 << 10
)

// stretch is the one message of a link that is being timed.
type stretch struct {
	open bool
	// asked is set if the latest packet asked for an ACK, which the sender may then have waited for.
	asked bool
	qp    ib.QPN
	// left is how many more packets the message is known to have.
	left                           int
	captured, ticks, apart, passed int
	// start holds the hosts' counts at the first packet, and latest at the last.
	start, latest counts
	record.Stretch
}

// counts are the bytes that the sender has sent, and that the receiver has received.
type counts struct{ out, in uint64 }

func (c counts) since(earlier counts) uint64 { return max(c.out-earlier.out, c.in-earlier.in) }

// time takes in a packet of data. span is how many packets its message has, if it says so.
func (l *link) time(p Packet, starts, ends bool, span int) {
	s, now, left := &l.stretch, counts{l.from.bytesOut, l.to.bytesIn}, span-1
	if s.open {
		step, gap := p.PSN.Sub(s.Last.PSN), p.Since(s.Last.Moment)
		switch {
		case p.QP != s.qp:
			if s.passed++; s.passed < patience {
				return
			}
		case !starts && step > 0 && step <= max(s.left, 1) && gap >= 0 && gap < standstill:
			if s.extend(p.Sample, step, gap, now); !ends && s.Packets() < longestStretch {
				return
			}
			left = s.left
		}
		l.finish()
	}
	if !ends {
		s.open, s.asked, s.qp, s.left = true, p.AckReq, p.QP, left
		s.captured, s.ticks, s.apart, s.passed = 0, 0, 0, 0
		s.start, s.latest, s.First, s.Last = now, now, *p.Sample, *p.Sample
	}
}

func (s *stretch) extend(p *record.Sample, step int, gap time.Duration, now counts) {
	if s.captured++; gap > 0 {
		s.ticks++
	}
	if gap >= record.FarApart && !s.asked && uint64(gap/record.FarApart)*uint64(p.Payload) >= now.since(s.latest) {
		s.apart += step
	}
	s.asked, s.left, s.passed, s.latest, s.Last = p.AckReq, s.left-step, 0, now, *p
}

func (l *link) finish() {
	s, pace := &l.stretch, &l.Pace
	if s.open = false; s.captured > 0 {
		pace.Gaps.Add(s.Gap())
	}
	if s.ticks < fewestTicks || s.latest.out == s.start.out {
		return
	}
	add := func(t *record.Throughput, bytes uint64) {
		t.Bytes += bytes
		t.Latest[pace.Stretches%len(t.Latest)] = float32(float64(bytes) / s.Duration().Seconds())
	}
	add(&pace.Sender, s.latest.out-s.start.out)
	add(&pace.Busier, s.latest.since(s.start))
	pace.Stretches, pace.Time = pace.Stretches+1, pace.Time+s.Duration()
	pace.Packets, pace.Captured, pace.Apart = pace.Packets+uint64(s.Packets()), pace.Captured+uint64(s.captured), pace.Apart+uint64(s.apart)
	if mean := pace.Gap(); pace.Stretches == 1 || (s.Gap()-mean).Abs() < (pace.Typical.Gap()-mean).Abs() {
		pace.Typical = s.Stretch
	}
}
