package record

import "github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"

// Stream is the record of an iWARP connection, or of a failed attempt at one.
// Positions in it count from the SYN, as Wireshark's do.
type Stream struct {
	Opening
	// Request and Reply are nil if they were not captured.
	Request, Reply *MPAFrame
	Sides          [2]StreamSide
	Termination    *Termination
	// Close is the first FIN or reset, and Reset the first reset.
	Close, Reset Event
	// Proven is set if MPA or an FPDU was seen. Otherwise only the port speaks for iWARP.
	Proven bool
}

// Opening is TCP's own handshake.
type Opening struct {
	SYN, SYNACK Copies
	// Confirmed is the client's first packet after the SYN.
	Confirmed Moment
}

// MPAFrame is an MPA request or reply.
type MPAFrame struct {
	iwarp.Handshake
	Event Event
	// Acknowledged is the packet by which the other host's TCP confirmed it.
	Acknowledged Event
}

// StreamSide is what became of the bytes that one side sent.
type StreamSide struct {
	// Framing is nil unless its MPA framing broke.
	Framing *FramingFault
	// First is the side's first message, and Last its latest.
	First, Last Message
	// OldestRead is the first of OpenReads READs and atomics that have no complete answer.
	OldestRead  Event
	OpenReads   int
	CRCsChecked uint64
	// Spoke is set if the side is known to have sent data, captured or not.
	Spoke bool
	// Finished is set if it sent its FIN.
	Finished bool
	// InStep is set if all that the side is known to have sent was read.
	InStep bool
	// Markers says whether its stream holds any, if MarkersKnown.
	Markers, MarkersKnown bool
}

// Message is an RDMAP message: its first segment, with the header of that.
type Message struct {
	Event
	Header iwarp.Header
	// Bytes is the payload so far, and Whole says that the last segment came.
	Bytes uint64
	Whole bool
}

// Access returns the memory that a WRITE or a READ request names at its receiver.
func (m *Message) Access() (stag uint32, offset, size uint64, ok bool) {
	switch h := &m.Header; {
	case h.HasRead:
		return h.Read.SourceSTag, h.Read.SourceOffset, uint64(h.Read.Size), true
	case h.Tagged:
		return h.STag, h.Offset, m.Bytes, true
	}
	return 0, 0, 0, false
}

// FramingFault is the first break in a side's MPA framing, and what its receiver did next.
type FramingFault struct {
	Event
	Fault iwarp.Fault
	Count uint64
	// Survived is set if the receiver carried on well past it.
	Survived bool
}

// Termination is a Terminate message, with what bears on its cause.
type Termination struct {
	Event
	iwarp.Terminate
	// Readable is false if the capture cut off the cause.
	Readable bool
	// Offending is the peer's message that it quotes, if that was captured.
	Offending Message
	// Worked is the latest earlier message with the offending STag, OtherWorked
	// with another, and Invalidated the SEND that withdrew it.
	Worked, OtherWorked, Invalidated Message
	// Low and High bound the offsets that had worked; High is one past the end.
	Low, High uint64
}

// Established reports whether the stream is known to have got past MPA's handshake.
func (s *Stream) Established() bool {
	return s.Reply != nil && !s.Reply.Rejected || s.Sides[Client].First.Seen() || s.Sides[Server].First.Seen()
}

func (s *Stream) uneventful() bool {
	for i := range s.Sides {
		if side := &s.Sides[i]; side.OpenReads > 0 || side.Framing != nil {
			return false
		}
	}
	return s.Established() && s.Termination == nil && s.SYN.Count <= 1
}

// The names of TCP's own packets.
const (
	NameSYN    = "SYN"
	NameSYNACK = "SYN-ACK"
	NameFIN    = "FIN"
)

// Events returns the first copy of a side's part in the handshake and, if there were several, the latest.
func (o *Opening) Events(from Role) (first, last Event) {
	copies, name := o.SYN, NameSYN
	if from == Server {
		copies, name = o.SYNACK, NameSYNACK
	}
	if copies.Count > 1 {
		last = Event{Moment: copies.Last, Name: name, Kind: EventSetup, From: from, Marks: MarkResent}
	}
	return Event{Moment: copies.First, Name: name, Kind: EventSetup, From: from}, last
}

func (s *Stream) events() (events []Event) {
	for _, f := range []*MPAFrame{s.Request, s.Reply} {
		if f != nil {
			events = append(events, f.Event, f.Acknowledged)
		}
	}
	if t := s.Termination; t != nil {
		events = append(events, t.Event, t.Offending.Event, t.Worked.Event, t.Invalidated.Event)
	}
	for _, r := range Roles {
		side := &s.Sides[r]
		if side.Framing != nil {
			events = append(events, side.Framing.Event)
		}
		first, last := s.Events(r)
		events = append(events, first, last, side.First.Event, side.Last.Event, side.OldestRead)
	}
	return append(events, s.Close, s.Reset)
}
