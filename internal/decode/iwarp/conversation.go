// Package iwarp reads iWARP out of TCP segments: MPA (RFC 5044 and 6581), DDP
// (RFC 5041) and RDMAP (RFC 5040 and 7306).
//
// [Recognize] tells from one segment whether its stream is iWARP. From then on
// a [Conversation] takes the stream's segments in capture order and reports
// what they hold to a [Handler]. It streams: of the payload, only the first
// bytes of a message and segments that wait behind a gap are copied.
package iwarp

import (
	"encoding/binary"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var be = binary.BigEndian

// Side is one direction of a conversation, 0 or 1. Which is which is the caller's choice.
type Side uint8

// Peer returns the opposite side.
func (s Side) Peer() Side { return s ^ 1 }

// Origin is where something begins: the TCP segment that held its first byte,
// and that byte's sequence number.
type Origin struct {
	Frame uint64
	Time  int64
	Seq   uint32
}

// Handler is told what a side sent, once each and in stream order. That can be
// later than the segment that carried it, if it waited behind a gap. Pointers,
// and the slices behind them, are borrowed unless their type says otherwise.
type Handler interface {
	// Handshake reports an MPA request or reply.
	Handshake(Side, *Handshake)
	// FPDU reports a DDP segment as soon as its head has been read.
	FPDU(Side, *FPDU)
	// Fault reports bytes that break MPA's framing.
	Fault(Side, Fault)
	// Gap says that messages may have gone by unread.
	Gap(Side)
}

// Conversation reads both directions of one TCP stream.
type Conversation struct {
	sides [2]direction
}

// NewConversation returns a conversation that keeps early segments in pool.
func NewConversation(pool *Pool) *Conversation {
	c := new(Conversation)
	for i := range c.sides {
		d := &c.sides[i]
		d.pool, d.side, d.peer = pool, Side(i), &c.sides[1-i].framer
	}
	return c
}

// Add takes a TCP segment that a side sent. It does not keep p.
func (c *Conversation) Add(from Side, p *packet.Packet, h Handler) {
	// The acknowledgement goes first, so that a request is read before its answer.
	if p.TCP.Flags&packet.ACK != 0 {
		c.sides[from.Peer()].acknowledge(p.TCP.Ack, h)
	}
	d := &c.sides[from]
	if p.TCP.Flags&packet.RST != 0 {
		d.learnOf(p.TCP.Seq) // any payload is not part of the stream
		return
	}
	s := segment{Origin: Origin{p.Frame, p.Time, p.TCP.Seq}, data: p.Payload, length: p.PayloadLen}
	if p.TCP.Flags&packet.SYN != 0 {
		s.Seq++
		d.open(s.Seq, expectHandshake)
	}
	if s.length > 0 {
		d.add(s, h)
	} else {
		d.learnOf(s.Seq)
	}
}

// Flush stops waiting for gaps to be filled, reads what lies behind them, and
// so returns all memory to the pool.
func (c *Conversation) Flush(h Handler) {
	for i := range c.sides {
		for d := &c.sides[i]; len(d.held) > 0; {
			d.abandonGap(h)
		}
	}
}

// InStep reports whether all that a side is known to have sent has been read,
// with the framing beyond doubt.
func (c *Conversation) InStep(s Side) bool {
	d := &c.sides[s]
	return d.trusted && len(d.held) == 0 && !Before(d.next+1, d.sent) // a FIN takes a number too
}

// Markers reports whether a side's stream was seen to hold markers, and whether that could be seen.
func (c *Conversation) Markers(s Side) (present, known bool) {
	d := &c.sides[s]
	return d.markers, d.markersSeen
}

// CRCs counts the FPDUs of a side whose CRC was verified, and those among them that were bad.
func (c *Conversation) CRCs(s Side) (checked, bad uint64) {
	d := &c.sides[s]
	return d.crcChecked, d.crcBad
}

// Before compares TCP sequence numbers across their wrap. Of two that are 2^31 apart, neither is before the other.
func Before(a, b uint32) bool { return int32(b-a) > 0 }
