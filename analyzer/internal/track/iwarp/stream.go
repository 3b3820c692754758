package iwarp

import (
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// Data is named after its message where that is known.
const (
	nameData       = "TCP data"
	nameZeroWindow = "ACK, window 0"
)

// stream follows one iWARP connection: its TCP here and in tcp.go, its
// messages in messages.go.
type stream struct {
	key    streamKey
	hash   uint64
	origin record.Origin
	owner  *Tracker
	reader *iwarp.Conversation
	sides  [2]sender
	// event is the latest packet.
	event record.Event

	opening        record.Opening
	first          record.Moment
	request, reply *record.MPAFrame
	termination    *record.Termination
	close, reset   record.Event
	service        ulp.Service
	commands       commands
	// commandName describes the command in the latest packet, on a second reading.
	commandName string

	trail            []record.Event // nil unless one is kept
	closing, evicted bool
}

func newStream(t *Tracker, a *attempt, hash uint64) *stream {
	s := &stream{
		key: a.key, hash: hash, origin: a.origin, owner: t, opening: a.Opening,
		reader: iwarp.NewConversation(&t.pool),
	}
	s.identify(nil)
	s.first.KeepFirst(a.SYN.First)
	s.first.KeepFirst(a.SYNACK.First)
	for _, r := range record.Roles {
		side := &s.sides[r]
		side.packets, side.last = a.packets[r], a.last[r]
		if a.SYNACK.Count > 0 || r == record.Client && a.SYN.Count > 0 {
			side.begin(a.isn[r], s.first)
			s.reader.Add(iwarp.Side(r), &packet.Packet{TCP: packet.TCP{Seq: a.isn[r], Flags: packet.SYN}}, s)
		}
	}
	if t.TakeTrail() {
		s.trail = []record.Event{}
	}
	return s
}

func (s *stream) identify(private []byte) {
	s.service = ulp.Identify(0, s.key.ports[record.Server], private)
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
func controlEvent(p *packet.Packet, at record.Moment, from record.Role) record.Event {
	e := record.Event{Moment: at, From: from, Name: "ACK", Kind: record.EventAck, Size: uint16(min(p.Size, math.MaxUint16))}
	switch flags := p.TCP.Flags; {
	case flags&packet.RST != 0:
		e.Name, e.Kind = "TCP reset", record.EventRefusal
	case flags&packet.SYN != 0 && flags&packet.ACK != 0:
		e.Name, e.Kind = record.NameSYNACK, record.EventSetup
	case flags&packet.SYN != 0:
		e.Name, e.Kind = record.NameSYN, record.EventSetup
	case p.PayloadLen > 0:
		e.Name, e.Kind, e.Length = nameData, record.EventRequest, p.PayloadLen
	case flags&packet.FIN != 0:
		e.Name, e.Kind = record.NameFIN, record.EventClose
	case p.TCP.Window == 0:
		e.Name = nameZeroWindow
	}
	return e
}

func (s *stream) add(t *Tracker, p *packet.Packet, at record.Moment) {
	from := s.key.sender(p)
	s.event = controlEvent(p, at, from)
	s.first.KeepFirst(at)
	t.Counts.IWARP++
	if p.Has(packet.Truncated) {
		t.Counts.Truncated.Add(1, at)
	}
	s.locate(p)
	if t.isStreamCopy(p, at) {
		s.event.Marks |= record.MarkDuplicate
	} else {
		s.follow(p)
	}
	t.sightStream(s.origin, &s.event)
	t.Sighting.NameCommand(s.commandName)
	s.commandName = ""
	if s.event.Marks&record.MarkDuplicate != 0 {
		t.Counts.Duplicates.Add(1, at)
		return
	}
	s.sides[from].count(p, &s.event)
	s.leaveTrail()
	if !s.closing && (s.reset.Seen() || s.sides[record.Client].finished && s.sides[record.Server].finished) {
		s.closing = true
		s.owner.timeWait(s)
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
	case s.event.Kind == record.EventAck:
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
		countSYN(&s.opening, e)
		return
	case s.reset.Seen():
		return // whatever follows is an effect
	case p.TCP.Flags&packet.ACK != 0:
		peer.acknowledged(p, e)
		s.confirmMPA(p)
	}
	if p.TCP.Flags&packet.RST != 0 {
		s.reset = *e
		s.reader.Add(iwarp.Side(e.From), p, s)
		s.reader.Flush(s)
		s.noteClose(*e)
		return
	}
	s.opening.Confirmed.KeepFirst(e.Moment)
	next := own.next
	fresh := own.classify(p, e)
	s.measureSegment(p, next)
	s.read(p)
	if fresh {
		own.launch(e, &s.owner.slots)
	}
	if p.TCP.Flags&packet.FIN != 0 {
		own.finished = true
		if own.requests.Responses == 0 {
			s.reader.Flush(s) // in a one-way capture, no acknowledgement will settle the gaps
		}
		fin := *e
		fin.Name, fin.Kind = record.NameFIN, record.EventClose
		s.noteClose(fin)
	}
}

func (s *stream) noteClose(e record.Event) {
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
	const length, head = 2 * ledger.TrailLength, ledger.TrailLength / 2
	switch {
	case s.trail == nil:
	case len(s.trail) < length:
		s.trail = append(s.trail, s.event)
	default:
		s.trail[head+(s.sides[record.Client].packets+s.sides[record.Server].packets)%(length-head)] = s.event
	}
}

func (s *stream) release(t *Tracker) {
	s.commands.release()
	for i := range s.sides {
		s.sides[i].flight.release(&s.owner.slots)
		s.sides[i].history.release(&s.owner.slots)
		s.sides[i].reads.release(&s.owner.slots)
		t.Meters.Release(s.sides[i].meter)
	}
	if s.trail != nil {
		t.ReturnTrail()
	}
}

// connection returns a copy of all that is known so far.
func (s *stream) connection() *record.Connection {
	c := s.key.connection(s.origin)
	c.Service, c.Trail = s.service, slices.Clone(s.trail)
	c.Stream = &record.Stream{
		Opening: s.opening, Request: cloneOf(s.request), Reply: cloneOf(s.reply),
		Termination: s.termination, Close: s.close, Reset: s.reset, Proven: true,
	}
	c.Cover(s.first)
	for _, r := range record.Roles {
		side := &s.sides[r]
		c.Sides[r].Packets, c.Sides[r].Last, c.Sides[r].Wire = side.packets, side.last, side.wire
		c.Sides[r].Requests, c.Stream.Sides[r] = new(side.requests), s.sideRecord(r)
		c.Sides[r].Requests.Anomalies = side.anomalies(s.evicted || !s.reader.InStep(iwarp.Side(r)))
		c.Cover(side.last)
	}
	s.account(c)
	s.describeCommands(c)
	return c
}

func (s *stream) sideRecord(r record.Role) record.StreamSide {
	side := &s.sides[r]
	seen := record.StreamSide{First: side.firstMessage, Finished: side.finished, InStep: s.reader.InStep(iwarp.Side(r)) && !s.evicted}
	seen.Spoke = side.requests.Packets > 0 || side.acked > 2 // the SYN and a FIN take one each
	seen.Markers, seen.MarkersKnown = s.reader.Markers(iwarp.Side(r))
	seen.CRCsChecked, _ = s.reader.CRCs(iwarp.Side(r))
	if last := side.latest(); last != nil {
		seen.Last = *last
	}
	if side.reads.size > 0 && s.reader.InStep(iwarp.Side(r.Peer())) && !s.evicted {
		seen.OldestRead, seen.OpenReads = *side.reads.at(0), side.reads.size
	}
	if side.recovery != nil {
		seen.Framing = cloneOf(side.recovery.framing)
	}
	return seen
}

func cloneOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
