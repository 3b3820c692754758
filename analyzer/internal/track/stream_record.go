package track

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
)

// Stream is the record of an iWARP connection, or of a failed attempt at one.
// Positions in it count from the SYN, as Wireshark's do.
type Stream struct {
	Opening
	// Request and Reply are nil if they were not captured.
	Request, Reply *Greeting
	Sides          [2]StreamSide
	Termination    *Termination
	// Close is the first FIN or reset, and Reset the first reset.
	Close, Reset Event
	// Proven is set if MPA or an FPDU was seen. Otherwise only the port speaks for iWARP.
	Proven bool
}

// Opening is TCP's own handshake.
type Opening struct {
	SYN, SYNACK record.Copies
	// Confirmed is the client's first packet after the SYN.
	Confirmed record.Moment
}

// Greeting is an MPA request or reply.
type Greeting struct {
	iwarp.Handshake
	Event Event
	// Acknowledged is the packet by which the other host's TCP confirmed it.
	Acknowledged Event
}

// StreamSide is what became of the bytes that one side sent.
type StreamSide struct {
	// Trouble is never nil.
	Trouble *StreamTrouble
	// First is the side's first message, and Last its latest.
	First, Last Message
	// OldestRead is the first of OpenReads READs and atomics that have no complete answer.
	OldestRead Event
	OpenReads  int
	// Undelivered is the first segment of data that was not acknowledged.
	Undelivered Event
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

// StreamTrouble is whatever held up one side's bytes. The plain counts are in its Requests.Trouble.
type StreamTrouble struct {
	// Lost sums up the recoveries that ended and began with a loss. Needless are
	// those in which the first copy had arrived.
	Lost, Needless Recoveries
	// Open is the recovery under way, if any.
	Open    *Recovery
	Shut    Shutting
	Framing *FramingFault
}

var noStreamTrouble = &StreamTrouble{}

// Recovery is one stretch of time in which a sender could not get past one byte.
type Recovery struct {
	Start, End int64
	// Original is the first copy, if it was seen. Signal is the duplicate
	// acknowledgement, or the segment after the hole, that showed it missing.
	Original, Signal   Event
	Resend, LastResend Event
	// Answer ended the recovery or, with AckedBefore, is what the sender did not hear.
	Answer Event
	// Rounds counts the resends of that byte, and Unanswered those since the receiver last sent anything.
	Rounds, Unanswered int
	// Size is that of the resent IP packet.
	Size uint32
	// AckedBefore is set if this vantage point saw the byte acknowledged before it was resent.
	AckedBefore bool

	position uint32 // of the byte
}

// Cost is how long progress was held up.
func (r *Recovery) Cost() time.Duration { return time.Duration(max(0, r.End-r.Start)) }

// Recoveries sums up some recoveries.
type Recoveries struct {
	// Signalled counts those in which the receiver, or a hole, showed the loss. The rest waited for a timer.
	Count, Signalled int
	Cost, TimedOut   time.Duration
	Worst            *Recovery
}

// Add takes in a recovery, which must not change afterwards.
func (t *Recoveries) Add(r *Recovery) {
	t.Count++
	t.Cost += r.Cost()
	if r.Signal.Seen() {
		t.Signalled++
	} else {
		t.TimedOut += r.Cost()
	}
	if t.Worst == nil || r.Cost() > t.Worst.Cost() {
		t.Worst = r
	}
}

// Shutting sums up the times that the receiver's window was zero.
type Shutting struct {
	Count int
	Cost  time.Duration
	// Worst is the longest that ended, and Open the present one.
	Worst, Open ShutWindow
}

// ShutWindow is one such time.
type ShutWindow struct {
	// First and Last advertised zero, and Reopened more.
	First, Last, Reopened Event
}

// FramingFault is the first break in a side's MPA framing, and what its receiver did next.
type FramingFault struct {
	Event
	Kind  iwarp.FaultKind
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
	// Culprit is the peer's message that it quotes, if that was captured.
	Culprit Message
	// Worked is the latest earlier message with the culprit's STag, OtherWorked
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
		side, t := &s.Sides[i], s.Sides[i].Trouble
		if side.OpenReads > 0 || t.Open != nil || t.Lost.Count > 0 || t.Shut.Count > 0 || t.Framing != nil {
			return false
		}
	}
	return s.Established() && s.Termination == nil && s.SYN.Count <= 1
}

// Events returns the first and the latest SYN, then likewise the SYN-ACK. Those that were not sent are not Seen.
func (o *Opening) Events() (syn, lastSYN, synAck, lastSYNACK Event) {
	both := func(c record.Copies, name string, from Role) (first, last Event) {
		first = Event{Moment: c.First, Name: name, Kind: EventSetup, From: from}
		if c.Count > 1 {
			last = Event{Moment: c.Last, Name: name, Kind: EventSetup, From: from, Marks: MarkResent}
		}
		return first, last
	}
	syn, lastSYN = both(o.SYN, nameSYN, Client)
	synAck, lastSYNACK = both(o.SYNACK, nameSYNACK, Server)
	return syn, lastSYN, synAck, lastSYNACK
}

func (s *Stream) events() []Event {
	syn, lastSYN, synAck, lastSYNACK := s.Events()
	events := []Event{syn, lastSYN, synAck, lastSYNACK}
	for _, g := range []*Greeting{s.Request, s.Reply} {
		if g != nil {
			events = append(events, g.Event, g.Acknowledged)
		}
	}
	if t := s.Termination; t != nil {
		events = append(events, t.Event, t.Culprit.Event, t.Worked.Event, t.Invalidated.Event)
	}
	for i := range s.Sides {
		side, t := &s.Sides[i], s.Sides[i].Trouble
		if t.Framing != nil {
			events = append(events, t.Framing.Event)
		}
		for _, r := range []*Recovery{t.Open, t.Lost.Worst, t.Needless.Worst} {
			if r != nil {
				events = append(events, r.Original, r.Signal, r.Resend, r.LastResend, r.Answer)
			}
		}
		events = append(events, side.First.Event, side.Last.Event, side.OldestRead, side.Undelivered,
			t.Shut.Worst.First, t.Shut.Worst.Reopened, t.Shut.Open.First, t.Shut.Open.Last)
	}
	return append(events, s.Close, s.Reset)
}
