package track

import (
	"math"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// A receiver that finds a bad frame stops at once. One that still sends
// messages this long after, having acknowledged the frame, found nothing wrong.
const framingGrace = 100 * time.Millisecond

// messages is what one side said in RDMAP.
type messages struct {
	history queue[Message]
	// reads are the READs and atomics that await their answers, which come in order.
	reads        queue[Event]
	firstMessage Message
	named        bool // the packet being read has its name
}

func (m *messages) latest() *Message {
	if m.history.size == 0 {
		return nil
	}
	return m.history.at(m.history.size - 1)
}

func kindOf(op iwarp.Opcode) EventKind {
	switch op {
	case iwarp.ReadResponse, iwarp.AtomicResponse:
		return EventResponse
	case iwarp.TerminateOp:
		return EventRefusal
	}
	return EventRequest
}

// eventAt describes something that the reader found, and names the present packet after the first such thing in it.
func (s *stream) eventAt(from Role, at iwarp.Origin, name string, kind EventKind, length uint32) Event {
	side := &s.sides[from]
	e := Event{Moment: record.Moment{Frame: record.Ref(at.Frame), Time: at.Time}, Name: name, Kind: kind, From: from, Sequence: at.Seq - side.base, Length: length}
	if e.Frame == s.event.Frame && (!side.named || kind == EventRefusal) {
		side.named, s.event.Name, s.event.Kind = true, name, kind
		if e.Sequence == s.event.Sequence && (length < s.event.Length || name == iwarp.ReadRequest.String()) {
			s.event.Length = length
		}
	}
	return e
}

// Handshake implements iwarp.Handler.
func (s *stream) Handshake(from iwarp.Side, h *iwarp.Handshake) {
	kind := EventSetup
	if h.Rejected {
		kind = EventRefusal
	}
	g := &Greeting{Handshake: *h, Event: s.eventAt(Role(from), h.Origin, h.Name(), kind, 0)}
	s.owner.mpaPorts[s.key.ports[Server]] = true
	if h.Reply {
		s.reply = g
		return
	}
	s.request = g
	s.identify(h.Private)
}

func (s *stream) confirmGreetings(p *packet.Packet) {
	for _, g := range [...]*Greeting{s.request, s.reply} {
		if g != nil && !g.Acknowledged.Seen() && g.Event.From != s.event.From && !before(p.TCP.Ack, g.End) {
			g.Acknowledged = s.event
		}
	}
}

// Gap implements iwarp.Handler.
func (s *stream) Gap(iwarp.Side) {
	s.commands.Doubt()
	s.sides[Client].reads.size, s.sides[Server].reads.size = 0, 0
}

// Fault implements iwarp.Handler.
func (s *stream) Fault(from iwarp.Side, f iwarp.Fault) {
	if Role(from) == s.event.From {
		s.event.Marks |= MarkBadICRC
	}
	side := &s.sides[from]
	r := side.repairs()
	if r.Framing == nil {
		e := Event{Moment: record.Moment{Frame: record.Ref(f.Frame), Time: f.Time}, Name: nameData, Kind: EventRequest, From: Role(from), Sequence: f.Seq - side.base, Marks: MarkBadICRC}
		if last := side.latest(); last != nil && f.Kind == iwarp.BadCRC {
			e.Name, e.Kind = last.Name, last.Kind
		}
		r.Framing = &FramingFault{Event: e, Kind: f.Kind}
	}
	r.Framing.Count++
}

// FPDU implements iwarp.Handler.
func (s *stream) FPDU(side iwarp.Side, f *iwarp.FPDU) {
	from, length := Role(side), f.Length
	if f.HasRead {
		length = f.Read.Size
	}
	e := s.eventAt(from, f.Origin, f.Opcode.String(), kindOf(f.Opcode), length)
	if f.Opcode == iwarp.TerminateOp {
		s.terminate(e, f.Head)
		return
	}
	own, peer := &s.sides[from], &s.sides[from.Peer()]
	starts := own.remember(&e, f, &s.owner.slots)
	own.tally(&e, f, starts)
	if r := peer.repair; r != nil && r.Framing != nil && before(r.Framing.Sequence, peer.acked) && e.Since(r.Framing.Moment) > framingGrace {
		r.Framing.Survived = true
	}
	// What was captured after its acknowledgement may have been captured after its answer too.
	overdue := before(e.Sequence, own.acked)
	switch {
	case e.Kind == EventResponse:
		if f.Last && peer.reads.size > 0 {
			peer.reads.pop()
		}
	case f.Opcode == iwarp.ReadRequest || f.Opcode == iwarp.AtomicRequest:
		if !overdue {
			own.awaitAnswer(&e, &s.owner.slots)
		}
	case f.Opcode.IsSend() && f.Offset == 0 && f.Length > 0:
		s.commands.Observe(from == Client, f.Head, ulp.Mark{Frame: f.Frame, Time: f.Time, Sequence: e.Sequence})
		if overdue {
			s.commands.Doubt()
		}
	}
}

// remember adds a segment to its message, and reports whether it is the first of it.
func (m *messages) remember(e *Event, f *iwarp.FPDU, budget *slotBudget) (starts bool) {
	if last := m.latest(); last != nil && !last.Whole && last.Header.Opcode == f.Opcode && last.Header.STag == f.STag && last.Header.MSN == f.MSN {
		last.Bytes, last.Whole = last.Bytes+uint64(f.Length), f.Last
		return false
	}
	slot := m.history.push(maxHistory, budget)
	if slot == nil {
		m.history.pop()
		slot = m.history.push(maxHistory, budget)
	}
	*slot = Message{Event: *e, Header: f.Header, Bytes: uint64(f.Length), Whole: f.Last}
	if !m.firstMessage.Seen() {
		m.firstMessage = *slot
	}
	return true
}

func (s *sender) tally(e *Event, f *iwarp.FPDU, starts bool) {
	verb := Send
	switch f.Opcode {
	case iwarp.ReadResponse, iwarp.AtomicResponse:
		return
	case iwarp.Write:
		verb = Write
	case iwarp.ReadRequest:
		verb = Read
	case iwarp.AtomicRequest:
		verb = Atomic
	}
	s.requests.First.KeepFirst(e.Moment)
	s.requests.Verbs[verb].Bytes += uint64(e.Length)
	if starts {
		s.requests.Verbs[verb].Messages++
	}
}

func (s *sender) awaitAnswer(e *Event, budget *slotBudget) {
	if slot := s.reads.push(maxFlight, budget); slot != nil {
		*slot = *e
	}
	s.requests.ReadDepth = max(s.requests.ReadDepth, uint8(min(s.reads.size, math.MaxUint8)))
}
