package record

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Marks are what tracking noticed about one packet.
type Marks uint8

// The marks.
const (
	MarkResent Marks = 1 << iota
	MarkAfterGap
	MarkLate
	MarkBadICRC
	MarkDuplicate
	MarkLost
	MarkCongested
)

// Sample is the summary of a packet with a BTH.
type Sample struct {
	Moment
	Address uint64
	PSN     ib.PSN
	Payload uint32
	// Length is the whole message's, from the RETH. In a response it is the MSN.
	Length   uint32
	Key      uint32
	Size     uint16 // the IP or InfiniBand packet
	Opcode   bth.Opcode
	Syndrome bth.Syndrome
	Marks    Marks
	AckReq   bool
	// OpenReads counts the READs and atomics that were open once this one was sent.
	OpenReads uint8
}

// Operation returns the packet's operation.
func (s *Sample) Operation() bth.Operation { return s.Opcode.Operation() }

// MSN returns a response's message sequence number.
func (s *Sample) MSN() uint32 { return s.Length }

// BadICRC reports whether the packet failed its ICRC.
func (s *Sample) BadICRC() bool { return s.Marks&MarkBadICRC != 0 }

// Traits describes a request.
func (s *Sample) Traits() Traits { return traits[s.Operation()&31] }

// IsRead reports whether the packet is a READ request.
func (s *Sample) IsRead() bool { return s.Operation() == bth.ReadRequest }

// IsACK reports whether the packet is a positive acknowledgement.
func (s *Sample) IsACK() bool { return s.Operation() == bth.Acknowledge && s.Syndrome.IsACK() }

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

// Event describes the packet as one that the given side sent.
func (s *Sample) Event(from Role) Event {
	e := Event{
		Moment: s.Moment, Name: s.Name(), Sequence: uint32(s.PSN), Length: s.Payload,
		Kind: EventRequest, Marks: s.Marks, From: from,
		BTH: true, Opcode: s.Opcode, Syndrome: s.Syndrome, Size: s.Size,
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
