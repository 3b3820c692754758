package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

func noListener(h *handshake) *Finding {
	if !h.refusedByServer() || h.Reason != cm.RejectInvalidServiceID && h.Status != cm.SIDRUnsupported {
		return nil
	}
	f := h.finding(NoListener, Error, "nothing listens on %s at %s", h.service(), h.server)
	f.citeFrame(h.req.First, h.request(), "asks for %s", h.service())
	if h.Datagram {
		f.citeFrame(h.rej.First, "SIDR_REP", "status 1, %v", h.Status)
		f.Symptom = "the client saw RDMA_CM_EVENT_UNREACHABLE (7), status 1"
	} else {
		f.citeFrame(h.rej.First, "REJ", "reason 8, %v; the server's kernel sent it, so the network is fine", h.Reason)
		f.Symptom = fmt.Sprintf("the client saw %s, status 8", cmRejected)
	}
	if later := h.laterSuccess(); later != nil {
		f.Severity = Warning
		f.Headline = fmt.Sprintf("nothing listened yet on %s at %s; a later attempt was accepted", h.service(), h.server)
		f.citeFrame(later.Handshake.Copies(track.REP).First, "REP", "accepts another attempt, %s later", lasted(later.First.Since(h.rej.First)))
		return f.next("start the server before its clients, or let them retry")
	}
	return f.next("on %s, `rdma res show cm_id` lists the RDMA listeners (`ss` does not); check that the service runs, and its address and port", h.server)
}
