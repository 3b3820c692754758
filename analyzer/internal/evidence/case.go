package evidence

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Topic is what a case is about. Topics combine with |.
type Topic uint32

// The topics. Those up to Datagram have one explanation; on the others, any number of checks may remark.
const (
	Connecting Topic = 1 << iota // a REQ, SYN or MPA request had to wait
	Confirming                   // a REP, SYN-ACK or MPA reply was repeated
	Rejection                    // the set-up was refused
	Refusal                      // a request was refused or discarded, or the stream ended under it
	Silence                      // a request is being retried, or held up
	Pending                      // a request has no response, and was not retried
	Recovery                     // requests were held up, and got through
	Closing                      // a DREQ or FIN was repeated
	Command                      // a storage command has no reply, a late one, or an error
	Neighbor                     // ARP or neighbour discovery has no reply
	Management                   // a MAD failed, or has no response
	Subnet                       // a cable, a node or a manager of an InfiniBand subnet
	Datagram                     // a packet of no connection drew an ICMP error

	Connection // a connection as a whole
	Hosts      // all that one host sends to another
	Capture    // a vantage point
	Collective // a host that holds up others, in all the captures together
)

// Case is one thing to be explained.
type Case struct {
	Topic   Topic
	Outcome Outcome
	// Pair goes from the side that waits, or sends, to the other.
	Pair record.HostPair
	// View is the record that the case is judged by. Outside a connection, only its At is set.
	join.View
	Role record.Role
	// Stall is the wait in question or, in a Recovery, the costliest. It is never nil.
	Stall *record.Stall
	// Tally sums up all the waits that the case stands for.
	Tally record.Tally

	// Exchange is set in a Management case, Site in a Subnet case, and Command in a Command case.
	Exchange *record.Exchange
	Site     *Site
	Command  *StorageCommand
	// One of Late and Slow is set in a Collective case, which has no View.
	Late *Lateness
	Slow *Slowness

	views *join.Views
	job   *Job
	// signs holds a Recovery's stalls by what each showed.
	signs *[record.Signs]record.Tally
}

var noStall = new(record.Stall)

// Sender is the host that waits.
func (c *Case) Sender() packet.Addr { return c.Pair.Src }

// Receiver is the host that it waits for.
func (c *Case) Receiver() packet.Addr { return c.Pair.Dst }

// Self is the sender's side of the connection.
func (c *Case) Self() *record.Side { return &c.Sides[c.Role] }

// Peer is the receiver's side.
func (c *Case) Peer() *record.Side { return &c.Sides[c.Role.Peer()] }

// Requests are the sender's.
func (c *Case) Requests() *record.Requests { return c.Self().Requests }

// Anomalies are those of the sender's requests.
func (c *Case) Anomalies() *record.Anomalies { return c.Requests().Anomalies }

// Wire is how the packets in question are addressed.
func (c *Case) Wire() *record.Wire {
	switch {
	case c.Connection == nil:
		return new(record.Wire)
	case c.Stall.Layer == record.CM && c.Self().Packets == 0:
		return &c.Handshake.Wire
	}
	return &c.Self().Wire
}

// IWARP reports whether the case is about a TCP stream.
func (c *Case) IWARP() bool { return c.Connection != nil && c.Stream != nil }

// InfiniBand reports whether the hosts go by LIDs.
func (c *Case) InfiniBand() bool { return !c.Sender().IP().IsValid() }

// Accompanied reports whether other captures saw the same traffic.
func (c *Case) Accompanied() bool { return c.views != nil && c.views.Accompanied }

// OnReportClock converts a time of the case's own capture.
func (c *Case) OnReportClock(t int64) int64 {
	first := c.At.Files[0].First
	return c.job.clocks.Time(record.Moment{Frame: first.Frame, Time: t})
}

// TimeOf returns the time of a packet of any capture, on the report's clock.
func (c *Case) TimeOf(m record.Moment) int64 { return c.job.clocks.Time(m) }

// Out is what all QPs did from the sender to the receiver.
func (c *Case) Out() record.Traffic { return c.At.Pairs[c.Pair] }

// Back is the same in the other direction.
func (c *Case) Back() record.Traffic { return c.At.Pairs[c.Pair.Reverse()] }

// Close returns the packet that ended the connection, or its set-up, if there was one.
func (c *Case) Close() record.Event {
	switch {
	case c.Connection == nil || c.Topic == Closing:
	case c.Stream != nil && c.Topic == Silence && c.Stream.Close.From == c.Role && c.Stall.Retries == 0:
		return c.Stream.Reset // a FIN leaves the other direction open
	case c.Stream != nil:
		return c.Stream.Close
	case c.Handshake != nil && c.Handshake.Saw(record.REJ):
		return c.Message(record.REJ)
	case c.Handshake != nil:
		return c.Message(record.DREQ)
	}
	return record.Event{}
}

// Message returns the first copy of a CM message, if it was seen.
func (c *Case) Message(step record.Step) record.Event {
	first, _ := copiesOf(c.Handshake, step)
	return first
}

// since returns how long the connection went on after a time, until it was closed or the capture ended.
func (c *Case) since(t int64) time.Duration {
	if end := c.Close(); end.Seen() {
		return time.Duration(end.Time - t)
	}
	return time.Duration(c.At.Now - t)
}

// Waited returns how long the wait had lasted when the connection was closed, or the capture ended.
func (c *Case) Waited() time.Duration { return c.since(c.Stall.Start) }

// about returns a case on the same side of the same connection.
func (c *Case) about(topic Topic, s *record.Stall) *Case {
	other := *c
	other.Topic, other.Stall = topic, s
	return &other
}

// judged gives a case with a wait its outcome and its cost.
func (c *Case) judged() *Case {
	s := *c.Stall
	c.Outcome = c.outcome()
	switch {
	case c.Outcome == CutShort && s.Retries+s.Signals == 0:
		s.End = s.Start // as likely as not, nobody waited
	case c.Outcome != Recovered && s.Intervals.Count == 0 && s.Sign != record.RNR:
		s.End = max(s.End, s.Start+int64(c.since(s.Start)))
	}
	c.Tally.Add(&s)
	c.Stall = c.Tally.Worst
	return c
}

// ended gives a case that a packet settles outright its outcome.
func (c *Case) ended(outcome Outcome) *Case {
	c.Outcome = outcome
	c.Tally.Add(c.Stall)
	return c
}
