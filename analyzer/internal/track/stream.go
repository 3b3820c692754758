package track

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// The names of TCP packets. Data is named after its message where that is known.
const (
	nameSYN    = "SYN"
	nameSYNACK = "SYN-ACK"
	nameData   = "TCP data"
	nameShut   = "ACK, window 0"
	// NameFIN is the name of a FIN that carries no data.
	NameFIN = "FIN"
)

// stream follows one iWARP connection: its TCP here and in stream_tcp.go, its
// messages in stream_messages.go.
type stream struct {
	key    streamKey
	hash   uint64
	origin Origin
	owner  *streams
	reader *iwarp.Conversation
	sides  [2]sender
	// event is the latest packet.
	event Event

	opening        Opening
	first          record.Moment
	request, reply *Greeting
	termination    *Termination
	close, reset   Event
	service        ulp.Protocol
	commands       *ulp.Commands

	trail            []Event // nil unless one is kept
	lingers, evicted bool
}

func newStream(t *Tracker, a *attempt, hash uint64) *stream {
	s := &stream{
		key: a.key, hash: hash, origin: a.origin, owner: &t.streams, opening: a.Opening,
		reader: iwarp.NewConversation(&t.streams.pool),
	}
	s.identify(nil)
	s.first.KeepFirst(a.SYN.First)
	s.first.KeepFirst(a.SYNACK.First)
	for _, r := range Roles {
		side := &s.sides[r]
		side.packets, side.last = a.packets[r], a.last[r]
		if a.SYNACK.Count > 0 || r == Client && a.SYN.Count > 0 {
			side.begin(a.isn[r], s.first)
			s.reader.Add(iwarp.Side(r), &packet.Packet{TCP: packet.TCP{Seq: a.isn[r], Flags: packet.SYN}}, s)
		}
	}
	if t.config.Trails && t.trails > 0 {
		t.trails--
		s.trail = []Event{}
	}
	return s
}

func (s *stream) identify(private []byte) {
	s.service = ulp.Identify(0, s.key.ports[Server], private)
	s.commands = ulp.NewCommands(s.service)
}

// reopenedBy reports whether a packet starts another connection between the same ports.
func (s *stream) reopenedBy(p *packet.Packet) bool {
	if p.TCP.Flags&(packet.SYN|packet.RST) != packet.SYN {
		return false
	}
	side := &s.sides[s.key.sender(p)]
	overtaken := !s.close.Seen() && time.Duration(p.Time-s.first.Time) < quickestTimer // in the sniffer, by its own data
	return side.begun.Seen() && p.TCP.Seq != side.base && (s.opening.SYN.Count > 0 || !overtaken)
}

// controlEvent describes a packet by its TCP flags alone.
func controlEvent(p *packet.Packet, at record.Moment, from Role) Event {
	e := Event{Moment: at, From: from, Name: "ACK", Kind: EventAck}
	switch flags := p.TCP.Flags; {
	case flags&packet.RST != 0:
		e.Name, e.Kind = "TCP reset", EventRefusal
	case flags&packet.SYN != 0 && flags&packet.ACK != 0:
		e.Name, e.Kind = nameSYNACK, EventSetup
	case flags&packet.SYN != 0:
		e.Name, e.Kind = nameSYN, EventSetup
	case p.PayloadLen > 0:
		e.Name, e.Kind, e.Length = nameData, EventRequest, p.PayloadLen
	case flags&packet.FIN != 0:
		e.Name, e.Kind = NameFIN, EventClose
	case p.TCP.Window == 0:
		e.Name = nameShut
	}
	return e
}

func (s *stream) add(t *Tracker, p *packet.Packet, at record.Moment) {
	from := s.key.sender(p)
	s.event = controlEvent(p, at, from)
	s.first.KeepFirst(at)
	t.census.IWARP++
	if p.Has(packet.Truncated) {
		t.census.Truncated.Add(1, at)
	}
	s.locate(p)
	if t.isStreamCopy(p, at) {
		s.event.Marks |= MarkDuplicate
	} else {
		s.follow(p)
	}
	t.sightStream(s.origin, &s.event)
	if s.event.Marks&MarkDuplicate != 0 {
		t.census.Duplicates.Add(1, at)
		return
	}
	s.sides[from].count(p, &s.event)
	s.leaveTrail()
	if !s.lingers && (s.reset.Seen() || s.sides[Client].finished && s.sides[Server].finished) {
		s.lingers = true
		s.owner.linger(t, s)
	}
}

// locate gives the event its position: what it sends, or else what it acknowledges.
func (s *stream) locate(p *packet.Packet) {
	own, peer := &s.sides[s.event.From], &s.sides[s.event.From.Peer()]
	if p.TCP.Flags&packet.SYN != 0 {
		own.begin(p.TCP.Seq, s.event.Moment)
	} else if p.TCP.Flags&packet.RST == 0 {
		own.begin(p.TCP.Seq-1, s.event.Moment)
	}
	if p.TCP.Flags&packet.ACK != 0 {
		peer.begin(p.TCP.Ack-1, s.event.Moment)
	}
	switch {
	case s.event.Kind == EventAck:
		s.event.Sequence = p.TCP.Ack - peer.base
	case own.begun.Seen():
		s.event.Sequence = p.TCP.Seq - own.base
	}
}

func (s *stream) follow(p *packet.Packet) {
	e := &s.event
	own, peer := &s.sides[e.From], &s.sides[e.From.Peer()]
	switch {
	case p.TCP.Flags&packet.SYN != 0:
		s.opening.note(e)
		return
	case s.reset.Seen():
		return // whatever follows is an effect
	case p.TCP.Flags&packet.ACK != 0:
		peer.acknowledged(p, e)
		s.confirmGreetings(p)
	}
	if p.TCP.Flags&packet.RST != 0 {
		s.reset = *e
		s.reader.Add(iwarp.Side(e.From), p, s)
		s.reader.Flush(s)
		s.noteClose(*e)
		return
	}
	s.opening.Confirmed.KeepFirst(e.Moment)
	fresh := own.classify(p, e)
	s.read(p)
	if fresh {
		own.launch(p, e, &s.owner.slots)
	}
	if p.TCP.Flags&packet.FIN != 0 {
		own.finished = true
		if own.requests.Answers == 0 {
			s.reader.Flush(s) // in a one-way capture, no acknowledgement will settle the holes
		}
		fin := *e
		fin.Name, fin.Kind = NameFIN, EventClose
		s.noteClose(fin)
	}
}

func (s *stream) noteClose(e Event) {
	if !s.close.Seen() {
		s.close = e
	}
}

// read passes a packet to the reader, which calls back with what it holds.
func (s *stream) read(p *packet.Packet) {
	e := &s.event
	if last := s.sides[e.From].latest(); last != nil && e.Name == nameData && e.Marks == 0 {
		e.Name, e.Kind = last.Header.Opcode.String(), kindOf(last.Header.Opcode) // unless another message begins in it
	}
	// The reader cites frames by number, and ours must name the capture too.
	number := p.Frame
	p.Frame = uint64(e.Frame)
	s.sides[e.From].named = false
	s.reader.Add(iwarp.Side(e.From), p, s)
	p.Frame = number
}

// leaveTrail keeps the first packets and the latest.
func (s *stream) leaveTrail() {
	const length, head = 2 * trailLength, trailLength / 2
	switch {
	case s.trail == nil:
	case len(s.trail) < length:
		s.trail = append(s.trail, s.event)
	default:
		s.trail[head+(s.sides[Client].packets+s.sides[Server].packets)%(length-head)] = s.event
	}
}

func (s *stream) release(t *Tracker) {
	for i := range s.sides {
		s.sides[i].flight.release(&s.owner.slots)
		s.sides[i].history.release(&s.owner.slots)
		s.sides[i].reads.release(&s.owner.slots)
	}
	if s.trail != nil {
		t.trails++
	}
}

// connection returns a copy of all that is known so far.
func (s *stream) connection() *Connection {
	c := s.key.connection(s.origin)
	c.Service, c.Trail = s.service, slices.Clone(s.trail)
	c.Stream = &Stream{
		Opening: s.opening, Request: cloneOf(s.request), Reply: cloneOf(s.reply),
		Termination: s.termination, Close: s.close, Reset: s.reset, Proven: true,
	}
	c.cover(s.first)
	for _, r := range Roles {
		side := &s.sides[r]
		c.Sides[r].Packets, c.Sides[r].Last, c.Sides[r].Wire = side.packets, side.last, side.wire
		c.Sides[r].Requests, c.Stream.Sides[r] = new(side.requests), s.sideRecord(r)
		c.Stream.Sides[r].Trouble, c.Sides[r].Requests.Trouble = side.troubleRecord()
		c.cover(side.last)
	}
	if s.commands != nil {
		c.Commands = new(s.commands.Summary())
		if !c.Stream.Sides[Client].InStep || !c.Stream.Sides[Server].InStep {
			c.Commands.Open = nil
		}
	}
	return c
}

func (s *stream) sideRecord(r Role) StreamSide {
	side := &s.sides[r]
	seen := StreamSide{First: side.firstMessage, Finished: side.finished, InStep: s.reader.InStep(iwarp.Side(r)) && !s.evicted}
	seen.Spoke = side.requests.Packets > 0 || side.acked > 2 // the SYN and a FIN take one each
	seen.Markers, seen.MarkersKnown = s.reader.Markers(iwarp.Side(r))
	seen.CRCsChecked, _ = s.reader.CRCs(iwarp.Side(r))
	if last := side.latest(); last != nil {
		seen.Last = *last
	}
	if side.reads.size > 0 && s.reader.InStep(iwarp.Side(r.Peer())) && !s.evicted {
		seen.OldestRead, seen.OpenReads = *side.reads.at(0), side.reads.size
	}
	if side.flight.size > 0 && side.flight.at(0).Name != NameFIN {
		seen.Undelivered = side.flight.at(0).Event
	}
	return seen
}

func cloneOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
