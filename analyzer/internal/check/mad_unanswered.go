package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// madsUnanswered reports requests that were repeated in vain. One that is sent once and never again had its answer, though the capture missed it.
func madsUnanswered(v *track.Snapshot) (found []*Finding) {
	// Some managers repeat a question under a new transaction ID. That counts where the capture is known to show responses.
	asked, seesResponses := map[record.MADRequest]*record.Copies{}, false
	var order []*record.Exchange
	for i := range v.Exchanges {
		e := &v.Exchanges[i]
		switch c := asked[e.MADRequest]; {
		case e.Response.Seen():
			seesResponses = true
			delete(asked, e.MADRequest)
		case e.Settled:
		case c == nil:
			asked[e.MADRequest], order = new(e.Request), append(order, e)
		default:
			c.Last, c.Count = e.Request.Last, c.Count+e.Request.Count
		}
	}
	for _, e := range order {
		c := asked[e.MADRequest]
		if c != nil && c.First == e.Request.First && (e.Request.Count >= unansweredRounds || seesResponses && c.Count >= unansweredAsks) {
			found = append(found, madUnanswered(&e.MADRequest, c))
		}
	}
	return found
}

func madUnanswered(q *record.MADRequest, c *record.Copies) *Finding {
	f := newFinding(MADUnanswered, Error, "%s did not answer %s, sent %s", Recipient(q), Asked(q), times(c.Count))
	f.variant, f.scene = q.Class.String(), scene{from: q.From, to: q.To}
	f.citeFrame(c.First, Asked(q), "first attempt")
	f.citeFrame(c.Last, Asked(q), "attempt %d, %s later", c.Count, lasted(c.Last.Since(c.First)))
	switch {
	case q.Class.IsSMP() && q.Method != mad.MethodTrap:
		if q.Attribute == mad.AttrNodeInfo {
			f.Headline += ", so the subnet manager cannot discover that node"
		}
		f.suspect("", "the node's link is down, or its management agent is not running", "no response came")
		f.suspect("", "the node's own stack failed to address its reply", "a reply without a valid return path or address handle never leaves it")
		f.suspect("", "the M_Key is wrong", "a protected port drops such requests without a word")
		target := "-D nodeinfo " + directedRoute(q)
		if lid, ok := q.To.LID(); ok && q.Class == mad.ClassSMP {
			target = fmt.Sprintf("nodeinfo %d", uint16(lid))
		}
		return f.next("capture at the node to see whether the request arrives and a reply leaves; read its `dmesg`").next("repeat the question with `smpquery %s`",
			target)
	case q.Class == mad.ClassSA:
		if q.Attribute == mad.AttrPathRecord {
			f.Symptom = symptom("client", cmRouteError, false)
		}
		return f.next("check that a subnet manager runs and is not overloaded: `sminfo`, then `saquery -p`")
	}
	f.Severity = Warning
	return f.next("check that %s is up and has an agent for this class: `ibping`, `perfquery`", Recipient(q))
}
