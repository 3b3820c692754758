package evidence

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var noPath = new(join.Path)

// path returns the sender's packets as both ends saw them. Its Leg is nil unless the case is judged from one of the two.
func (c *Case) path() *join.Path { return c.pathOf(c.Role) }

func (c *Case) pathOf(sender record.Role) *join.Path {
	if c.views != nil {
		if p := &c.views.Paths[sender]; p.Leg != nil && (p.AtSender.At == c.At || p.AtReceiver.At == c.At) {
			return p
		}
	}
	return noPath
}

// Arrival returns a packet as the capture at its receiver has it, and what became of it.
func (c *Case) Arrival(sent record.Event) (there record.Event, to packet.Addr, fate align.Fate) {
	for _, r := range record.Roles {
		if j := c.pathOf(r).JourneyOf(sent.Frame); j.Fate != align.Unknown {
			return arrivalOf(j, sent), c.Sides[r.Peer()].Addr, j.Fate
		}
	}
	return there, to, align.Unknown
}

// Lost reports whether the capture at a packet's receiver proves that it did not arrive, and names that host.
func (c *Case) Lost(sent record.Event) (packet.Addr, bool) {
	_, to, fate := c.Arrival(sent)
	return to, fate == align.Lost
}

func arrivalOf(j align.Journey, e record.Event) record.Event {
	if e.Moment = (record.Moment{}); j.Fate == align.Arrived {
		e.Frame = record.NewRef(j.Far.File, j.Far.Number)
	}
	return e
}

// LastArrival returns the connection's last packet in the capture at the receiver, if the case is judged by another.
func (c *Case) LastArrival() record.Event {
	if there := c.path().AtReceiver; there.Connection != nil && there.At != c.At {
		return event(there.Sides[c.Role].Last, "packet")
	}
	return record.Event{}
}

// There returns the same wait as the capture at the receiver shows it. It is never nil.
func (c *Case) There() *record.Stall {
	there := c.path().AtReceiver
	switch {
	case there.Connection == nil:
	case there.At == c.At:
		return c.Stall
	case c.Topic == Connecting && c.Stall.Layer == record.CM && there.Handshake != nil:
		return cmStall(there.Handshake, record.REQ, record.REP)
	case c.Stall.First.Name == record.NameSYN:
		first, last := there.Stream.Events(record.Client)
		return repeated(record.TCP, first, last, there.Stream.SYN.Count)
	case c.Stall.Layer != record.CM && there.Sides[c.Role].Requests.Anomalies.Open != nil:
		return there.Sides[c.Role].Requests.Anomalies.Open
	}
	return noStall
}

// RetriesArrive is whether what the sender repeats reaches the receiver.
func (c *Case) RetriesArrive() Fact {
	s, p, there := c.Stall, c.path(), c.There()
	latest := there.LastRetry
	if !latest.Seen() {
		latest = there.First
	}
	switch {
	case s.Retries > 0 && s.Unanswered < min(s.Retries, unansweredRetries):
		return Is(true)
	case p.Leg == nil:
		return Unsure(Elsewhere)
	case there == s, latest.Seen() && (c.Topic == Connecting || !p.Before(latest.Moment, s.Retry.Moment)) && (!behind(latest, s) || there.First.Seen() && !behind(there.First, s)):
		return shownBy(latest)
	}
	for _, retry := range []record.Event{s.LastRetry, s.Retry} {
		if j := p.JourneyOf(retry.Frame); j.Fate == align.Arrived && !behind(retry, s) {
			return shownBy(arrivalOf(j, retry))
		}
	}
	later := c.Topic != Connecting && !p.Before(c.LastArrival().Moment, s.Retry.Moment)
	if sight := p.FarSight(); later && !c.IWARP() && c.sentSince(c.LastArrival()) || c.IWARP() && (later || !sight.TCP) || !c.IWARP() && !sight.RDMA {
		return Unsure(Elsewhere)
	}
	if copies := c.copiesCovered(); copies >= 2 {
		return c.wouldShow(p.AtReceiver.At, copies).Not()
	}
	return Unsure(Elsewhere)
}

// behind reports whether a request follows one that the sender waits with, so that a receiver which lacks that one ignores it.
func behind(request record.Event, s *record.Stall) bool {
	return s.Layer == record.RC && slices.ContainsFunc([]record.Event{s.First, s.Retry, s.LastRetry}, func(e record.Event) bool {
		return e.Seen() && e.PSN().Before(request.PSN())
	})
}

// sentSince reports whether a packet at the receiver is one that left after the first retry.
func (c *Case) sentSince(there record.Event) bool {
	return c.path().After(there.Moment, c.Stall.Retry.Moment)
}

// copiesCovered counts the copies that left while the capture at the receiver ran, and that it lacks.
func (c *Case) copiesCovered() (n int) {
	s, p := c.Stall, c.path()
	if s.First.Seen() && p.Covers(s.First.Time) && p.JourneyOf(s.First.Frame).Fate != align.Arrived && !c.arrivedOnce() {
		n++
	}
	switch {
	case s.Retries == 0 || !p.Covers(s.Retry.Time):
		return n
	case p.Covers(s.LastRetry.Time):
		return n + s.Retries
	case p.Covers(s.Retry.Time + (s.LastRetry.Time-s.Retry.Time)/2):
		return n + (s.Retries+1)/2 // waits never shrink, so half the retries had left by then
	}
	return n + 1
}

// arrivedOnce reports whether the receiver's capture has the request, or one after it.
func (c *Case) arrivedOnce() bool {
	there := c.path().AtReceiver
	if c.Stall.Layer != record.RC || there.Connection == nil {
		return false
	}
	r := there.Sides[c.Role].Requests
	return r.Packets > 0 && c.Stall.First.PSN().Before(r.NextPSN)
}

// RetriesAnswered is whether the receiver answers what the sender goes on repeating.
func (c *Case) RetriesAnswered() Fact {
	s, there := c.Stall, c.There()
	for _, seen := range []*record.Stall{s, there} {
		switch {
		case seen.Retries == 0 || seen.Unanswered >= unansweredRetries || seen.Incomplete:
		case seen.Answered:
			return shownBy(seen.Response)
		case seen != s && seen.Signals > 0 && s.Unanswered >= unansweredRetries:
			return shownBy(seen.LastSignal)
		}
	}
	p := c.path()
	switch {
	case !c.RetriesArrive().Holds() || p.Leg == nil:
		return Unsure(Elsewhere)
	case there.Answered || there.Signals > 0:
		return Unsure(Missed)
	}
	return c.wouldShow(p.AtReceiver.At, there.Unanswered+1).Not()
}

// ReceiverWatched is whether a capture is known to be at the receiver, and to show what that host sends and whether packets are intact.
func (c *Case) ReceiverWatched() Fact {
	p := c.path()
	if p.Leg == nil {
		return Unsure(Elsewhere)
	}
	checked := slices.ContainsFunc(p.AtReceiver.At.Files, func(f record.CaptureCounts) bool { return f.ICRCChecked > 0 })
	return All(Proven(p.Sided, Unplaced), Proven(p.SeesReceiver(), OneWay), Proven(checked || c.IWARP(), Truncated))
}

// Blocked is whether one direction's packets do not cross, and which side sends those.
func (c *Case) Blocked() (sender record.Role, f Fact) {
	if sender, drop := c.SwitchDrop(); drop.Count > 1 {
		return sender, c.Persists()
	}
	answered := c.RetriesAnswered()
	if answered.Holds() { // a sender also ignores a response that is corrupt, or for another PSN
		return c.Role.Peer(), All(answered, Is(!c.Corrupt().Holds() && !c.TakenForDuplicates().Holds()), c.Persists())
	}
	return c.Role, All(Any(c.RetriesArrive().Not(), answered), c.Persists())
}

// BlockIsSeen is whether the capture that lacks the blocked packets is known to show most packets of their kind.
// Some adapters hand a sniffer their management packets and nothing else.
func (c *Case) BlockIsSeen() Fact {
	// A capture of a few packets cannot show that its sniffer misses some, so it has to lack more copies.
	const fewPackets, enoughCopies = 20, 4
	sender, _ := c.Blocked()
	out, _ := c.Figures(c.Role)
	switch p := c.pathOf(sender); {
	case p.Leg == nil || sender != c.Role && c.Stall.Layer != record.RC:
		return Any(Is(sender == c.Role), c.Paired())
	case sender != c.Role: // a retry shows that an ACK did not arrive, but a NAK asks for one
		return Proven(c.Stall.Answered || c.There().Answered || c.Intact().Holds() && p.FarSight().RDMA && out.Lost == 0, Missed)
	default:
		matched := p.AtReceiver.Connection != nil || !c.Requests().EverAcked()
		return All(Proven(c.Stall.Layer != record.RC || p.FarSight().Connected, OneWay), Proven(matched && p.NotCaptured <= p.Arrived, Missed),
			Proven(p.Arrived > fewPackets || p.Sided && c.copiesCovered() >= enoughCopies, TooFew))
	}
}

// Intact is whether comparing the two ends shows no packet that only a sniffer missed.
func (c *Case) Intact() Fact {
	_, exactOut := c.Figures(c.Role)
	_, exactHome := c.Figures(c.Role.Peer())
	return Proven(exactOut && exactHome, Missed)
}

// InSequence is whether the request that arrives is the one that the receiver expects. It NAKs
// any other once and is silent from then on, so one missed NAK would make a live QP look dead.
func (c *Case) InSequence() Fact {
	out, _ := c.Figures(c.Role)
	return All(Proven(out.Lost == 0, Missed), c.Whole(), c.ReceiverWhole(), Any(c.SawStart(), Is(c.Requests().EverAcked())))
}

// ReceiverCaptureEnd returns the last packet of the capture at the receiver, if the case is judged by another.
func (c *Case) ReceiverCaptureEnd() (last record.Event) {
	if at := c.path().AtReceiver.At; at != nil && at != c.At {
		_, end := at.Span()
		last = event(end, "packet")
	}
	return last
}

// Blindness is why a second capture says nothing about the retries.
type Blindness uint8

// The kinds of blindness.
const (
	Inconclusive Blindness = iota // it covers them, and fits no single cause
	NoSharedPath                  // it holds nothing between the two hosts
	EndsBefore
	StartsAfter
	ShowsNone // of that direction, at any time
	CoversFew
)

// Blindness returns why the other captures do not settle the case, and by how long one misses the retries.
func (c *Case) Blindness() (Blindness, time.Duration) {
	s, p := c.Stall, c.path()
	if p.Leg == nil {
		return NoSharedPath, 0
	}
	start, end := p.FarSpan()
	switch sight := p.FarSight(); {
	case p.AtSender.At != c.At:
	case end < s.Retry.Time:
		return EndsBefore, time.Duration(s.Retry.Time - end)
	case start > s.End:
		return StartsAfter, time.Duration(start - s.End)
	case c.IWARP() && !sight.TCP, !c.IWARP() && !sight.RDMA:
		return ShowsNone, 0
	case c.copiesCovered() < 2:
		return CoversFew, 0
	}
	return Inconclusive, 0
}

// Wires returns how one side's packets look as they leave and as they arrive, if both were captured.
func (c *Case) Wires(sender record.Role) (sent, got *record.Side, ok bool) {
	p := &c.views.Paths[sender]
	if p.AtSender.Connection == nil || p.AtReceiver.Connection == nil {
		return nil, nil, false
	}
	return &p.AtSender.Sides[sender], &p.AtReceiver.Sides[sender], true
}

// Witness returns a side as the capture that shows most of it saw it.
func (c *Case) Witness(r record.Role) *record.Side { return &c.views.Witness[r].Sides[r] }

// acknowledgedThere reports whether the capture at the receiver shows the response to a request.
func (c *Case) acknowledgedThere(request record.Event) bool {
	there := c.path().AtReceiver
	if there.Connection == nil || there.At == c.At {
		return false
	}
	r := there.Sides[c.Role].Requests
	if c.IWARP() {
		return c.path().After(r.Progress, request.Moment)
	}
	return r.EverAcked() && request.PSN().Before(r.OldestUnackedPSN)
}

// ReceiverWhole is whether the capture at the receiver is free of known misses.
func (c *Case) ReceiverWhole() Fact {
	p := c.path()
	return Proven(p.Leg != nil && p.MissesAgainst(p.AtReceiver.At)+c.pathOf(c.Role.Peer()).MissesAgainst(p.AtReceiver.At) == 0, Missed)
}
