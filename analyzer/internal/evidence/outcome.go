package evidence

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Outcome is how a wait ended, as far as the captures show.
type Outcome uint8

// The outcomes, mildest first.
const (
	Uneventful Outcome = iota // nothing waited
	Recovered                 // the response came
	CutShort                  // the capture does not show how it ends
	Stalled                   // it is overdue, and still open
	Failed                    // it was refused, given up or closed
)

// Every margin of time that an outcome depends on.
const (
	// A single retry is ordinary loss, and two may be when they were answered.
	unansweredRetries, answeredRetries = 2, 3
	// mostRetries is the largest RC retry count. As an RNR retry count it means no limit.
	mostRetries = 7
	// Noticeable is longer than the quick resends of an adapter take to repair a loss, and than any round trip.
	Noticeable = 100 * time.Millisecond
	// hardwareTimeout is where ConnectX adapters settle after those quick resends.
	hardwareTimeout = 537 * time.Millisecond
	// backOff is more than one wait exceeds the one before, where waits double.
	backOff = 3
	// SlowApplication is far beyond what accepting a connection or posting a receive takes.
	SlowApplication = time.Second
	// shortestSYNTimer is below any stack's. A copy that comes sooner is the capture's.
	shortestSYNTimer = 10 * time.Millisecond
	// tcpTimeout is Linux's resend timer. Shorter waits are TCP's everyday probing and flow control.
	tcpTimeout = 200 * time.Millisecond
	// slowRead is far beyond what an iWARP READ takes, and TCP to resend a segment several times.
	slowRead = 5 * time.Second
	// slowCommand is longer than a working disk or file server takes, and a third of Linux's NVMe timeout.
	slowCommand = 10 * time.Second
)

// outcome judges a wait that no packet has ended beyond doubt.
func (c *Case) outcome() Outcome {
	switch {
	case c.RetriesRanOut().Holds():
		return Failed
	case c.responseGotThrough():
		return Recovered
	case c.Abandoned().Holds(), c.overdue() && c.stopped():
		return Failed
	case c.overdue():
		return Stalled
	}
	return CutShort
}

// overdue reports whether the wait has outlasted any that ordinary trouble explains.
func (c *Case) overdue() bool {
	s, waited := c.Stall, c.Waited()
	switch {
	case s.Layer == record.Command:
		return waited >= slowCommand || c.Close().Seen()
	case s.Sign == record.ZeroWindow, c.Topic == Connecting && s.Signal.Seen():
		return waited >= SlowApplication
	case s.Sign == record.RNR:
		worst := c.Anomalies().Ended[record.RNR].Worst
		return (s.Signals > mostRetries || s.Signals > 1 && s.Cost() >= Noticeable) && (worst == nil || s.Cost() > 2*worst.Cost())
	case s.Sign == record.Paused && s.Retries == 0:
		return waited >= Noticeable
	case s.Layer == record.TCP && s.Retries == 0:
		return c.Topic == Silence && waited >= slowRead
	}
	return c.Persists().Holds()
}

// Persists is whether the request has been retried more, and for longer, than loss would explain.
func (c *Case) Persists() Fact {
	s, needed := c.Stall, answeredRetries
	if s.Unanswered >= unansweredRetries && (!s.WentOn || c.Requests().Responses > 0) {
		needed = unansweredRetries
	}
	long := s.Cost() >= Noticeable || s.Retries >= mostRetries
	return Proven(s.Retries >= needed && long && (!c.recoveredFromAsMany() || !s.Answered && c.stopped()), EarlyEnd)
}

// WaitedLongEnough is whether the retries together outlasted any round trip, so that a response would have come in time.
func (c *Case) WaitedLongEnough() Fact {
	s := c.Stall
	return Proven(s.Layer != record.RC || s.Retries == 0 || s.Cost() >= max(Noticeable/4, c.Requests().Latency.Max), NotOnWire)
}

func (c *Case) recoveredFromAsMany() bool {
	if c.Topic != Silence {
		return false
	}
	for sign, t := range c.Anomalies().Ended {
		if record.Sign(sign) != record.RNR && t.Count > 0 && t.MostRetries >= c.Stall.Retries {
			return true
		}
	}
	return false
}

// stopped reports whether the sender will not retry: the connection is closed, or the next retry is long overdue.
func (c *Case) stopped() bool {
	s := c.Stall
	interval := s.Intervals.Max
	if s.Layer == record.RC && !s.Answered {
		interval = max(interval, hardwareTimeout)
	}
	askedToWait := s.Layer == record.CM && s.Signal.Seen()
	return c.Close().Seen() || s.Intervals.Count > 0 && !askedToWait && c.since(s.LastRetry.Time) > backOff*interval
}

// responseGotThrough reports whether the last retry was answered, and the sender then behaved as if it had heard.
func (c *Case) responseGotThrough() bool {
	s := c.Stall
	if _, lost := c.Lost(s.Response); !c.lastRetryAnswered() || lost && !s.WentOn {
		return false
	}
	allowed, known := c.Allowed()
	spare := known && s.Retries < allowed && !c.Close().Seen()
	heard := s.Layer != record.RC || !c.NeverAnswered() && !c.readLostEachTime()
	return s.WentOn || c.recoveredFromAsMany() || heard && c.stopped() && (s.Retries < answeredRetries || spare)
}

// readLostEachTime reports whether every copy of a READ lost a response, though its last may have arrived.
func (c *Case) readLostEachTime() bool {
	home, _ := c.Figures(c.Role.Peer())
	return c.Stall.LastRetry.IsRead() && home.Lost > uint64(c.Stall.Retries) && c.lossless()
}

func (c *Case) lastRetryAnswered() bool {
	s := c.Stall
	if s.Answered {
		return s.Unanswered < unansweredRetries
	}
	there := c.path().AtReceiver
	if s.Layer != record.RC || there.Connection == nil {
		return false
	}
	r := there.Sides[c.Role].Requests
	return r.EverAcked() && s.First.PSN().Before(r.OldestUnackedPSN) && (r.Anomalies.Open == nil || r.Anomalies.Open.Retries < answeredRetries)
}

// Allowed returns how many retries the handshake allows, if it is known.
func (c *Case) Allowed() (retries int, known bool) {
	switch s := c.Stall; {
	case c.Connection == nil || c.Handshake == nil || s.Layer == record.Command:
		return 0, false
	case s.Layer == record.CM:
		return int(c.Handshake.Offer.CMRetries), c.Handshake.Offer.Known
	case s.Sign == record.RNR:
		return c.Handshake.RNRRetries(c.Role)
	}
	return c.Handshake.Retries()
}

// RetriesForever is whether the sender has no limit on RNR retries.
func (c *Case) RetriesForever() Fact {
	allowed, known := c.Allowed()
	return Any(Is(c.Stall.Signals > mostRetries || known && allowed == mostRetries), All(Is(!known), Unsure(LateStart)))
}

// BacksOff reports whether the waits between retries grow, as those of an adapter's own timer do.
// Such retries do not count against the QP's.
func BacksOff(intervals record.Spread) bool { return intervals.Max > backOff*intervals.Min }

// RetriesRanOut is whether the sender has used its last retry in vain, and so reported an error.
func (c *Case) RetriesRanOut() Fact {
	s := c.Stall
	allowed, known := c.Allowed()
	if s.Sign == record.RNR {
		// Without a limit to go by, a sender that does not come back after its usual wait has given up.
		wait := s.LastSignal.Syndrome.RNRTimer().Duration() + Noticeable
		if waits := c.Anomalies().RNRWaits; waits.Count > 0 {
			wait = waits.Max + time.Millisecond
		}
		gaveUp := !known && s.Signals <= mostRetries && s.Unanswered == 0 && c.Requests().Packets > 0 &&
			time.Duration(c.At.Now-s.End) > 2*wait && c.Whole().Holds()
		return Proven(gaveUp || known && allowed < mostRetries && s.Signals > allowed, EarlyEnd)
	}
	interval, last := s.Intervals.Min, max(s.Start, s.LastRetry.Time)
	if BacksOff(s.Intervals) {
		interval = s.Intervals.Max
	}
	interval -= interval / 10
	// A QP whose last timer has expired sends nothing new.
	survived := s.WentOn && time.Duration(c.Requests().Progress.Time-last) >= interval
	expired := c.since(last) >= interval && !survived
	switch {
	case s.Layer == record.CM:
		return Proven(known && s.Retries >= allowed && s.Retries > 0 && expired && !s.Signal.Seen(), EarlyEnd)
	case s.Layer != record.RC || s.Sign == record.Paused && s.Retries == 0:
		return Unsure(EarlyEnd)
	case s.Retries == 0:
		// Only the sender's leaving tells this from a response that the sniffer missed.
		timeout, _ := c.Handshake.ACKTimeout(c.Role)
		end := c.Close()
		return Proven(known && allowed == 0 && end.Seen() && end.From == c.Role && c.since(last) >= timeout.Duration() && c.Whole().Holds(), EarlyEnd)
	case known && allowed < mostRetries && !BacksOff(s.Intervals):
		return Proven(s.Retries >= allowed && expired, EarlyEnd)
	}
	// Soft-RoCE takes 7 for no limit, so more than that at even intervals are not running out.
	usedUp := s.Retries == mostRetries || s.Retries > mostRetries && (BacksOff(s.Intervals) || !c.Close().Seen())
	return Proven(usedUp && expired && c.stopped(), EarlyEnd)
}

// Abandoned is whether the connection was closed under a request that was not yet overdue.
// A sender that closes may have had a response that the sniffer missed, unless it says that it gives up.
func (c *Case) Abandoned() Fact {
	s, end := c.Stall, c.Close()
	switch {
	case !end.Seen() || s.Answered:
		return Is(false)
	case c.Topic&(Connecting|Confirming) != 0 && s.Layer == record.CM:
		return shownBy(end)
	}
	due := c.since(s.LastRetry.Time) < s.Intervals.Max
	underway := c.Topic == Silence && s.Layer == record.RC && s.Unanswered > 0 && end.From != c.Role && due && !c.overdue()
	return All(shownBy(end), Is(underway && c.Whole().Holds()))
}

// pendingTooLong reports whether a request has been without its response for longer than a round trip allows.
func (c *Case) pendingTooLong(request record.Event) bool {
	allowance := Noticeable
	if latency := c.Requests().Latency; latency.Count > 0 {
		allowance = max(4*latency.Max, time.Millisecond)
	}
	if c.IWARP() {
		allowance += 2 * Noticeable // TCP may delay its ACK by this much
	}
	return c.since(max(request.Time, c.Requests().Progress.Time)) > allowance
}
