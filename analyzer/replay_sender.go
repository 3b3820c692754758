package analyzer

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// sender makes events of what one vantage point saw one side of a connection send.
type sender struct {
	id     int
	role   record.Role // in the connection, which need not be that in the record
	record join.Half
	clocks join.Clocks
	// path is set if this is the capture nearest the sender, and another is near the receiver.
	path *join.Path
	// shownBy is set if another vantage point shows this side's packets, for as long as it was capturing.
	shownBy *record.Snapshot
}

func (c *Connection) sender(r record.Role, h join.Half) sender {
	s := sender{id: c.ID, role: r, record: h, clocks: c.joined.Clocks()}
	views := c.joined.Views()
	path, shown := views.Paths[r], views.Witness[r].At
	if path.AtSender.Connection != nil {
		shown = path.AtSender.At
	}
	switch {
	case shown != h.At:
		s.shownBy = shown
	case path.AtSender.At == h.At:
		s.path = new(path)
	}
	return s
}

func (s *sender) event(e *record.Event) Event {
	at := s.clocks.Time(e.Moment)
	event := Event{
		Connection: s.id, Capture: e.Frame.Capture(), Frame: e.Frame.Number(), Time: timeOf(at),
		FromClient: s.role == record.Client, Kind: EventKind(e.Kind), Marks: Marks(e.Marks),
		Name: e.Name, Sequence: e.Sequence, Length: e.Length,
	}
	if s.shownBy != nil {
		first, last := s.shownBy.Span()
		doubt := int64(s.clocks.Uncertainty(e.Moment, first))
		event.Echo = s.clocks.Time(first)-doubt <= at && at <= s.clocks.Time(last)+doubt+int64(join.Transit)
	}
	if s.path != nil {
		event.Marks |= s.fate(e)
	}
	return event
}

// fate returns the marks for what happened to a packet on its way.
func (s *sender) fate(e *record.Event) (marks Marks) {
	j := s.path.JourneyOf(e.Frame)
	resentRequest := e.Kind == record.EventRequest && e.Marks&record.MarkResent != 0 && s.record.Stream == nil
	if j.Fate == align.Lost || j.Fate == align.Unknown && resentRequest && s.path.Vanished(s.role, e.Moment) {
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
