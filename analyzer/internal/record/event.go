package record

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Origin identifies one sender of packets (a flow, or a side of a handshake or
// stream) by the frame that introduced it. A second reading of the same frames
// gives the same origins, which is how it finds each packet's connection.
type Origin uint64

// One frame introduces at most two flows and the two sides of a handshake.
const (
	FlowSlot      = 0
	HandshakeSlot = 2
)

// OriginOf returns the origin of a sender that a frame introduced.
func OriginOf(frame Ref, slot int, r Role) Origin {
	return Origin(frame)<<2 | Origin(slot) | Origin(r)
}

// Origins yields the origins of the connection's packets, and the side of each.
func (c *Connection) Origins() iter.Seq2[Origin, Role] {
	return func(yield func(Origin, Role) bool) {
		for _, r := range Roles {
			if o := c.Sides[r].Origin; o != 0 && !yield(o, r) {
				return
			}
			if c.Handshake != nil && !yield(c.Handshake.Origin|Origin(r), r) {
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

// Event is one packet of any protocol, as a ladder or a finding needs it.
type Event struct {
	Moment
	Name string
	// Sequence is the PSN, or the position in a TCP stream.
	Sequence uint32
	// Length is the payload, or what a READ asks for, and Size the IP or InfiniBand packet.
	Length uint32
	Size   uint16
	Kind   EventKind
	Marks  Marks
	From   Role
	// BTH is set on RC, UC and XRC, where Opcode and Syndrome apply.
	BTH      bool
	Opcode   bth.Opcode
	Syndrome bth.Syndrome
}

// PSN returns the sequence as a PSN.
func (e *Event) PSN() ib.PSN { return ib.PSN(e.Sequence) }

// Traits describes a request with a BTH.
func (e *Event) Traits() Traits { return traits[e.Opcode.Operation()&31] }

// IsRead reports whether the packet is a READ request with a BTH.
func (e *Event) IsRead() bool { return e.BTH && e.Opcode.Operation() == bth.ReadRequest }

// BadICRC reports whether the packet failed its ICRC.
func (e *Event) BadICRC() bool { return e.Marks&MarkBadICRC != 0 }

// Sighting is what became of the latest packet. Its Origin is 0 if it belongs
// to no connection, and its From is for the caller to fill in.
type Sighting struct {
	Origin Origin
	Event
}

// Event describes a copy of the message.
func (s Step) Event(at Moment, from Role, repeated bool) Event {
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
			events = append(events, s.Event(copies.First, h.Sender(s), false), s.Event(copies.Last, h.Sender(s), true))
		}
	}
	if c.Stream != nil {
		events = append(events, c.Stream.events()...)
	}
	for _, r := range Roles {
		events = c.Sides[r].Requests.Anomalies.appendEvents(events, r)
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

func (a *Anomalies) appendEvents(events []Event, requester Role) []Event {
	ghost := &a.GhostACK
	requests := []Sample{a.Reused, a.ReusedFrom, ghost.Request, ghost.LastRequest}
	responses := []Sample{a.FirstNAK, a.FirstRNR, ghost.First, ghost.Last}
	if f := a.FatalNAK; f != nil {
		requests = append(requests, f.Request, f.Start, f.Key.Last, f.Key.Invalidated, f.OtherKey.Last)
		responses = append(responses, f.NAK)
	}
	for i := range requests {
		events = append(events, requests[i].Event(requester))
	}
	for i := range responses {
		events = append(events, responses[i].Event(requester.Peer()))
	}
	kept, stalls := []Event{a.Pending}, []*Stall{a.Open, a.ZeroWindow}
	for i := range a.Ended {
		stalls = append(stalls, a.Ended[i].First, a.Ended[i].Worst)
	}
	for _, s := range stalls {
		if s == nil {
			continue
		}
		if kept = append(kept, s.First, s.Signal, s.LastSignal, s.Retry, s.LastRetry, s.Response); s.Sign != Paused {
			kept = append(kept, s.Witness)
		}
	}
	for _, e := range kept {
		// A flow does not know its role, which a later packet or another capture may change.
		if e.BTH && e.Kind == EventRequest {
			e.From = requester
		} else if e.BTH {
			e.From = requester.Peer()
		}
		events = append(events, e)
	}
	return events
}
