package record

import (
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// Commands is what became of the storage commands that one side sent.
type Commands struct {
	Protocol ulp.Protocol
	// Settled is set if more speaks for the protocol than the form of the commands.
	Settled bool
	Kinds   []CommandKind
	// Open is oldest first, and leaves out the commands that are meant to wait.
	Open     []Call
	MostOpen int
	// Long is over all kinds, which may wait side by side, but for flushes, which often take their time.
	Long LongWaits
	// LastReply is the latest that matched a command.
	LastReply Moment
	// Unread counts the side's messages that were cut too short or made no sense, and Sealed the encrypted ones.
	Unread, Sealed Counted
	// TooLarge and TooMany are nil if the side kept to what its peer had said it takes.
	TooLarge, TooMany *Breach
}

// Answered sums over the kinds.
func (c *Commands) Answered() (n uint64, slowest time.Duration) {
	for i := range c.Kinds {
		n, slowest = n+c.Kinds[i].Answered, max(slowest, c.Kinds[i].Needed)
	}
	return n, slowest
}

// eventful reports whether a check may have something to say. Nil commands are not.
func (c *Commands) eventful() bool {
	return c != nil && (len(c.Open) > 0 || slices.ContainsFunc(c.Kinds, func(k CommandKind) bool { return k.Failed+k.Long.Count > 0 }))
}

// Call is one command, with its reply if it had one.
type Call struct {
	// Sent is the first packet of the command, and Reply the last of the reply.
	Sent, Reply Moment
	ID          uint64
	Op          ulp.Op
	Status      uint32
	Split
	// Silence is the longest part of the wait, from LongCommand up, in which no connection had a storage message.
	Silence time.Duration
	// Missed is how many of the peer's packets, any of which may be the reply, the capture has lacked since.
	Missed uint32
	// Heartbeat and Flushes are as in ulp.Message.
	Heartbeat, Flushes bool
	// Overdue is set if its acknowledgement was captured first.
	Overdue bool
	// Overtaken is set if another reply passed late in the wait. Replies come in order, so this one was not yet sent.
	Overtaken bool
}

// Countless is a command's Missed where no number can be given.
const Countless = math.MaxUint32

// Took is the time from the command to its reply.
func (c *Call) Took() time.Duration { return c.Reply.Since(c.Sent) }

// Split says where commands spent their time. The parts add up to the whole.
type Split struct {
	// Network is a round trip, the transfer of data, and the repair of losses.
	Network time.Duration
	// Server is what remains, and Client the wait for the command's sender to serve RDMA READs.
	Server, Client time.Duration
	// ServerNotReady and ClientNotReady are the waits for a side to post a receive, or to open its window.
	ServerNotReady, ClientNotReady time.Duration
}

// Add adds the times of other commands.
func (s *Split) Add(other *Split) {
	s.Network, s.Server, s.Client = s.Network+other.Network, s.Server+other.Server, s.Client+other.Client
	s.ServerNotReady, s.ClientNotReady = s.ServerNotReady+other.ServerNotReady, s.ClientNotReady+other.ClientNotReady
}

// Held is the longer of the times for which a host kept the command, with no sign of it in the transport.
func (s *Split) Held() time.Duration { return max(s.Server, s.Client) }

// LongCommand is the time from which a host that holds a command is taken note of: some ten seeks of a disk.
const LongCommand = 100 * time.Millisecond

// CommandKind sums up the commands of one operation.
type CommandKind struct {
	Op ulp.Op
	// Unknown commands may have had their reply in a hole of the capture, and Waiting ones are meant to wait.
	Answered, Unknown, Waiting uint64
	// Failed counts the answered ones whose status means trouble, and Declined those with an everyday error.
	Failed, Declined uint64
	Bytes            uint64
	// Times, in nanoseconds, and Split are of the answered commands that could be timed.
	Times Histogram
	Split Split
	// Needed is the longest time of a command that was not meant to wait.
	Needed time.Duration
	Long   LongWaits

	Slowest, LongestHeld, FirstFailed Call
}

// LongWaits sums up the commands that a host held for LongCommand or more.
type LongWaits struct {
	Count uint64
	// Time is that in which any of them was held, between From and To.
	Time     time.Duration
	From, To int64
}

// Add takes in a command that was answered after the others.
func (w *LongWaits) Add(c *Call) {
	if w.Count++; w.Count == 1 {
		w.From, w.To = c.Sent.Time, c.Sent.Time
	}
	w.Time = max(c.Held(), w.Time+min(c.Held(), max(0, time.Duration(c.Reply.Time-w.To))))
	w.From, w.To = min(w.From, c.Sent.Time), max(w.To, c.Reply.Time)
}

// Breach is a side's going beyond a limit that its peer had declared.
type Breach struct {
	// Value is the largest size or number, and Worst the message that reached it.
	Value, Limit uint32
	Worst        Moment
	// From and To are the times of the first and the latest breach.
	From, To int64
	// Declared is the message that gave the limit. It is not Seen if the handshake did.
	Declared Moment
}

// SetCommands gives the connection its sides' commands, either of which may be nil, and so its service.
func (c *Connection) SetCommands(client, server *Commands) {
	for r, commands := range [2]*Commands{client, server} {
		if c.Sides[r].Commands = commands; commands != nil {
			c.Service = commands.Protocol.Traits().Service
		}
	}
}

// Delays sums the stalls that have ended: those for a retransmission, and those for the receiver to be ready.
func (a *Anomalies) Delays() (lost, refused time.Duration) {
	for sign := range Signs {
		if cost := a.Ended[sign].Cost; sign == RNR || sign == ZeroWindow || sign == NoCredit {
			refused += cost
		} else {
			lost += cost
		}
	}
	return lost, refused
}

// NameCommand adds the part that the packet plays in a storage command, unless that is "".
func (s *Sighting) NameCommand(part string) {
	if part != "" {
		s.Name += " (" + part + ")"
	}
}
