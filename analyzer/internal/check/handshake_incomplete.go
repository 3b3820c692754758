package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// handshakeIncomplete holds if the server kept repeating its REP, which it does until an RTU or data arrives.
func handshakeIncomplete(h *handshake) *Finding {
	rtu := h.Copies(track.RTU)
	if h.rep.Count < 2 || h.carriedData() || h.Datagram {
		return nil
	}
	// An RTU after the last REP may have got through. If two before it did not, and the server had no time to show otherwise, it did not either.
	ended := h.At.Now
	if closed := h.Closed(); closed.Seen() {
		ended = closed.Time
	}
	if rtu.Last.Time > h.rep.Last.Time && (h.rep.Count == 2 || ended-h.rep.Last.Time > int64(2*Interval(h.rep)) && !h.exhaustedByCount(h.rep)) {
		return nil
	}
	f := h.finding(HandshakeIncomplete, Error, "%s accepted, but never heard the client confirm", h.server)
	f.citeFrame(h.rep.First, "REP", "accepts")
	f.citeFrame(h.rep.Last, "REP", "copy %d, %s after the first", h.rep.Count, lasted(h.rep.Last.Since(h.rep.First)))
	over := h.exhausted(h.rep) || h.Closed().Seen() || h.rej.Count > 0
	f.Symptom, f.Stalled = symptom("server", cmUnreachable, h.exhaustedByCount(h.rep)), !over
	if h.rej.Count > 0 {
		f.Symptom = fmt.Sprintf("the %v saw %s, status %d", h.Rejecter.Peer(), cmRejected, uint16(h.Reason))
	}
	switch {
	case rtu.Count > 0:
		f.variant = "RTU"
		f.Headline += ": its RTUs do not arrive"
		f.citeFrame(rtu.Last, "RTU", "sent %s; the client believes that it is connected", times(rtu.Count))
		f.next("capture at %s to see whether the RTUs arrive; a first SEND from the client would also confirm the connection", h.server)
	case h.req.Last.Time > h.rep.First.Time:
		f.variant = "REP"
		f.Headline += ": its replies do not reach " + h.client
		f.citeFrame(h.req.Last, "REQ", "the client is still asking, so it has seen no REP")
		f.next("check the way back: on %s, `ip route get %s` and any firewall on UDP port 4791", h.server, h.client)
	default:
		f.suspect("", "the client's application has not finished connecting", "it stopped repeating its REQ, so it has the REP")
		f.suspect(PathBlocked, "the RTUs are lost before this point", "none is in the capture")
		f.next("capture at %s to see whether it sends an RTU", h.client)
	}
	return f.citeFrame(h.rej.First, "REJ", "the %v gives up", h.Rejecter)
}
