package track

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Origin identifies one sender of packets (a flow, or a side of a handshake or
// stream) by the frame that introduced it. A second reading of the same frames
// gives the same origins, which is how it finds each packet's connection.
type Origin uint64

// One frame introduces at most two flows and the two sides of a handshake.
const (
	flowSlot      = 0
	handshakeSlot = 2
)

func originOf(frame record.Ref, slot int, r Role) Origin {
	return Origin(frame)<<2 | Origin(slot) | Origin(r)
}

// Origins yields the origins of the connection's packets, and the side of each.
func (c *Connection) Origins() iter.Seq2[Origin, Role] {
	return func(yield func(Origin, Role) bool) {
		for _, r := range Roles {
			if o := c.Sides[r].Origin; o != 0 && !yield(o, r) {
				return
			}
			if c.Handshake != nil && !yield(c.Handshake.origin|Origin(r), r) {
				return
			}
		}
	}
}

// EventKind is the part that a packet plays in its connection.
type EventKind uint8

// The kinds of event.
const (
	EventOther EventKind = iota
	EventSetup
	EventRequest
	EventResponse
	EventAck
	EventRefusal
	EventCNP
	EventClose
)

// Event is one packet of a connection, as a ladder needs it.
type Event struct {
	record.Moment
	Name     string
	Sequence uint32
	Length   uint32
	Kind     EventKind
	Marks    Marks
	From     Role
}

// Sighting is what became of the latest packet. Its Origin is 0 if it belongs
// to no connection, and its From is for the caller to fill in.
type Sighting struct {
	Origin Origin
	Event
}

// Name says what the packet is, as in "SEND Only" or "RNR NAK".
func (s *Sample) Name() string {
	switch {
	case s.Opcode.IsCNP():
		return "CNP"
	case s.Operation() != bth.Acknowledge:
		return s.Operation().String()
	case s.Syndrome.IsACK():
		return "ACK"
	case s.Syndrome.IsRNR():
		return "RNR NAK"
	}
	switch s.Syndrome {
	case bth.NAKSequence:
		return "NAK sequence error"
	case bth.NAKInvalidRequest:
		return "NAK invalid request"
	case bth.NAKRemoteAccess:
		return "NAK access error"
	case bth.NAKRemoteOperation:
		return "NAK operation error"
	}
	return "NAK"
}

func (s *Sample) event(from Role) Event {
	e := Event{
		Moment: s.Moment, Name: s.Name(), Sequence: uint32(s.PSN), Length: s.Payload,
		Kind: EventRequest, Marks: s.Marks, From: from,
	}
	switch op := s.Operation(); {
	case s.Opcode.IsCNP():
		e.Kind, e.Length = EventCNP, 0
	case op == bth.ReadRequest:
		e.Length = s.Length
	case op == bth.Acknowledge && s.Syndrome.IsACK():
		e.Kind = EventAck
	case op == bth.Acknowledge:
		e.Kind = EventRefusal
	case op.IsResponse():
		e.Kind = EventResponse
	}
	return e
}

func (s Step) event(at record.Moment, from Role, repeated bool) Event {
	e := Event{Moment: at, Name: s.String(), Kind: EventSetup, From: from}
	switch s {
	case REJ:
		e.Kind = EventRefusal
	case DREQ, DREP:
		e.Kind = EventClose
	}
	if repeated {
		e.Marks = MarkResent
	}
	return e
}

// Events returns, in order, the packets that the record holds: the handshake,
// the evidence of trouble and the trail.
func (c *Connection) Events() []Event {
	events := slices.Clone(c.Trail)
	if h := c.Handshake; h != nil {
		for s := range steps {
			copies := h.Copies(s)
			events = append(events, s.event(copies.First, h.Sender(s), false), s.event(copies.Last, h.Sender(s), true))
		}
	}
	if c.Stream != nil {
		events = append(events, c.Stream.events()...)
	} else {
		for _, r := range Roles {
			events = c.Sides[r].Requests.Trouble.appendEvents(events, r)
		}
	}
	events = slices.DeleteFunc(events, func(e Event) bool { return !e.Seen() })
	slices.SortStableFunc(events, func(a, b Event) int {
		if a.Frame.Capture() != b.Frame.Capture() {
			return cmp.Compare(a.Time, b.Time)
		}
		return cmp.Compare(a.Frame, b.Frame)
	})
	return slices.CompactFunc(events, func(a, b Event) bool { return a.Frame == b.Frame })
}

func (t *Trouble) appendEvents(events []Event, requester Role) []Event {
	samples := []Sample{
		t.Pending, t.Reused, t.ReusedFrom, t.FirstNAK, t.FirstRNR,
		t.Stray.First, t.Stray.Last, t.Stray.Request, t.Stray.LastRequest,
	}
	if r := t.Refusal; r != nil {
		samples = append(samples, r.NAK, r.Request, r.Start, r.Key.Last, r.Key.Invalidated, r.OtherKey.Last)
	}
	episodes := []*Episode{t.Open}
	for i := range t.Tallies {
		episodes = append(episodes, t.Tallies[i].First, t.Tallies[i].Worst)
	}
	for _, e := range episodes {
		if e == nil {
			continue
		}
		samples = append(samples, e.Original, e.NAK, e.LastNAK, e.Resend, e.LastResend, e.Answer)
		if e.Kind() != Paused {
			samples = append(samples, e.Witness)
		}
	}
	for i := range samples {
		from := requester
		if samples[i].Operation().IsResponse() {
			from = requester.Peer()
		}
		events = append(events, samples[i].event(from))
	}
	return events
}
