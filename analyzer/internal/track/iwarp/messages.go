package iwarp

import (
	"math"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// A receiver that finds a bad frame stops at once. One that still sends
// messages this long after, having acknowledged the frame, found nothing wrong.
const framingGrace = 100 * time.Millisecond

// messages is what one side said in RDMAP.
type messages struct {
	history queue[record.Message]
	// reads are the READs and atomics that await their answers, which come in order.
	reads        queue[record.Event]
	firstMessage record.Message
	named        bool // the packet being read has its name
}

func (m *messages) latest() *record.Message {
	if m.history.size == 0 {
		return nil
	}
	return m.history.at(m.history.size - 1)
}

func kindOf(op iwarp.Opcode) record.EventKind {
	switch op {
	case iwarp.ReadResponse, iwarp.AtomicResponse:
		return record.EventResponse
	case iwarp.TerminateOp:
		return record.EventRefusal
	}
	return record.EventRequest
}

// eventAt describes something that the reader found, and names the present packet after the first such thing in it.
func (s *stream) eventAt(from record.Role, at iwarp.Origin, name string, kind record.EventKind, length uint32) record.Event {
	side := &s.sides[from]
	e := record.Event{Moment: record.Moment{Frame: record.Ref(at.Frame), Time: at.Time}, Name: name, Kind: kind, From: from, Sequence: at.Seq - side.base, Length: length}
	if e.Frame == s.event.Frame && (!side.named || kind == record.EventRefusal) {
		side.named, s.event.Name, s.event.Kind = true, name, kind
		if e.Sequence == s.event.Sequence && (length < s.event.Length || name == iwarp.ReadRequest.String()) {
			s.event.Length = length
		}
	}
	return e
}

// Handshake implements iwarp.Handler.
func (s *stream) Handshake(from iwarp.Side, h *iwarp.Handshake) {
	kind := record.EventSetup
	if h.Rejected {
		kind = record.EventRefusal
	}
	g := &record.MPAFrame{Handshake: *h, Event: s.eventAt(record.Role(from), h.Origin, h.Name(), kind, 0)}
	s.owner.mpaPorts[s.key.ports[record.Server]] = true
	if h.Reply {
		s.reply = g
		return
	}
	s.request = g
	s.identify(h.Private)
}

func (s *stream) confirmMPA(p *packet.Packet) {
	for _, g := range [...]*record.MPAFrame{s.request, s.reply} {
		if g != nil && !g.Acknowledged.Seen() && g.Event.From != s.event.From && !before(p.TCP.Ack, g.End) {
			g.Acknowledged = s.event
		}
	}
}

// Gap implements iwarp.Handler.
func (s *stream) Gap(from iwarp.Side) {
	s.sides[from].unread(s.event.Moment)
	s.commands.gap(record.Role(from), s.event.Time)
	s.sides[record.Client].reads.size, s.sides[record.Server].reads.size = 0, 0
}

// Fault implements iwarp.Handler.
func (s *stream) Fault(from iwarp.Side, f iwarp.Fault) {
	if record.Role(from) == s.event.From {
		s.event.Marks |= record.MarkBadICRC
	}
	side := &s.sides[from]
	r := side.recovers()
	if r.framing == nil {
		e := record.Event{Moment: record.Moment{Frame: record.Ref(f.Frame), Time: f.Time}, Name: nameData, Kind: record.EventRequest, From: record.Role(from), Sequence: f.Seq - side.base, Marks: record.MarkBadICRC}
		if last := side.latest(); last != nil && f.Kind == iwarp.BadCRC {
			e.Name, e.Kind = last.Name, last.Kind
		}
		r.framing = &record.FramingFault{Event: e, Fault: f}
	}
	r.framing.Count++
}

// FPDU implements iwarp.Handler.
func (s *stream) FPDU(side iwarp.Side, f *iwarp.FPDU) {
	from, length := record.Role(side), f.Length
	if f.HasRead {
		length = f.Read.Size
	}
	e := s.eventAt(from, f.Origin, f.Opcode.String(), kindOf(f.Opcode), length)
	if f.Opcode == iwarp.TerminateOp {
		s.sides[from].measureFPDU(f, e.Sequence, true)
		s.terminate(e, f.Head)
		return
	}
	own, peer := &s.sides[from], &s.sides[from.Peer()]
	starts := own.remember(&e, f, &s.owner.slots)
	own.tally(&e, f, starts)
	own.measureFPDU(f, e.Sequence, starts)
	if r := peer.recovery; r != nil && r.framing != nil && before(r.framing.Sequence, peer.acked) && e.Since(r.framing.Moment) > framingGrace {
		r.framing.Survived = true
	}
	// What was captured after its acknowledgement may have been captured after its answer too.
	overdue := before(e.Sequence, own.acked)
	s.followCommands(&e, f, starts, overdue)
	switch {
	case e.Kind == record.EventResponse:
		if f.Last && peer.reads.size > 0 {
			peer.reads.pop()
		}
	case f.Opcode == iwarp.ReadRequest || f.Opcode == iwarp.AtomicRequest:
		if !overdue {
			own.awaitAnswer(&e, &s.owner.slots)
		}
	}
}

// remember adds a segment to its message, and reports whether it is the first of it.
func (m *messages) remember(e *record.Event, f *iwarp.FPDU, budget *slotBudget) (starts bool) {
	if last := m.latest(); last != nil && !last.Whole && last.Header.Opcode == f.Opcode && last.Header.STag == f.STag && last.Header.MSN == f.MSN {
		last.Bytes, last.Whole = last.Bytes+uint64(f.Length), f.Last
		return false
	}
	slot := m.history.push(maxHistory, budget)
	if slot == nil {
		m.history.pop()
		slot = m.history.push(maxHistory, budget)
	}
	*slot = record.Message{Event: *e, Header: f.Header, Bytes: uint64(f.Length), Whole: f.Last}
	if !m.firstMessage.Seen() {
		m.firstMessage = *slot
	}
	return true
}

func (s *sender) tally(e *record.Event, f *iwarp.FPDU, starts bool) {
	verb := record.Send
	switch f.Opcode {
	case iwarp.ReadResponse, iwarp.AtomicResponse:
		return
	case iwarp.Write:
		verb = record.Write
	case iwarp.ReadRequest:
		verb = record.Read
	case iwarp.AtomicRequest:
		verb = record.Atomic
	}
	s.requests.First.KeepFirst(e.Moment)
	s.requests.Verbs[verb].Bytes += uint64(e.Length)
	if starts {
		s.requests.Verbs[verb].Messages++
	}
}

func (s *sender) awaitAnswer(e *record.Event, budget *slotBudget) {
	if slot := s.reads.push(maxFlight, budget); slot != nil {
		*slot = *e
	}
	s.requests.ReadDepth = max(s.requests.ReadDepth, uint8(min(s.reads.size, math.MaxUint8)))
}
