package record

import "time"

// Layer is the protocol in which a side waits.
type Layer uint8

// The layers.
const (
	RC Layer = iota
	TCP
	CM
	MAD
	ARP     // or neighbour discovery
	Command // of NVMe, RPC and the like
)

// Sign is what the packets showed of a stall. It is not yet a cause.
type Sign uint8

// The signs.
const (
	Timeout          Sign = iota // a retry after silence, or a reply that is overdue
	SequenceError                // a NAK, duplicate ACK or gap in a READ's responses
	DuplicateRequest             // a retry of what this vantage point saw answered
	SpuriousTimeout              // a retry after silence, though the first copy was answered too
	OutOfOrder                   // a gap whose packet arrived after all
	Corrupt                      // a retry of a packet with a bad ICRC
	RNR                          // RNR NAKs
	ZeroWindow                   // TCP's flow control
	NoCredit                     // silence until the responder granted a credit
	Paused                       // silence under pause frames
	Signs
)

// Stall is one stretch of time in which a side could not get past one request.
// Any of its events may not have been seen.
type Stall struct {
	Layer Layer
	Sign  Sign
	// Start is when the wait began, and End the time of its latest event.
	Start, End int64

	// First is the first copy of the request.
	First Event
	// Signal and LastSignal are the NAKs, duplicate ACKs, zero windows or MRAs. Once there is an RNR NAK, only those.
	Signal, LastSignal Event
	// Retry and LastRetry began the first and the latest round of retransmission.
	Retry, LastRetry Event
	// Response ended the stall or, if it is Answered, is the latest that the waiter did not heed.
	Response Event
	// Witness decides the sign: one response too many, the packet that came late, the pause frame.
	Witness Event

	// Signals and Retries count those, and Retransmitted all the packets that were sent again.
	Signals, Retries, Retransmitted int
	// Unanswered counts the retries since the other side last sent anything about them.
	Unanswered int
	// Intervals are the waits for a timer before retries.
	Intervals Spread
	// Largest is the size of the largest packet that was waiting.
	Largest uint16

	// Gap is set if the request was missing here when later ones came, and Missing if it still is.
	Gap, Missing bool
	// Answered is set if this vantage point saw the response before a retry.
	Answered bool
	// Incomplete is set if part of a READ's response was missing.
	Incomplete bool
	// AllCorrupt is set if every copy had a bad ICRC.
	AllCorrupt bool
	// WentOn is set if new requests followed the latest retry.
	WentOn bool
	// ContinuesPrevious is set if it is only the tail of the stall before.
	ContinuesPrevious bool
}

// Cost is how long progress was held up.
func (s *Stall) Cost() time.Duration { return time.Duration(max(0, s.End-s.Start)) }

// Tally sums up stalls.
type Tally struct {
	Count, Retransmitted, MostRetries int
	// Gaps counts those whose request was missing here, and Timeouts those that waited for a timer.
	Gaps, Timeouts int
	// Cost is all their time, and TimedOut the timers' part of it.
	Cost, TimedOut time.Duration
	// End is when the latest ended.
	End          int64
	First, Worst *Stall
}

// Add takes in a stall, and does not keep it.
func (t *Tally) Add(s *Stall) {
	t.Retransmitted += s.Retransmitted
	t.Cost += s.Cost()
	t.TimedOut += min(s.Intervals.Sum, s.Cost())
	t.MostRetries, t.End = max(t.MostRetries, s.Retries), max(t.End, s.End)
	t.Timeouts += min(int(s.Intervals.Count), 1)
	switch {
	case t.Count == 0:
		t.First = new(*s)
		t.Worst = t.First
	case s.ContinuesPrevious:
		return
	case s.Cost() > t.Worst.Cost():
		t.Worst = new(*s)
	}
	if t.Count++; s.Gap {
		t.Gaps++
	}
}

// Merge adds another tally. The examples of t stay, if it has any.
func (t *Tally) Merge(other Tally) {
	if t.Count == 0 {
		t.First, t.Worst = other.First, other.Worst
	}
	t.Count, t.Retransmitted = t.Count+other.Count, t.Retransmitted+other.Retransmitted
	t.Gaps, t.Timeouts = t.Gaps+other.Gaps, t.Timeouts+other.Timeouts
	t.Cost, t.TimedOut = t.Cost+other.Cost, t.TimedOut+other.TimedOut
	t.MostRetries, t.End = max(t.MostRetries, other.MostRetries), max(t.End, other.End)
}
