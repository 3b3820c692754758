package explain

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// aboutCM marks a line whose "status" is a reject reason or an errno, and no completion status.
const aboutCM = `rdma_cm_event_|\bcma? (error )?event|\b(rej|reject|rejected)\b`

var cmEvents = []struct {
	name    string // without RDMA_CM_EVENT_
	number  int
	wording string // the kernel's, which it follows with the number
	text    string
	checks  []string
}{
	{"ADDR_ERROR", 1, "address error", "The peer's address did not resolve: ARP went unanswered, or no RDMA device has a route to it. No connection request was sent.",
		[]string{"neighbor-unresolved", "wrong-gid"}},
	{"ROUTE_ERROR", 3, "route error", "No path to the peer was found. On InfiniBand the subnet administrator refused the query or did not answer. No connection request was sent.",
		[]string{"mad-unanswered", "mad-error"}},
	{"CONNECT_ERROR", 6, "connect error", "The peer accepted, and this side then failed to set up its QP.", []string{"connect-rejected"}},
	{"UNREACHABLE", 7, "unreachable", "A connection message was resent until its retries ran out (status -110), or a SIDR request was refused.",
		[]string{"connect-unanswered", "accept-delayed", "handshake-incomplete", "path-blocked", "wrong-gid", "pkey-mismatch", "icrc-error", "no-listener"}},
	{"REJECTED", 8, "rejected", "The peer refused the connection. On InfiniBand and RoCE the event's status is the reject reason; on iWARP it is an errno, such as -111 or -104.",
		[]string{"no-listener", "connect-rejected"}},
	{"DISCONNECTED", 10, "disconnected", "The connection ended, which may be entirely normal. Status -110 means that the peer never confirmed it.",
		[]string{"connection-aborted", "disconnect-unanswered", "iwarp-terminate"}},
	{"DEVICE_REMOVAL", 11, "device removal", "The RDMA device is going away." + local, nil},
}

func eventNames() []string {
	var names []string
	for _, e := range cmEvents {
		names = append(names, "RDMA_CM_EVENT_"+e.name)
	}
	return names
}

func events(text string) []Meaning {
	var found []Meaning
	for _, e := range cmEvents {
		pattern := fmt.Sprintf(`\brdma_cm_event_%[1]s\b|^%[1]s$|\b(%[1]s|%[2]s) \(%[3]d\)|\bcma? (error )?event %[3]d\b`,
			strings.ToLower(e.name), e.wording, e.number)
		if mentions(text, pattern) {
			found = append(found, Meaning{fmt.Sprintf("RDMA_CM_EVENT_%s (event %d)", e.name, e.number), e.text, e.checks})
		}
	}
	return found
}

const lastReject = 35

var rejectMeanings = map[cm.RejectReason]Meaning{
	cm.RejectTimeout:          {Text: "The sender of the REJ gave up waiting for its peer.", Checks: []string{"connect-unanswered", "accept-delayed"}},
	cm.RejectInvalidServiceID: {Text: "Nothing on the server listens on that port or service ID.", Checks: []string{"no-listener"}},
	cm.RejectStaleConnection:  {Text: "The peer still holds an older connection with the same GUID and QP number, often after a reboot."},
	cm.RejectInvalidGID:       {Text: "The server cannot use the path: the GID is not its own, the P_Key is not in its table, or it has no route back."},
	cm.RejectConsumer:         {Text: "The application refused, and its reason is in the REJ's private data. If that is empty, the server's kernel may have refused instead."},
}

// rejects finds a reject reason. In "REJECTED (8), status 28" the first number
// is the event's, and in "status 28, nvme status 8" the second is NVMe's.
func rejects(text string) []Meaning {
	text, _, _ = strings.Cut(text, "nvme status")
	n, ok := number(text, `\b(?:rej|reject)\b`+separator)
	if !ok && mentions(text, `(\b|_)(rej|reject|rejected)\b`) {
		n, ok = number(text, `\b(?:status|reason|error)`+separator)
	}
	if !ok {
		// Of all reasons, these two are far commoner than the completion status of the same number.
		n, ok = number(text, `^status`+separator)
		ok = ok && (n == int(cm.RejectInvalidServiceID) || n == int(cm.RejectConsumer))
	}
	if !ok || n < 1 || n > lastReject {
		return nil
	}
	m, known := rejectMeanings[cm.RejectReason(n)]
	if !known {
		m.Text = "The peer's connection manager refused the request for this reason."
	}
	if m.Checks == nil {
		m.Checks = []string{"connect-rejected"}
	}
	m.Term = fmt.Sprintf("REJ reason %d, %v", n, cm.RejectReason(n))
	return []Meaning{m}
}
