package track

import (
	"math"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/ulp"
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
	forgotten    bool // history has lost its start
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
	e := Event{Moment: Moment{Ref(at.Frame), at.Time}, Name: name, Kind: kind, From: from, Sequence: at.Seq - side.base, Length: length}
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
func (s *stream) Gap(from iwarp.Side) {
	s.commands.Doubt()
	s.sides[from].forgotten = true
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
		e := Event{Moment: Moment{Ref(f.Frame), f.Time}, Name: nameData, Kind: EventRequest, From: Role(from), Sequence: f.Seq - side.base, Marks: MarkBadICRC}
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
		slot, m.forgotten = m.history.push(maxHistory, budget), true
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
	s.requests.First.keepFirst(e.Moment)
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

func (s *stream) terminate(e Event, body []byte) {
	if s.termination != nil {
		return // the second answers the first
	}
	t := &Termination{Event: e}
	t.Terminate, t.Readable = iwarp.ParseTerminate(body)
	if t.HasOffender {
		s.sides[e.From.Peer()].explain(t)
	}
	s.termination = t
}

// explain finds the message that a Terminate quotes, and the history of its STag.
// A receiver works in order, so all before the first that fits was accepted.
func (m *messages) explain(t *Termination) {
	t.Forgotten = m.forgotten
	culprit := 0
	for culprit < m.history.size && !m.history.at(culprit).holds(&t.Offender) {
		culprit++
	}
	if culprit == m.history.size {
		return
	}
	t.Culprit = *m.history.at(culprit)
	stag, _, _, accesses := t.Culprit.Access()
	for i := 0; accesses && i < m.history.size; i++ {
		earlier := m.history.at(i)
		if earlier.Header.Opcode.Invalidates() && earlier.Header.STag == stag {
			// Since the two look alike, the culprit is the first use after this.
			t.Invalidated = *earlier
		} else if t.Invalidated.Seen() && earlier.holds(&t.Offender) {
			t.Culprit, culprit = *earlier, i
			break
		}
	}
	if t.Invalidated.Frame > t.Culprit.Frame {
		t.Invalidated = Message{}
	}
	for i := 0; accesses && i < culprit; i++ {
		t.noteAccepted(m.history.at(i), stag)
	}
}

func (t *Termination) noteAccepted(m *Message, stag uint32) {
	switch used, offset, size, ok := m.Access(); {
	case !ok || size == 0 || m.Kind == EventResponse: // an empty access is not checked
	case used != stag:
		t.OtherWorked = *m
	default:
		if !t.Worked.Seen() || offset < t.Low {
			t.Low = offset
		}
		t.Worked, t.High = *m, max(t.High, offset+size)
	}
}

// holds reports whether a quoted header is that of one of the message's segments.
func (m *Message) holds(quoted *iwarp.Header) bool {
	h := &m.Header
	switch {
	case h.Tagged != quoted.Tagged:
		return false
	case h.Tagged:
		return h.STag == quoted.STag && quoted.Offset-h.Offset < max(m.Bytes, 1)
	}
	return h.Queue == quoted.Queue && h.MSN == quoted.MSN
}
