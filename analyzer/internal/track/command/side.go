package command

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// Side is one end of a connection: the commands that it sent, and the message that it is sending.
// Methods that take its peer take nil for one that is not known.
type Side struct {
	tracker  *Tracker
	protocol ulp.Protocol
	traits   *ulp.Traits
	// Transport is for the caller to keep current, on both sides, before Send, Resend and Record.
	Transport Transport

	// settled ends the doubt about the protocol. Until then, consistent and matched speak for it.
	settled, consistent bool
	matched, strays     int

	// early are the latest of the strays: replies that matched no command.
	early       []stray
	lastDropped record.Moment

	queue
	sums
	lastReply record.Moment

	sending message
	writing transfer
	reads   []read
	// lastServed is when the peer last sent data for one of those READs.
	lastServed int64

	// blind is when a SEND may last have passed unseen, and illegible counts those that could not be read.
	blind          int64
	illegible      uint64
	unread, sealed record.Counted

	terms
}

// Transport is what the transport knows of the requests of one side.
type Transport struct {
	// Lost is all the time in which they waited for a retransmission, and Refused that for the peer to be ready.
	Lost, Refused time.Duration
	RoundTrip     time.Duration
	// Missed counts those that the capture lacks.
	Missed uint64
	// Unacknowledged is the first PSN that may yet be sent again, if Resends is set.
	Unacknowledged uint32
	Resends        bool
}

// Packet is one packet of a SEND.
type Packet struct {
	record.Moment
	ulp.Head
	Sequence    uint32
	First, Last bool
	// Key is the memory key that it invalidates, if Invalidates is set.
	Key         uint32
	Invalidates bool
	// Overdue is set if its acknowledgement was captured first, as its reply then may have been.
	Overdue bool
}

// message is a SEND whose last packet is still to come.
type message struct {
	ulp.Message
	began, latest record.Moment
	size          uint32
	// unfinished is set until the last packet of its last SEND.
	unfinished bool
}

// Send takes in a packet that is seen for the first time.
// It reports false if the protocol was a wrong guess, and both sides are then to be released.
func (s *Side) Send(peer *Side, p *Packet) bool {
	s.tracker.silences.hear(p.Time)
	peer = s.sameProtocol(peer)
	m := &s.sending
	switch {
	case p.First && !s.begin(peer, p):
		return false
	case !p.First && !m.unfinished:
		return true
	}
	m.size, m.latest = m.size+uint32(p.Size), p.Moment
	s.checkSize(peer, max(m.size, m.Size), m.began)
	if p.Last {
		if m.size = 0; !m.More {
			m.unfinished = false
			s.end(peer, p)
		}
	}
	return true
}

func (s *Side) sameProtocol(peer *Side) *Side {
	if peer == nil || peer.traits != s.traits {
		return nil
	}
	return peer
}

// begin reads the first packet of a SEND.
func (s *Side) begin(peer *Side, p *Packet) bool {
	m, ok := s.protocol.Parse(p.Head)
	if s.settled = s.settled || peer != nil && peer.settled || ok && m.Proof == ulp.Certain; !s.settled && !s.plausible(&m, ok) {
		return false
	}
	previous := &s.sending
	// A later part of a compound looks like a message of its own, so only a gap lets it be one.
	if previous.unfinished && previous.More && ok && (m.Kind == ulp.Control || s.blind < previous.began.Time) {
		previous.More, previous.Size, previous.size = m.More, m.Size, 0
		return true
	}
	if previous.unfinished {
		s.end(peer, &Packet{Moment: previous.latest, Sequence: p.Sequence - 1}) // its last packet was missed, or is late
	}
	if m.Kind == ulp.Either {
		m.Kind = s.direction(peer, &m)
	}
	s.sending = message{Message: m, began: p.Moment, unfinished: true}
	s.declare(&m, p.Moment)
	switch {
	case !ok, m.Kind == ulp.Unread:
		s.sending.Message = ulp.Message{}
		s.unread.Add(1, p.Moment)
		s.Illegible(1, p.Time)
	case m.Kind == ulp.Sealed:
		s.sealed.Add(1, p.Moment)
	case m.Kind == ulp.Command:
		s.ask(peer, &m, p)
	}
	if s.tracker.Naming && ok && s.Recognized(peer) {
		s.name(peer, &m)
	}
	return true
}

// plausible weighs a message while the protocol is in doubt.
func (s *Side) plausible(m *ulp.Message, readable bool) bool {
	s.consistent = s.consistent || m.Proof >= ulp.Consistent
	// A capture begins with the replies to a queue's worth of commands that it does not have.
	return readable && (m.Kind != ulp.Response || m.Proof >= ulp.Fits) && s.strays <= maxOpen
}

// direction decides by what is open whether a message that was cut off is a reply.
func (s *Side) direction(peer *Side, m *ulp.Message) ulp.Kind {
	if (peer == nil || peer.find(m.ID) < 0) && s.IsClient() {
		return ulp.Command
	}
	return ulp.Response
}

// end follows the last packet of a message.
func (s *Side) end(peer *Side, p *Packet) {
	m := &s.sending
	switch m.Kind {
	case ulp.Command:
		if m.began.Frame != p.Frame {
			s.spend(s.find(m.ID), p.Since(m.began))
		}
	case ulp.Response, ulp.Interim:
		if peer == nil || !peer.answer(s, m, p) {
			s.stray(stray{m.ID, m.Status, p.Moment})
		}
	}
}

// Recognized reports whether the protocol is sure enough to be spoken of.
func (s *Side) Recognized(peer *Side) bool {
	if s == nil {
		return peer != nil && peer.Recognized(nil)
	}
	sure := func(s *Side) bool { return s != nil && (s.settled || s.matched > 0) }
	if peer = s.sameProtocol(peer); sure(s) || sure(peer) {
		return true
	}
	return s.consistent && (peer == nil || peer.strays <= len(s.open)) || peer != nil && peer.consistent && s.strays <= len(peer.open)
}

// IsClient reports whether the side has sent a command that only clients send. A nil side has not.
func (s *Side) IsClient() bool { return s != nil && s.client }

// Gap says that the capture lacks packets of the side, as Transport.Missed counts them, which may be SENDs.
func (s *Side) Gap(at int64) { s.blind = max(s.blind, at) }

// Illegible says that up to n of the side's messages passed, and could not be read.
func (s *Side) Illegible(n uint64, at int64) {
	s.illegible += n
	s.Gap(at)
}

// Blinded returns a view of the side, for Record, in which any number of its messages have passed unread.
func (s *Side) Blinded(at int64) *Side {
	view := *s
	view.Illegible(record.Countless, at)
	return &view
}

// missed changes with each packet that may have been a SEND and was not read.
func (s *Side) missed() uint64 {
	if s == nil {
		return 0
	}
	return s.Transport.Missed + s.illegible
}

// Release returns what the side has taken of the limits. A nil side has nothing.
func (s *Side) Release() {
	if s != nil {
		s.tracker.followed--
		s.tracker.slots -= max(0, s.mostOpen-freeOpen)
	}
}

func (s *Side) name(peer *Side, m *ulp.Message) {
	switch m.Kind {
	case ulp.Command:
		s.tracker.describe(ulp.DescribeCommand(s.protocol, m))
	case ulp.Response, ulp.Interim:
		var command *ulp.Message
		if i := peer.find(m.ID); i >= 0 {
			command = &ulp.Message{Op: peer.open[i].Op}
		}
		s.tracker.describe(ulp.DescribeResponse(s.protocol, m, command))
	}
}
