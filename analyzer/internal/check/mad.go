package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Recipient names whom a management request is for: an address, or a directed route as smpquery takes it.
func Recipient(q *track.Question) string {
	if q.Class != mad.ClassSMPDirected {
		return q.To.String()
	}
	return "directed route " + directedRoute(q)
}

func directedRoute(q *track.Question) string {
	hops := []string{"0"}
	for _, port := range []byte(q.Path) {
		hops = append(hops, strconv.Itoa(int(port)))
	}
	return strings.Join(hops, ",")
}

// Asked names a management request, as in "Get(NodeInfo)".
func Asked(q *track.Question) string {
	return fmt.Sprintf("%v(%s)", q.Method, q.Attribute.Name(q.Class))
}

// Outcome says in words how a management request ended.
func Outcome(e *track.Exchange) string {
	switch {
	case !e.Response.Seen():
		return "no response"
	case e.Status != 0:
		return e.Status.Name(e.Class)
	case e.Empty:
		return "no records"
	}
	return "ok"
}

// madsUnanswered reports requests that were repeated in vain. One that is sent once and never again had its answer, though the capture missed it.
func madsUnanswered(v *track.Snapshot) (found []*Finding) {
	// Some managers repeat a question under a new transaction ID. That counts where the capture is known to show responses.
	asked, seesResponses := map[track.Question]*track.Copies{}, false
	var order []*track.Exchange
	for i := range v.Exchanges {
		e := &v.Exchanges[i]
		switch c := asked[e.Question]; {
		case e.Response.Seen():
			seesResponses = true
			delete(asked, e.Question)
		case e.Settled:
		case c == nil:
			asked[e.Question], order = new(e.Request), append(order, e)
		default:
			c.Last, c.Count = e.Request.Last, c.Count+e.Request.Count
		}
	}
	for _, e := range order {
		c := asked[e.Question]
		if c != nil && c.First == e.Request.First && (e.Request.Count >= unansweredRounds || seesResponses && c.Count >= unansweredAsks) {
			found = append(found, madUnanswered(&e.Question, c))
		}
	}
	return found
}

func madUnanswered(q *track.Question, c *track.Copies) *Finding {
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
		return f.next("capture at the node to see whether the request arrives and a reply leaves; read its `dmesg`").next("repeat the question with `smpquery %s`", target)
	case q.Class == mad.ClassSA:
		if q.Attribute == mad.AttrPathRecord {
			f.Symptom = symptom("client", cmRouteError, false)
		}
		return f.next("check that a subnet manager runs and is not overloaded: `sminfo`, then `saquery -p`")
	}
	f.Severity = Warning
	return f.next("check that %s is up and has an agent for this class: `ibping`, `perfquery`", Recipient(q))
}

// madErrors reports error statuses. Tools probe for what a node supports and for records that may not exist, so many are only notes.
func madErrors(v *track.Snapshot) (found []*Finding) {
	for i := range v.Exchanges {
		e := &v.Exchanges[i]
		if !e.Failed() {
			continue
		}
		f := newFinding(MADError, Warning, "%s answered %s with an error: %s", Recipient(&e.Question), Asked(&e.Question), Outcome(e))
		f.variant, f.scene = Asked(&e.Question)+Outcome(e), scene{from: e.From, to: e.To}
		f.citeFrame(e.Request.First, Asked(&e.Question), "from %v", e.From)
		f.citeFrame(e.Response, "response", "%s", Outcome(e))
		switch {
		case e.Settled || routine(e):
			f.Severity = Note
		case e.Class == mad.ClassSA && e.Attribute == mad.AttrPathRecord:
			f.Severity, f.Symptom = Error, symptom("client", cmRouteError, true)
			f.Headline = fmt.Sprintf("the subnet administrator gave %v no path to %s: %s", e.From, pathDestination(&e.Question), Outcome(e))
			f.next("check that the destination's port is active (`ibstat`) and shares a partition with the source; `saquery -p` lists the paths")
		default:
			f.next("read the subnet manager's log for this request")
		}
		found = append(found, f)
	}
	return found
}

func routine(e *track.Exchange) bool {
	query := e.Method != mad.MethodSet
	switch e.Status {
	case mad.StatusBusy, mad.StatusRedirect:
		return true
	case mad.StatusBadVersion, mad.StatusBadMethod, mad.StatusBadAttribute:
		return query
	}
	return e.Class == mad.ClassSA && e.Attribute != mad.AttrPathRecord && (query || e.Method == mad.MethodDelete)
}

func pathDestination(q *track.Question) string {
	if q.DGID != (ib.GID{}) {
		return q.DGID.String()
	}
	return fmt.Sprintf("LID %d", uint16(q.DLID))
}
