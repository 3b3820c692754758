package evidence

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// failedExchanges yields the MADs that drew an error or were repeated in vain, each with its wait.
// One that is sent once and never again had its response, though the capture missed it.
func failedExchanges(s *record.Snapshot) iter.Seq2[*record.Exchange, *record.Stall] {
	return func(yield func(*record.Exchange, *record.Stall) bool) {
		// Some managers repeat a request under a new transaction ID. That counts where the capture is known to show responses.
		asked, seesResponses := map[record.MADRequest]*record.Copies{}, false
		for i := range s.Exchanges {
			e := &s.Exchanges[i]
			switch copies := asked[e.MADRequest]; {
			case e.Response.Seen():
				seesResponses = true
				delete(asked, e.MADRequest)
			case e.Settled:
			case copies == nil:
				asked[e.MADRequest] = new(e.Request)
			default:
				copies.Last, copies.Count = e.Request.Last, copies.Count+e.Request.Count
			}
		}
		for i := range s.Exchanges {
			e := &s.Exchanges[i]
			copies := asked[e.MADRequest]
			if e.Failed() {
				copies = &e.Request
			} else if copies == nil || copies.First != e.Request.First || e.Request.Count < 2 && (!seesResponses || copies.Count <= unansweredRetries) {
				continue
			}
			stall := repeated(record.MAD, event(copies.First, Asked(&e.MADRequest)), event(copies.Last, Asked(&e.MADRequest)), copies.Count)
			if stall.Response = event(e.Response, "response"); !yield(e, stall) {
				return
			}
		}
	}
}

// Recipient names whom a management request is for: an address, or a directed route as smpquery takes it.
func Recipient(q *record.MADRequest) string {
	if q.Class != mad.ClassSMPDirected {
		return q.To.String()
	}
	return "directed route " + DirectedRoute(q)
}

// DirectedRoute writes a route as smpquery takes it.
func DirectedRoute(q *record.MADRequest) string {
	hops := []string{"0"}
	for _, port := range []byte(q.Path) {
		hops = append(hops, strconv.Itoa(int(port)))
	}
	return strings.Join(hops, ",")
}

// Asked names a management request, as in "Get(NodeInfo)".
func Asked(q *record.MADRequest) string {
	return fmt.Sprintf("%v(%s)", q.Method, q.Attribute.Name(q.Class))
}

// Result says in words how a management request ended.
func Result(e *record.Exchange) string {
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
