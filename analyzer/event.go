package analyzer

import "time"

// EventKind is the part that a packet plays in its connection.
type EventKind uint8

// The kinds of event.
const (
	EventOther    EventKind = iota
	EventSetup              // REQ, MRA, REP, RTU; SYN and MPA
	EventRequest            // SEND, WRITE, READ request, atomic
	EventResponse           // READ response, atomic acknowledgement
	EventAck                // ACK, or a bare TCP acknowledgement
	EventRefusal            // any NAK, REJ, Terminate or TCP reset
	EventCNP                // congestion notification
	EventClose              // DREQ, DREP, FIN
)

// Marks are what the analysis noticed about one packet.
type Marks uint8

// The marks.
const (
	MarkResent    Marks = 1 << iota // sent before
	MarkAfterGap                    // packets before it are missing
	MarkLate                        // fills such a gap
	MarkBadICRC                     // or a bad MPA CRC
	MarkDuplicate                   // a mirror's copy
	MarkLost                        // another capture proves that it did not arrive
	MarkCongested                   // ECN CE or FECN
)

// Event is one packet of a connection, as a ladder or a plot needs it.
type Event struct {
	// Connection is an ID, and Capture an index into [Report.Captures].
	Connection int
	Capture    int
	Frame      uint64
	Time       time.Time
	// Offset and Size locate the frame's bytes in an uncompressed file. They are
	// set by [Report.Replay] only.
	Offset int64
	Size   int

	FromClient bool
	Kind       EventKind
	Marks      Marks
	// Name is what the packet is, as in "SEND Only", "RNR NAK" or "REQ".
	Name string
	// Sequence is the PSN: the sender's own in a request, the other side's in an
	// answer. On iWARP it is the position in the TCP stream that is sent or acknowledged.
	Sequence uint32
	// Length is the payload, or what a READ asks for.
	Length uint32
	// Echo marks the second sighting of a packet that several captures saw, or
	// one that only the receiver's capture saw. Ladders and plots leave it out.
	Echo bool
}
