package iwarp

import (
	"math"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/meter"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

const (
	// TCP holds back an ACK for 40 ms or more when nobody waits for it.
	delayedACK = 30 * time.Millisecond
	// smallestFPDU is a length, a tagged header and a CRC. Less than that between two positions is a FIN or a probe.
	smallestFPDU = 20
	// largestMPAFrame is its header and 512 bytes of private data.
	largestMPAFrame = 532
	// usualPayloadShare is that of a tagged FPDU that fills a segment of 1,460 bytes.
	usualPayloadShare = 1 - float64(smallestFPDU)/1460
)

// volume sets the bytes of a TCP stream beside the messages that could be read in it.
type volume struct {
	// stream counts the positions up to the sender's next, and framed those that FPDUs took, the last of which ends at end.
	stream, framed uint64
	end            uint32
	// read is the payload in those FPDUs, and the messages that they ended. Its READs are the responses.
	read  [record.Verbs]record.Count
	meter *meter.Meter
}

// carries returns the verb whose data an FPDU holds, if it holds any.
func carries(op iwarp.Opcode) (record.Verb, bool) {
	switch op {
	case iwarp.Write:
		return record.Write, true
	case iwarp.ReadResponse:
		return record.Read, true
	}
	return record.Send, op.IsSend()
}

// measureSegment takes in the present packet, before it is read. next is what its sender's was before it.
func (s *stream) measureSegment(p *packet.Packet, next uint32) {
	e, own, meters := &s.event, &s.sides[s.event.From], &s.owner.Meters
	own.stream += uint64(own.next - next)
	if p.PayloadLen == 0 {
		return
	}
	if meters.Tick(e.Time); own.meter == nil && (s.owner.Replay || !meters.Admits(own.requests.Packets)) {
		return
	}
	if own.meter == nil {
		own.meter = meters.New(own.begun.Time, e.Time, own.requests.Packets, own.stream-uint64(own.next-next))
	}
	switch last := own.latest(); {
	case e.Marks&record.MarkResent != 0:
		own.meter.Resent(e.Time)
	case own.next == next:
	case last == nil && p.PayloadLen <= largestMPAFrame && s.opening.SYN.Count > 0 && next == 1: // the MPA frame is no data
	default:
		sent := meter.Packet{Time: e.Time, Bytes: p.PayloadLen, Marked: e.Marks&record.MarkCongested != 0}
		if before(next, e.Sequence) {
			sent.Unseen = uint32(own.segmentsIn(e.Sequence - next))
		}
		sent.Starts = last == nil || last.Whole || !s.reader.InStep(iwarp.Side(e.From))
		if reads := &s.sides[e.From.Peer()].reads; sent.Starts && sent.Unseen == 0 && reads.size > 0 {
			own.meter.Asked(reads.at(0).Time)
		}
		own.meter.Sent(sent)
	}
}

// measureACK takes in an acknowledgement of all up to a segment.
func (s *sender) measureACK(ack *record.Event, of *segment, timed bool) {
	if ack.Kind == record.EventAck && ack.Since(of.Moment) < delayedACK {
		s.meter.Answered(ack.Time, s.acked == s.next)
	}
	if timed {
		s.meter.RoundTrip(of.Moment, ack.Time)
	}
}

// measureFPDU takes in an FPDU that begins at a position, and says whether its message does.
func (s *sender) measureFPDU(f *iwarp.FPDU, position uint32, starts bool) {
	follows := position == s.end || s.framed == 0
	s.framed, s.end = s.framed+uint64(f.End-f.Seq), f.End-s.base
	verb, data := carries(f.Opcode)
	if !data {
		return
	}
	if s.read[verb].Bytes += uint64(f.Length); f.Last {
		s.read[verb].Messages++
	}
	if s.meter != nil {
		s.meter.Segment(f.Length, starts && follows, f.Last)
	}
}

// delivery is how far a stream's data differs from what was read of it.
type delivery struct {
	unseen, unacknowledged [record.Verbs]record.Count
}

// delivery works that out for one side, whose MPA frame may be nil.
func (s *sender) delivery(handshake *record.MPAFrame, a *record.Anomalies) (d delivery) {
	arrived := s.acked
	if s.requests.Responses == 0 { // a one-way capture
		if arrived = s.next; a.Open != nil {
			arrived = a.Open.First.Sequence
		}
	}
	payloadShare, payload := usualPayloadShare, uint64(0)
	for _, n := range s.read {
		payload += n.Bytes
	}
	if s.framed > 0 {
		payloadShare = float64(payload) / float64(s.framed)
	}
	unread := float64(s.stream) + float64(int32(arrived-s.next)) - float64(s.framed)
	if handshake != nil {
		unread -= float64(handshake.End - handshake.Seq)
	}
	if s.framed > 0 && before(arrived, s.end) {
		unread += float64(s.end - arrived)
		d.unacknowledged = s.beyond(arrived, payloadShare)
	}
	if unread < smallestFPDU || s.framed == 0 && unread <= largestMPAFrame {
		return d
	}
	if s.framed == 0 {
		d.unseen[record.Write].Bytes = uint64(unread * payloadShare) // most bulk data is, and nothing tells
		return d
	}
	for v, n := range s.read {
		more := unread / float64(s.framed)
		d.unseen[v] = record.Count{Messages: uint64(math.Round(float64(n.Messages) * more)), Bytes: uint64(math.Round(float64(n.Bytes) * more))}
	}
	return d
}

// beyond returns the payload that was read from a position on, and the messages that it belongs to.
func (s *sender) beyond(position uint32, payloadShare float64) (open [record.Verbs]record.Count) {
	end := s.end
	for i := s.history.size - 1; i >= 0 && before(position, end); i-- {
		m := s.history.at(i)
		verb, data := carries(m.Header.Opcode)
		if data {
			open[verb].Messages++
		}
		if data && !before(m.Sequence, position) {
			open[verb].Bytes, end = open[verb].Bytes+m.Bytes, m.Sequence
		}
		if data && before(position, end) && (i == 0 || before(m.Sequence, position)) {
			open[verb].Bytes += uint64(float64(end-position) * payloadShare)
		}
		end = m.Sequence
	}
	return open
}

// account adds to a stream's record what was delivered and not read, and the reverse.
func (s *stream) account(c *record.Connection) {
	frames := [2]*record.MPAFrame{s.request, s.reply}
	var both [2]delivery
	for _, r := range record.Roles {
		both[r] = s.sides[r].delivery(frames[r], c.Sides[r].Requests.Anomalies)
	}
	for _, r := range record.Roles {
		d, requests, peer := both[r], c.Sides[r].Requests, &s.sides[r.Peer()]
		// A side's READs moved what came back in the peer's stream.
		d.unseen[record.Read], d.unacknowledged[record.Read] = record.Count{}, record.Count{}
		if back, asked := &both[r.Peer()], requests.Verbs[record.Read]; peer.packets > 0 {
			got := peer.read[record.Read].Bytes + back.unseen[record.Read].Bytes
			got -= min(got, back.unacknowledged[record.Read].Bytes)
			d.unseen[record.Read].Bytes, d.unacknowledged[record.Read].Bytes = got-min(got, asked.Bytes), asked.Bytes-min(got, asked.Bytes)
			if got < asked.Bytes {
				answered := peer.read[record.Read].Messages + back.unseen[record.Read].Messages
				d.unacknowledged[record.Read].Messages = asked.Messages - min(asked.Messages, answered-min(answered, back.unacknowledged[record.Read].Messages))
			}
			if got > asked.Bytes && asked.Bytes > 0 {
				d.unseen[record.Read].Messages = uint64(float64(got-asked.Bytes) / float64(asked.Bytes) * float64(asked.Messages))
			}
		}
		for _, v := range [...]record.Verb{record.Send, record.Write} {
			// A message that was read from its middle on has been counted already.
			counted := requests.Verbs[v].Messages - min(requests.Verbs[v].Messages, s.sides[r].read[v].Messages)
			d.unseen[v].Messages -= min(d.unseen[v].Messages, counted)
		}
		if d != (delivery{}) {
			if requests.Anomalies == record.NoAnomalies {
				requests.Anomalies = new(record.Anomalies)
			}
			requests.Anomalies.Unseen, requests.Anomalies.Unacknowledged = d.unseen, d.unacknowledged
		}
		c.Sides[r].Usage = s.sides[r].meter.Usage()
	}
}
