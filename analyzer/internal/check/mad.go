package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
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
