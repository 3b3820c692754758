package analyzer_test

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// Events are converted from the tracker's by number.
func TestEventKindsAndMarksAreTheTrackers(t *testing.T) {
	for public, own := range map[analyzer.EventKind]track.EventKind{
		analyzer.EventOther:    track.EventOther,
		analyzer.EventSetup:    track.EventSetup,
		analyzer.EventRequest:  track.EventRequest,
		analyzer.EventResponse: track.EventResponse,
		analyzer.EventAck:      track.EventAck,
		analyzer.EventRefusal:  track.EventRefusal,
		analyzer.EventCNP:      track.EventCNP,
		analyzer.EventClose:    track.EventClose,
	} {
		if analyzer.EventKind(own) != public {
			t.Errorf("kind %d is the tracker's %d", public, own)
		}
	}
	for public, own := range map[analyzer.Marks]track.Marks{
		analyzer.MarkResent:    track.MarkResent,
		analyzer.MarkAfterGap:  track.MarkAfterGap,
		analyzer.MarkLate:      track.MarkLate,
		analyzer.MarkBadICRC:   track.MarkBadICRC,
		analyzer.MarkDuplicate: track.MarkDuplicate,
		analyzer.MarkLost:      track.MarkLost,
		analyzer.MarkCongested: track.MarkCongested,
	} {
		if analyzer.Marks(own) != public {
			t.Errorf("mark %#x is the tracker's %#x", public, own)
		}
	}
}
