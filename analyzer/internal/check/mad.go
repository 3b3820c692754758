package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Recipient names whom a management request is for: an address, or a directed route as smpquery takes it.
func Recipient(q *record.MADRequest) string {
	if q.Class != mad.ClassSMPDirected {
		return q.To.String()
	}
	return "directed route " + directedRoute(q)
}

func directedRoute(q *record.MADRequest) string {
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

// Outcome says in words how a management request ended.
func Outcome(e *record.Exchange) string {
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
