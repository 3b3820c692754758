package analyzer_test

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Events are converted from the tracker's by number.
func TestEventKindsAndMarksAreTheTrackers(t *testing.T) {
	for public, own := range map[analyzer.EventKind]record.EventKind{
		analyzer.EventOther:    record.EventOther,
		analyzer.EventSetup:    record.EventSetup,
		analyzer.EventRequest:  record.EventRequest,
		analyzer.EventResponse: record.EventResponse,
		analyzer.EventAck:      record.EventAck,
		analyzer.EventRefusal:  record.EventRefusal,
		analyzer.EventCNP:      record.EventCNP,
		analyzer.EventClose:    record.EventClose,
	} {
		if analyzer.EventKind(own) != public {
			t.Errorf("kind %d is the tracker's %d", public, own)
		}
	}
	for public, own := range map[analyzer.Marks]record.Marks{
		analyzer.MarkResent:    record.MarkResent,
		analyzer.MarkAfterGap:  record.MarkAfterGap,
		analyzer.MarkLate:      record.MarkLate,
		analyzer.MarkBadICRC:   record.MarkBadICRC,
		analyzer.MarkDuplicate: record.MarkDuplicate,
		analyzer.MarkLost:      record.MarkLost,
		analyzer.MarkCongested: record.MarkCongested,
	} {
		if analyzer.Marks(own) != public {
			t.Errorf("mark %#x is the tracker's %#x", public, own)
		}
	}
}
