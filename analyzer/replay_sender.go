package analyzer

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// sender makes events of what one vantage point saw one side of a connection send.
type sender struct {
	id     int
	role   track.Role // in the connection, which need not be that in the record
	record half
	clocks check.Clocks
	// far is set if this is the capture nearest the sender, and another is near the receiver.
	far *check.Far
	// shownBy is set if another vantage point shows this side's packets, for as long as it was capturing.
	shownBy *track.Snapshot
}

func (c *Connection) sender(r track.Role, h half) sender {
	s := sender{id: c.ID, role: r, record: h, clocks: c.joined.clocks()}
	if c.joined.merged == nil {
		return s
	}
	subject := c.joined.subject()
	far, shown := subject.Far[r], subject.From[r].At
	if far.Sent.Connection != nil {
		shown = far.NearAt
	}
	switch {
	case shown != h.At:
		s.shownBy = shown
	case far.Crossing != nil && far.NearAt == h.At:
		s.far = &far
	}
	return s
}

func (s *sender) event(e *track.Event) Event {
	at := s.clocks.Time(e.Moment)
	event := Event{
		Connection: s.id, Capture: e.Frame.Capture(), Frame: e.Frame.Number(), Time: timeOf(at),
		FromClient: s.role == track.Client, Kind: EventKind(e.Kind), Marks: Marks(e.Marks),
		Name: e.Name, Sequence: e.Sequence, Length: e.Length,
	}
	if s.shownBy != nil {
		first, last := s.shownBy.Files[0].First, s.shownBy.Files[len(s.shownBy.Files)-1].Last
		doubt := int64(s.clocks.Uncertainty(e.Moment, first))
		event.Echo = s.clocks.Time(first)-doubt <= at && at <= s.clocks.Time(last)+doubt+int64(transit)
	}
	if s.far != nil {
		event.Marks |= s.fate(e)
	}
	return event
}

// fate returns the marks for what happened to a packet on its way.
func (s *sender) fate(e *track.Event) (marks Marks) {
	j := s.far.JourneyOf(e.Frame)
	resentRequest := e.Kind == track.EventRequest && e.Marks&track.MarkResent != 0 && s.record.Stream == nil
	if j.Fate == align.Lost || j.Fate == align.Unknown && resentRequest && s.far.Vanished(s.role, e.Moment) {
		marks |= MarkLost
	}
	if j.Damaged {
		marks |= MarkBadICRC
	}
	if j.Overtaken {
		marks |= MarkLate
	}
	return marks
}
