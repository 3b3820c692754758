package join

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Path sets what one side sent beside what the other end received. Its Leg is nil unless both ends were captured.
type Path struct {
	*align.Leg
	// AtSender and AtReceiver are the records at the two ends. Either may have its vantage point, and no connection.
	AtSender, AtReceiver View
}

// JourneyOf returns what became of a frame of the sender's capture.
func (p *Path) JourneyOf(frame record.Ref) align.Journey {
	if p.Leg == nil {
		return align.Journey{}
	}
	return p.Journey(align.Frame{File: frame.Capture(), Number: frame.Number()})
}

// MissesAgainst counts the packets that got through and cast doubt on a capture: those that it lacks, and those
// that the other end lacks here and there, since both sniffers bear the same load. One overrun says nothing of that.
func (p *Path) MissesAgainst(at *record.Snapshot) uint64 {
	switch {
	case p.Leg == nil:
		return 0
	case at == p.AtSender.At && p.FarOverran:
		return p.MissedByNear
	case at == p.AtReceiver.At && p.NearOverran:
		return p.NotCaptured - p.MissedByNear
	}
	return p.NotCaptured
}

// Before reports whether a moment at the receiver, if there is one, is too early to be the arrival of a packet that was sent.
func (p *Path) Before(there, sent record.Moment) bool {
	return !there.Seen() || p.Clock.ToReference(there.Time) < sent.Time-int64(p.Slack(sent.Time))
}

// After reports whether a moment at the receiver is later than the arrival of a packet that was sent.
func (p *Path) After(there, sent record.Moment) bool {
	return there.Seen() && p.Clock.ToReference(there.Time) > sent.Time+int64(p.Slack(sent.Time))
}

// Vanished reports whether a packet that a side sent is known not to have arrived, because
// the receiver's capture holds nothing more of that side. That holds outside the sample too.
func (p *Path) Vanished(sender record.Role, sent record.Moment) bool {
	return p.Covers(sent.Time) && p.FarSight().RDMA && (p.AtReceiver.Connection == nil || p.Before(p.AtReceiver.Sides[sender].Last, sent))
}
