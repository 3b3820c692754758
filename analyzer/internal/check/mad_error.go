package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// madErrors reports error statuses. Tools probe for what a node supports and for records that may not exist, so many are only notes.
func madErrors(v *track.Snapshot) (found []*Finding) {
	for i := range v.Exchanges {
		e := &v.Exchanges[i]
		if !e.Failed() {
			continue
		}
		f := newFinding(MADError, Warning, "%s answered %s with an error: %s", Recipient(&e.MADRequest), Asked(&e.MADRequest), Outcome(e))
		f.variant, f.scene = Asked(&e.MADRequest)+Outcome(e), scene{from: e.From, to: e.To}
		f.citeFrame(e.Request.First, Asked(&e.MADRequest), "from %v", e.From)
		f.citeFrame(e.Response, "response", "%s", Outcome(e))
		switch {
		case e.Settled || routine(e):
			f.Severity = Note
		case e.Class == mad.ClassSA && e.Attribute == mad.AttrPathRecord:
			f.Severity, f.Symptom = Error, symptom("client", cmRouteError, true)
			f.Headline = fmt.Sprintf("the subnet administrator gave %v no path to %s: %s", e.From, pathDestination(&e.MADRequest), Outcome(e))
			f.next("check that the destination's port is active (`ibstat`) and shares a partition with the source; `saquery -p` lists the paths")
		default:
			f.next("read the subnet manager's log for this request")
		}
		found = append(found, f)
	}
	return found
}

func routine(e *record.Exchange) bool {
	query := e.Method != mad.MethodSet
	switch e.Status {
	case mad.StatusBusy, mad.StatusRedirect:
		return true
	case mad.StatusBadVersion, mad.StatusBadMethod, mad.StatusBadAttribute:
		return query
	}
	return e.Class == mad.ClassSA && e.Attribute != mad.AttrPathRecord && (query || e.Method == mad.MethodDelete)
}

func pathDestination(q *record.MADRequest) string {
	if q.DGID != (ib.GID{}) {
		return q.DGID.String()
	}
	return fmt.Sprintf("LID %d", uint16(q.DLID))
}
