package iwarp

import (
	"slices"
	"sort"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// sender is one direction of a stream. Its positions are relative to base.
type sender struct {
	base uint32
	// next is the first position that was not sent, and acked the first not acknowledged.
	next, acked uint32
	flight      queue[segment]
	gaps        []gap
	// lastAck is the latest acknowledgement of something new, and dupAck the first repeat of it.
	lastAck, dupAck record.Event
	// newest is when new data was last sent.
	newest   int64
	requests record.Requests
	recovery *recovery

	messages
	volume

	packets     uint64
	begun, last record.Moment
	wire        record.Wire
	finished    bool
}

// segment is a TCP segment that awaits its acknowledgement.
type segment struct {
	record.Event
	end uint32
}

// gap is a range that later data has jumped over.
type gap struct {
	from, to uint32
	// after is the segment that jumped, and ipID its IP ID.
	after record.Event
	// since is when the data before it was sent.
	since int64
	ipID  uint16
}

var before = iwarp.Before

func (s *sender) begin(base uint32, at record.Moment) {
	if !s.begun.Seen() {
		s.begun, s.base, s.next, s.acked = at, base, 1, 1
	}
}

func (s *sender) count(p *packet.Packet, e *record.Event) {
	if s.wire.HopLimit == 0 || p.PayloadLen > 0 && s.requests.Packets == 0 {
		s.wire = record.WireOf(p) // that of the first data, since bare ACKs are sent without ECN
	}
	s.packets++
	s.last = e.Moment
	if p.PayloadLen > 0 {
		s.requests.Packets++
	}
}

// endOf returns the position after a packet that starts at e.
func endOf(p *packet.Packet, e *record.Event) uint32 {
	return e.Sequence + p.PayloadLen + uint32(p.TCP.Flags&packet.FIN)
}

// classify marks a packet that was sent before or out of turn, and reports whether it holds new data.
func (s *sender) classify(p *packet.Packet, e *record.Event) (fresh bool) {
	const congestionExperienced = 3
	if p.PayloadLen == 0 && p.TCP.Flags&packet.FIN == 0 || s.isProbe(p, e) {
		return false
	}
	if p.TrafficClass&3 == congestionExperienced {
		e.Marks |= record.MarkCongested
		s.recovers().Marked.Add(1, e.Moment)
	}
	switch end := endOf(p, e); {
	case before(e.Sequence, s.next):
		s.sentAgain(p, e, end)
		if before(s.next, end) {
			s.next = end
		}
		return false
	case e.Sequence != s.next:
		e.Marks |= record.MarkAfterGap
		s.openGap(gap{s.next, e.Sequence, *e, s.newest, p.IPID})
	}
	s.next, s.newest = endOf(p, e), e.Time
	if s.recovery != nil {
		s.recovery.movedOn(s, e)
	}
	return true
}

// isProbe recognises the single byte that tests a shut window, or keeps an idle connection alive.
func (s *sender) isProbe(p *packet.Packet, e *record.Event) bool {
	return p.PayloadLen == 1 && (e.Sequence+1 == s.acked || s.recovery != nil && s.recovery.ZeroWindow != nil && e.Sequence == s.acked)
}

// launch remembers new data until it is acknowledged.
func (s *sender) launch(e *record.Event, budget *slotBudget) {
	s.requests.Largest = max(s.requests.Largest, e.Size)
	if !before(s.acked, s.next) {
		return // its acknowledgement was captured first
	}
	if slot := s.flight.push(maxFlight, budget); slot != nil {
		*slot = segment{*e, s.next}
	}
}

// original returns the unacknowledged segment that holds a position, or nil.
func (s *sender) original(position uint32) *segment {
	i := sort.Search(s.flight.size, func(i int) bool { return before(position, s.flight.at(i).end) })
	if i == s.flight.size || before(position, s.flight.at(i).Sequence) {
		return nil
	}
	return s.flight.at(i)
}

// acknowledged takes the acknowledgement and the window in a packet of the receiver.
func (s *sender) acknowledged(p *packet.Packet, e *record.Event) {
	ack, bare := p.TCP.Ack-s.base, e.Kind == record.EventAck
	if before(ack, s.acked) {
		return
	}
	s.requests.Responses++
	switch {
	case ack != s.acked:
		s.acked, s.lastAck, s.dupAck = ack, *e, record.Event{}
		s.requests.Progress = e.Moment
		s.land(e)
	case bare && before(ack, s.next) && !s.dupAck.Seen():
		s.dupAck = *e
	}
	if p.TCP.Window == 0 && p.TCP.Flags&(packet.RST|packet.FIN) == 0 {
		s.recovers().windowShut(e)
	} else if s.recovery != nil && p.TCP.Flags&(packet.RST|packet.FIN) == 0 {
		s.recovery.windowOpen(e)
	}
	if s.recovery != nil {
		s.recovery.heard(s, e)
	}
}

// land drops what has been acknowledged.
func (s *sender) land(ack *record.Event) {
	var newest *segment
	for s.flight.size > 0 && !before(s.acked, s.flight.at(0).end) {
		newest = s.flight.at(0)
		s.requests.Delivered = max(s.requests.Delivered, newest.Size)
		s.flight.pop()
	}
	timed := newest != nil && newest.end == s.acked && (s.recovery == nil || s.recovery.open == nil)
	if timed {
		s.requests.Latency.Add(ack.Since(newest.Moment))
	}
	if s.meter != nil && newest != nil {
		s.measureACK(ack, newest, timed)
	}
}

func (s *sender) openGap(h gap) {
	s.recovers()
	if len(s.gaps) == maxGaps {
		s.settleGap()
	}
	s.gaps = append(s.gaps, h)
}

// settleGap counts the oldest gap against the capture.
func (s *sender) settleGap() {
	s.recovery.Holes.Add(s.holeOf(&s.gaps[0]))
	s.gaps = append(s.gaps[:0], s.gaps[1:]...)
}

// segmentsIn returns how many segments some bytes took at least.
func (s *sender) segmentsIn(bytes uint32) uint64 {
	const smallestMSS = 536
	return 1 + uint64(bytes-1)/max(uint64(s.requests.Largest), smallestMSS)
}

// fillGap takes a range out of the gap that it begins in, and returns that gap as it was.
func (s *sender) fillGap(from, to uint32) (gap, bool) {
	for i, h := range s.gaps {
		if before(from, h.from) || !before(from, h.to) {
			continue
		}
		var rest []gap
		if h.from != from {
			rest = append(rest, gap{h.from, from, h.after, h.since, h.ipID})
		}
		if before(to, h.to) && len(s.gaps)+len(rest) <= maxGaps {
			rest = append(rest, gap{to, h.to, h.after, h.since, h.ipID})
		}
		s.gaps = slices.Replace(s.gaps, i, i+1, rest...)
		return h, true
	}
	return gap{}, false
}

// holeOf describes a gap as something that the capture missed.
func (s *sender) holeOf(g *gap) record.Hole {
	missed := record.Counted{Count: s.segmentsIn(g.to - g.from), First: g.after.Moment}
	return record.Hole{From: g.since, To: g.after.Time, Counted: missed, Sequence: g.from}
}

// unread notes that messages may have passed which could not be read.
func (s *sender) unread(at record.Moment) {
	from := s.begun.Time
	if last := s.latest(); last != nil {
		from = last.Time
	}
	s.recovers().Holes.Add(record.Hole{Kind: record.Truncated, From: from, To: at.Time})
}
