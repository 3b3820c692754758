package check

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// Clocks holds how each capture's clock stands to the report's. With none, all are the report's.
type Clocks []align.Clock

// Time returns a moment's time on the report's clock.
func (c Clocks) Time(m record.Moment) int64 {
	if c == nil {
		return m.Time
	}
	return c[m.Frame.Capture()].ToReference(m.Time)
}

// Uncertainty returns how far the time between two moments may be off.
func (c Clocks) Uncertainty(a, b record.Moment) time.Duration {
	return c[a.Frame.Capture()].Uncertainty + c[b.Frame.Capture()].Uncertainty
}

// Began returns a finding's time on the report's clock. Until it is grouped, that
// time is on the clock of its first evidence.
func (c Clocks) Began(f *Finding) int64 {
	if len(f.Evidence) == 0 {
		return f.Time
	}
	return c.Time(record.Moment{Frame: f.Evidence[0].Frame, Time: f.Time})
}

// Crossing is one direction between two hosts, with a capture near each.
type Crossing struct {
	*align.Leg
	NearAt, FarAt *track.Snapshot

	once     sync.Once
	arrivals arrivals
}

// Far is what both ends saw of the packets of one side. Its Crossing is nil unless both were captured.
type Far struct {
	*Crossing
	// Sent and Received are the records near the sender and near the receiver. Either may be none.
	Sent, Received View
}

// far returns what the other end saw of the requests, or nil if they are not being judged from their own end.
func (q *requester) far() *Far {
	if far := &q.subject.Far[q.role]; far.Crossing != nil && far.NearAt == q.At {
		return far
	}
	return nil
}

// received returns the requests as the far capture has them, or nil if it has none.
func (q *requester) received() *requester {
	far := q.far()
	if far == nil || far.Received.Connection == nil {
		return nil
	}
	return &requester{View: far.Received, subject: q.subject, role: q.role, Requests: far.Received.Sides[q.role].Requests}
}

// JourneyOf returns what became of a frame of the near capture.
func (c *Crossing) JourneyOf(frame record.Ref) align.Journey {
	return c.Journey(align.Frame{File: frame.Capture(), Number: frame.Number()})
}

// Vanished reports whether a resent packet of the near capture is known not to have arrived
// because the far one holds nothing more of its side. That holds outside the sample too.
func (far *Far) Vanished(r track.Role, resend record.Moment) bool {
	if !far.Covers(resend.Time) || !far.FarSight().RDMA {
		return false
	}
	return far.Received.Connection == nil || far.before(far.Received.Sides[r].Last, resend)
}

// before reports whether a moment of the far capture, if there is one, is too early to be the arrival of a packet of the near one.
func (c *Crossing) before(there, here record.Moment) bool {
	return !there.Seen() || c.Clock.ToReference(there.Time) < here.Time-int64(c.Slack(here.Time))
}

// after reports whether a moment of the far capture is later than the arrival of a packet of the near one.
func (c *Crossing) after(there, here record.Moment) bool {
	return there.Seen() && c.Clock.ToReference(there.Time) > here.Time+int64(c.Slack(here.Time))
}

// citeEnd shows that the far capture had not stopped.
func (c *Crossing) citeEnd(f *Finding) {
	f.citeFrame(c.FarAt.Files[len(c.FarAt.Files)-1].Last, "packet", "the capture near %v goes on until here", c.Dst)
}

// figures returns what went wrong with one side's packets between the two captures.
func (s *Subject) figures(r track.Role) align.FlowFigures {
	far, sides := &s.Far[r], &s.From[r].Sides
	switch {
	case far.Crossing == nil:
		return align.FlowFigures{}
	case s.Setup.Stream != nil:
		return far.Stream(sides[r].Port, sides[r.Peer()].Port)
	}
	return far.Flow(sides[r.Peer()].QP)
}

// lostOnTheWay reports whether the capture at the other end proves that a packet did not arrive.
func (s *Subject) lostOnTheWay(sent record.Moment) bool {
	return slices.ContainsFunc(s.Far[:], func(far Far) bool { return far.Crossing != nil && far.JourneyOf(sent.Frame).Fate == align.Lost })
}

// corroborate adds to a connection's findings what the other captures show.
func corroborate(s *Subject, found []*Finding) []*Finding {
	if !s.Accompanied {
		return found
	}
	for _, r := range track.Roles {
		q := s.requester(r)
		// Switches mark packets on the way, so only the far capture has the marks.
		if there := q.received(); there != nil && there.Stream == nil && !slices.ContainsFunc(found, func(f *Finding) bool { return f.Check == Congestion }) {
			if f := congestion(there); f != nil {
				found = append(found, f)
			}
		}
	}
	for _, f := range found {
		if f.Severity > Note && len(f.Evidence) > 0 {
			s.traceEvidence(f)
		}
		switch f.Check {
		case PacketLoss:
			confirmLoss(s, f)
		case PathBlocked:
			if s.figures(track.Client).Lost > 1 && s.figures(track.Server).Lost > 1 {
				f.note("packets are lost in both directions, as when a link is down")
			}
		}
	}
	return found
}

// traceEvidence says which of a finding's frames did not arrive, and cites the far capture if the finding does not.
func (s *Subject) traceEvidence(f *Finding) {
	var arrival Evidence
	traced := false
	for i := range f.Evidence {
		e := &f.Evidence[i]
		for _, far := range s.Far {
			if far.Crossing == nil {
				continue
			}
			j := far.JourneyOf(e.Frame)
			traced = traced || j.Fate != align.Unknown
			switch {
			case j.Fate == align.Lost:
				e.Label += "; it never reaches " + far.Dst.String()
			case j.Fate == align.Arrived && !arrival.Seen():
				label := fmt.Sprintf("the other capture's frame %d, arriving at %v", e.Frame.Number(), far.Dst)
				arrival = Evidence{record.Moment{Frame: record.NewRef(j.Far.File, j.Far.Number)}, e.Packet, label}
			}
		}
	}
	at := s.vantageOf(f.Evidence[0].Frame)
	if at != nil && !slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return s.vantageOf(e.Frame) != at }) {
		f.citeFrame(arrival.Moment, arrival.Packet, "%s", arrival.Label)
		for _, r := range track.Roles {
			if far := &s.Far[r]; !arrival.Seen() && far.NearAt == at && far.Received.Connection != nil {
				f.citeFrame(far.Received.Sides[r].Last, "packet", "the last of this connection that reaches %v", far.Dst)
			}
		}
	}
	if s.Far[track.Client].Crossing != nil {
		f.reviseAdvice(traced)
	}
}

// vantageOf returns which end's capture a frame is from, or nil.
func (s *Subject) vantageOf(frame record.Ref) *track.Snapshot {
	for _, far := range s.Far {
		if far.Crossing != nil && slices.ContainsFunc(far.NearAt.Files, func(c track.Census) bool { return c.Capture == frame.Capture() }) {
			return far.NearAt
		}
	}
	return nil
}
