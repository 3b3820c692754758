package analyzer

import (
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// ConnectionStats is what one connection moved, and where its time went.
type ConnectionStats struct {
	ID     int      `json:"id"`
	Client Endpoint `json:"client"`
	Server Endpoint `json:"server"`
	// Figures are of both directions together.
	Figures
	// Directions holds what the client sent, then what the server sent.
	Directions [2]Figures `json:"directions"`
	// Duration runs from the first packet to the last, and Time adds up to it.
	Duration time.Duration `json:"duration_ns"`
	Time     TimeSpent     `json:"time"`
	// Limit is what holds back the busier direction, or "" if it is not steady enough to say.
	Limit Limit `json:"limit"`
}

// TimeSpent divides a connection's duration.
type TimeSpent struct {
	Sending time.Duration `json:"sending_ns"`
	// Network is the wait for responses, and for going back after a loss.
	Network time.Duration `json:"network_ns"`
	// Timers is the wait for a retry, in the handshake too.
	Timers time.Duration `json:"timers_ns"`
	// Receiver is the wait for a receive buffer, a credit or a TCP window.
	Receiver time.Duration `json:"receiver_ns"`
	Pauses   time.Duration `json:"pauses_ns"`
	// Application is the rest, in which neither side had anything to send.
	Application time.Duration `json:"application_ns"`
}

// Lost returns the time that went on timers, the receiver and pauses.
func (t TimeSpent) Lost() time.Duration { return t.Timers + t.Receiver + t.Pauses }

// Limit is what keeps a steady flow from going faster.
type Limit string

// The limits. More may be added.
const (
	LimitStalls     Limit = "stalls"             // resends, the receiver or pauses
	LimitCongestion Limit = "congestion-control" // CNPs slow the sender down
	LimitOneMessage Limit = "one-message"        // each waits for the response to the one before
	LimitReadDepth  Limit = "read-depth"         // too few READs are open at once to keep the responder busy
	LimitWindow     Limit = "window"             // several are in flight, and the next waits for a response
	LimitSmallMTU   Limit = "small-mtu"          // it fills the link with packets of 1,024 bytes or less
	LimitSender     Limit = "sender-pace"        // it sends without a break, as fast as its adapter or link lets it
	LimitIdle       Limit = "application"        // it mostly has nothing to send
)

// ConnectionStats works out the figures of one of the report's connections, as [Report.Stats] does for all.
func (r *Report) ConnectionStats(c *Connection) ConnectionStats {
	start, end, part := r.window.clip(c.Start.UnixNano(), c.End.UnixNano())
	stats := ConnectionStats{ID: c.ID, Client: c.Client, Server: c.Server, Duration: time.Duration(end - start)}
	if r.Saved {
		return stats
	}
	senders := c.outflows(r.window)
	var both sum
	for role := range senders {
		var one sum
		one.add(&senders[role])
		both.add(&senders[role])
		stats.Directions[role] = one.figures()
	}
	stats.Figures = both.figures()
	stats.Active = min(stats.Active, stats.Duration) // a response may since have been put down to another connection
	stalls := c.stalls(part)
	stats.Time = divide(stats.Duration, stalls, senders[record.Client].sending+senders[record.Server].sending, senders[record.Client].waiting+senders[record.Server].waiting)
	busier := record.Client
	if senders[record.Server].bytes > senders[record.Client].bytes {
		busier = record.Server
	}
	stats.Limit = c.limit(busier, &senders[busier], &stats.Directions[busier], stalls.Lost()+stalls.Network)
	return stats
}

// stalls returns a part of the time that the checks found to be lost.
func (c *Connection) stalls(part float64) (t TimeSpent) {
	if c.lost == nil {
		return t
	}
	for _, lost := range *c.lost {
		to := &t.Network
		switch lost.Cause {
		case "timeouts", "set-up":
			to = &t.Timers
		case "RNR waits", "credits", "shut windows":
			to = &t.Receiver
		case "pauses":
			to = &t.Pauses
		}
		*to += scaled(lost.Duration, part)
	}
	return t
}

// divide fits the stalls, then the sending, then the waiting into a duration. The two directions' may overlap.
func divide(duration time.Duration, stalls TimeSpent, sending, waiting time.Duration) TimeSpent {
	take := func(d time.Duration) time.Duration {
		d = min(d, duration)
		duration -= d
		return d
	}
	t := TimeSpent{Pauses: take(stalls.Pauses), Receiver: take(stalls.Receiver), Timers: take(stalls.Timers), Network: take(stalls.Network)}
	t.Sending = take(sending)
	t.Network += take(waiting)
	t.Application = duration
	return t
}

const (
	// steadyPackets is the least that shows a pattern.
	steadyPackets = 64
	// A CNP for one packet in a thousand already keeps DCQCN from raising the rate.
	limitingCNPShare = 0.001
	// With packets of 1,024 bytes, headers and framing take 7% of an Ethernet link.
	smallMTU = 1024
	// framing is the bytes that a RoCE v2 packet takes on the link besides its payload, preamble and gap included.
	framing = 82
)

// limit says what holds back one side's data, from how it spent the time between its first byte and its last.
func (c *Connection) limit(role record.Role, s *outflow, f *Figures, stalled time.Duration) Limit {
	if s.usage == nil || s.packets < steadyPackets || len(f.Timeline) == 0 {
		return ""
	}
	views := c.joined.Views()
	own, reader := views.Witness[role].Sides[role].Requests, views.Witness[role.Peer()].Sides[role.Peer()].Requests
	reading, mtu := 2*reader.Moved(record.Read).Bytes > own.Bytes()+reader.Moved(record.Read).Bytes, max(own.MTU, reader.MTU)
	var busy time.Duration
	for _, burst := range f.Timeline.Bursts() {
		busy += burst.Duration
	}
	alone, waits := 10*s.usage.Alone >= 9*s.usage.Starts && s.usage.Starts > 0, 4*s.waiting >= busy
	switch {
	case 4*stalled >= busy:
		return LimitStalls
	case f.CNPShare >= limitingCNPShare && s.cnps > 1:
		return LimitCongestion
	case s.thin: // a wait cannot be told from a missing packet
		return ""
	case 2*(s.sending+s.waiting) < busy && !waits:
		return LimitIdle
	case waits && alone:
		return LimitOneMessage
	case waits && reading:
		return LimitReadDepth
	case waits:
		return LimitWindow
	case mtu != 0 && mtu <= smallMTU && s.port != 0 && fillsLink(perSecond(s.bytes+s.packets*framing, s.sending)):
		return LimitSmallMTU
	}
	return LimitSender
}

// fillsLink reports whether so many bytes a second are, within a twentieth, the speed of an Ethernet link.
func fillsLink(rate float64) bool {
	return slices.ContainsFunc([]float64{10, 25, 40, 50, 100, 200, 400, 800}, func(gigabits float64) bool {
		return math.Abs(rate*8/1e9-gigabits) <= gigabits/20
	})
}
