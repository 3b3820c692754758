package check

import (
	"bytes"
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

func connectRejected(h *handshake) *Finding {
	if h.rej.Count == 0 || h.gaveUp() || h.Reason == cm.RejectTimeout && h.rep.Count > 1 {
		return nil
	}
	said := ulp.Refusal(h.Connection.Service, h.Private(ulp.Request), h.Private(ulp.Reject))
	reason := fmt.Sprintf("reason %d, %v", uint16(h.Reason), h.Reason)
	if h.Datagram {
		reason = fmt.Sprintf("status %d, %v", uint8(h.Status), h.Status)
	}
	why := reason
	if said != "" {
		why = said
	}
	f := h.finding(ConnectRejected, Error, "%s refused the connection to %s: %s", h.server, h.service(), why)
	f.variant = reason + said
	f.citeFrame(h.req.First, h.request(), "asks for %s", h.service())
	if h.Datagram {
		f.Symptom = fmt.Sprintf("the client saw RDMA_CM_EVENT_UNREACHABLE (7), status %d", uint8(h.Status))
		return f.citeFrame(h.rej.First, "SIDR_REP", "%s", reason).next("read the server application's log on %s", h.server)
	}
	if h.Rejecter == track.Client {
		f.Headline = fmt.Sprintf("%s withdrew after %s had accepted: %s", h.client, h.server, why)
	}
	f.citeFrame(h.rep.First, "REP", "accepts")
	f.citeFrame(h.rej.First, "REJ", "%s", reason)
	f.Symptom = fmt.Sprintf("the %v saw %s, status %d", h.Rejecter.Peer(), cmRejected, uint16(h.Reason))
	if later := h.laterSuccess(); later != nil {
		return h.repaired(f, later)
	}
	h.adviseOnRefusal(f, said != "")
	return f
}

// repaired tones down a refusal that a later attempt got past. With other values, that is how protocols negotiate.
func (h *handshake) repaired(f *Finding, later *track.Connection) *Finding {
	f.citeFrame(later.Handshake.Copies(track.REP).First, "REP", "accepts another attempt, %s later", lasted(later.First.Since(h.rej.First)))
	offer := later.Handshake.Offer
	offer.PSN = h.Offer.PSN
	redirected := h.Reason == cm.RejectPortRedirect || h.Reason == cm.RejectPortAndCMRedirect
	// A host with many queues sends other private data for each, and repairs nothing by that.
	newData := h.Connection.Service != ulp.NVMe && !bytes.Equal(h.Private(ulp.Request), later.Handshake.Private(ulp.Request))
	if redirected || newData || offer != h.Offer || h.sameNVMeQueueOtherValues(later) {
		f.Severity, f.Symptom = Note, ""
		f.Headline += "; a retry with other values was accepted"
		return f
	}
	if h.Connection.Service == ulp.NVMe && !bytes.Equal(h.Private(ulp.Request), later.Handshake.Private(ulp.Request)) {
		h.adviseOnRefusal(f, true)
		return f
	}
	f.Severity = Warning
	f.Headline += "; the same request was accepted later"
	return f.next("read the log of %s for why it refused at first", h.server)
}

func (h *handshake) sameNVMeQueueOtherValues(later *track.Connection) bool {
	const queueIDEnd = 4
	a, b := append(h.Private(ulp.Request), 0, 0, 0, 0), append(later.Handshake.Private(ulp.Request), 0, 0, 0, 0)
	return bytes.Equal(a[:queueIDEnd], b[:queueIDEnd]) && !bytes.Equal(a, b)
}

func (h *handshake) adviseOnRefusal(f *Finding, explained bool) {
	host := h.Sides[h.Rejecter].Addr
	switch {
	case h.Rejecter == track.Client:
		f.next("read the log and `dmesg` on %v: it could not use the reply, or could not bring up its QP", host)
	case h.Reason == cm.RejectConsumer && explained:
		f.next("the application on %v gave that reason; its log says more", host)
	case h.Reason == cm.RejectConsumer:
		f.note("the REJ has no private data, so it may come from the kernel and not from the application")
		f.suspect("", "the application refused, or closed the request", "rdma_reject without data, and rdma_destroy_id, both send this")
		f.suspect("", "the listener is bound to another address or namespace, or the route back leaves by another interface",
			"the kernel then sends the same REJ")
		f.next("on %v, read the application's log, then `rdma res show cm_id` and `ip route get %s`", host, h.client)
	case h.Reason == cm.RejectStaleConnection:
		f.note("%v still holds a connection for this adapter GUID and QP number, as after a reboot of %s", host, h.client)
		f.next("retry with a new QP; if it persists, compare `ibv_devices` across hosts for cloned GUIDs")
	case h.Reason == cm.RejectInvalidGID:
		f.next("on %v, check that the GID is local (`ibv_devinfo -v`), that P_Key %v is in /sys/class/infiniband/*/ports/*/pkeys, and that a route leads back",
			host, h.Offer.PKey)
	default:
		f.next("read the log and `dmesg` on %v; `ibdump-analyze show` lists the parameters that the REQ asked for", host)
	}
}
