package track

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
	holes       []hole
	// lastAck is the latest acknowledgement of something new, and dupAck the first repeat of it.
	lastAck, dupAck Event
	// newest is when new data was last sent.
	newest   int64
	requests Requests
	repair   *repair

	messages

	packets     uint64
	begun, last record.Moment
	wire        Wire
	finished    bool
}

// segment is a TCP segment that awaits its acknowledgement.
type segment struct {
	Event
	end  uint32
	size uint16
}

// hole is a range that later data has jumped over.
type hole struct {
	from, to uint32
	// after is the segment that jumped, and ipID its IP ID.
	after Event
	ipID  uint16
}

var before = iwarp.Before

func (s *sender) begin(base uint32, at record.Moment) {
	if !s.begun.Seen() {
		s.begun, s.base, s.next, s.acked = at, base, 1, 1
	}
}

func (s *sender) count(p *packet.Packet, e *Event) {
	if s.wire.HopLimit == 0 || p.PayloadLen > 0 && s.requests.Packets == 0 {
		s.wire = wireOf(p) // that of the first data, since bare ACKs are sent without ECN
	}
	s.packets++
	s.last = e.Moment
	if p.PayloadLen > 0 {
		s.requests.Packets++
	}
}

// endOf returns the position after a packet that starts at e.
func endOf(p *packet.Packet, e *Event) uint32 {
	return e.Sequence + p.PayloadLen + uint32(p.TCP.Flags&packet.FIN)
}

// classify marks a packet that was sent before or out of turn, and reports whether it holds new data.
func (s *sender) classify(p *packet.Packet, e *Event) (fresh bool) {
	const congestionExperienced = 3
	if p.PayloadLen == 0 && p.TCP.Flags&packet.FIN == 0 || s.isProbe(p, e) {
		return false
	}
	if p.TrafficClass&3 == congestionExperienced {
		e.Marks |= MarkCongested
		s.repairs().marked.Add(1, e.Moment)
	}
	switch end := endOf(p, e); {
	case before(e.Sequence, s.next):
		s.sentAgain(p, e, end)
		if before(s.next, end) {
			s.next = end
		}
		return false
	case e.Sequence != s.next:
		e.Marks |= MarkAfterGap
		s.openHole(hole{s.next, e.Sequence, *e, p.IPID})
	}
	s.next, s.newest = endOf(p, e), e.Time
	if s.repair != nil {
		s.repair.movedOn(s, e)
	}
	return true
}

// isProbe recognises the single byte that tests a shut window, or keeps an idle connection alive.
func (s *sender) isProbe(p *packet.Packet, e *Event) bool {
	return p.PayloadLen == 1 && (e.Sequence+1 == s.acked || s.repair != nil && s.repair.Shut.Open.First.Seen() && e.Sequence == s.acked)
}

// launch remembers new data until it is acknowledged.
func (s *sender) launch(p *packet.Packet, e *Event, budget *slotBudget) {
	size := uint16(min(p.Size, 0xFFFF))
	s.requests.Largest = max(s.requests.Largest, size)
	if !before(s.acked, s.next) {
		return // its acknowledgement was captured first
	}
	if slot := s.flight.push(maxFlight, budget); slot != nil {
		*slot = segment{*e, s.next, size}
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
func (s *sender) acknowledged(p *packet.Packet, e *Event) {
	ack, bare := p.TCP.Ack-s.base, e.Kind == EventAck
	if before(ack, s.acked) {
		return
	}
	s.requests.Answers++
	switch {
	case ack != s.acked:
		s.acked, s.lastAck, s.dupAck = ack, *e, Event{}
		s.requests.Progress = e.Moment
		s.land(e)
	case bare && before(ack, s.next) && !s.dupAck.Seen():
		s.dupAck = *e
	}
	if p.TCP.Window == 0 && p.TCP.Flags&(packet.RST|packet.FIN) == 0 {
		s.repairs().windowShut(e)
	} else if s.repair != nil && p.TCP.Flags&(packet.RST|packet.FIN) == 0 {
		s.repair.windowOpen(e)
	}
	if s.repair != nil {
		s.repair.heard(s, e)
	}
}

// land drops what has been acknowledged.
func (s *sender) land(ack *Event) {
	var newest *segment
	for s.flight.size > 0 && !before(s.acked, s.flight.at(0).end) {
		newest = s.flight.at(0)
		s.requests.Delivered = max(s.requests.Delivered, newest.size)
		s.flight.pop()
	}
	if newest != nil && newest.end == s.acked && (s.repair == nil || s.repair.Open == nil) {
		s.requests.Latency.Add(ack.Since(newest.Moment))
	}
}

func (s *sender) openHole(h hole) {
	s.repairs()
	if len(s.holes) == maxHoles {
		s.settleHole()
	}
	s.holes = append(s.holes, h)
}

// settleHole counts the oldest hole against the capture.
func (s *sender) settleHole() {
	s.repair.missed.Add(s.segmentsIn(s.holes[0].to-s.holes[0].from), s.holes[0].after.Moment)
	s.holes = append(s.holes[:0], s.holes[1:]...)
}

// segmentsIn returns how many segments some bytes took at least.
func (s *sender) segmentsIn(bytes uint32) uint64 {
	const smallestMSS = 536
	return 1 + uint64(bytes-1)/max(uint64(s.requests.Largest), smallestMSS)
}

// fillHole takes a range out of the hole that it begins in, and returns that hole as it was.
func (s *sender) fillHole(from, to uint32) (hole, bool) {
	for i, h := range s.holes {
		if before(from, h.from) || !before(from, h.to) {
			continue
		}
		var rest []hole
		if h.from != from {
			rest = append(rest, hole{h.from, from, h.after, h.ipID})
		}
		if before(to, h.to) && len(s.holes)+len(rest) <= maxHoles {
			rest = append(rest, hole{to, h.to, h.after, h.ipID})
		}
		s.holes = slices.Replace(s.holes, i, i+1, rest...)
		return h, true
	}
	return hole{}, false
}
