package applog

import (
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// Meaning explains one error or code.
type Meaning struct {
	Term string `json:"term"`
	Text string `json:"text"`
	// Checks can lie behind it. There are none if the fault never reaches the wire.
	Checks []string `json:"checks"`
	// Status is the code that it stands for, if there is one.
	Status status.Code `json:"-"`

	role Role
}

// Meanings explains the error and the codes beside it, the chief one first.
func (e *Error) Meanings() (all []Meaning) {
	if e.meaning != nil {
		all = append(all, *e.meaning)
	}
	if m, ok := OfStatus(e.Status); ok && (e.meaning == nil || e.meaning.Term != m.Term) {
		all = append(all, m)
	}
	if m, ok := OfReject(e.Reason); ok && e.Status == status.CMRejected {
		all = append(all, m)
	}
	if e.Vendor > 0 {
		all = append(all, OfVendor(e.Vendor))
	}
	return all
}

// OfStatus explains a completion status, or an event that can mean trouble.
func OfStatus(c status.Code) (Meaning, bool) {
	m, ok := ofStatus[c]
	m.Status, m.Term = c, fmt.Sprintf("%v (completion status %d)", c, c.Number())
	if c.IsEvent() {
		m.Term = fmt.Sprintf("%v (event %d)", c, c.Number())
	}
	return m, ok
}

// OfReject explains the reason in a REJ.
func OfReject(reason int) (Meaning, bool) {
	const last = 35
	m, known := ofReject[cm.RejectReason(reason)]
	if !known {
		m.Text = "The peer's connection manager refused the request for this reason."
	}
	if m.Checks == nil {
		m.Checks = []string{"connect-rejected"}
	}
	m.Status, m.Term = status.CMRejected, fmt.Sprintf("REJ reason %d, %v", reason, cm.RejectReason(reason))
	return m, reason >= 1 && reason <= last
}

// OfVendor explains the code that an adapter gives beside a completion status.
func OfVendor(code int) Meaning {
	m, known := ofVendor[code]
	if !known {
		m.Text = "A code of the adapter's maker that is not known here. Go by the completion status beside it."
	}
	m.Term = fmt.Sprintf("vendor error %d (0x%x)", code, code)
	return m
}

const (
	local  = " The fault is local, so a capture cannot show it."
	onlyRD = "An error of the reliable datagram transport, which current adapters do not offer."
)

var (
	silence = []string{
		"no-response", "peer-qp-silent", "path-blocked", "wrong-gid", "mtu-black-hole", "packet-loss", "ecmp-path-dead",
		"wrong-next-hop", "hop-limit-too-low", "grh-mismatch", "pkey-mismatch", "icrc-error", "psn-mismatch",
		"ack-timeout-too-short", "pfc-pause",
	}
	// waiting is what can keep an upper protocol waiting.
	waiting     = slices.Concat([]string{"command-unanswered", "receiver-not-ready", "credit-stall"}, silence)
	unreachable = []string{"connect-unanswered", "accept-delayed", "handshake-incomplete", "path-blocked", "wrong-gid", "pkey-mismatch", "icrc-error", "no-listener"}
	unanswered  = []string{"mad-unanswered", "mad-loss", "mkey-mismatch", "sm-handover"}
	refused     = []string{"no-listener", "connect-rejected"}
	unresolved  = []string{"neighbor-unresolved", "wrong-gid"}
)

func means(text string, checks ...string) Meaning { return Meaning{Text: text, Checks: checks} }

func echoes(text string, checks ...string) Meaning {
	return Meaning{Text: text, Checks: checks, role: Echo}
}

var ofStatus = map[status.Code]Meaning{
	status.WCSuccess: means("The work request completed. A SEND can do so undelivered if the two sides' PSNs disagree.", "psn-mismatch"),
	status.WCLocLenErr: means("On a receive, the message was longer than the buffer or its packets did not fit the path MTU. On a send, the message is longer than the port allows.",
		"invalid-request", "path-mtu-mismatch", "receiver-not-ready"),
	status.WCLocQPOpErr:  means("The work request does not suit the QP, for instance through too many segments or an opcode that it lacks. On a receive the peer gets NAK 0x63.", "remote-operation-error"),
	status.WCLocEECOpErr: means(onlyRD),
	status.WCLocProtErr: means("The work request names memory that its L_Key does not cover, or that the adapter cannot reach. On a send nothing reaches the wire; on a receive the peer gets NAK 0x63.",
		"remote-operation-error", "connection-unused"),
	status.WCWRFlushErr: echoes("The QP had already failed or been disconnected, and gave back its remaining work. This is an effect: look for the first error with another status, here or on the peer.",
		"connection-aborted", "iwarp-terminate", "iwarp-framing-error"),
	status.WCMWBindErr:    means("A memory window could not be bound, or a region registered or invalidated." + local),
	status.WCBadRespErr:   means("The response was not of the kind that the request called for.", "path-mtu-mismatch", "psn-mismatch"),
	status.WCLocAccessErr: means("A WRITE with immediate from the peer named memory that it may not write.", "remote-access-error"),
	status.WCRemInvReqErr: means("The peer answered with NAK 0x61: the request broke a limit or a rule of its QP.",
		"invalid-request", "path-mtu-mismatch", "read-depth-exceeded"),
	status.WCRemAccessErr: means("The peer refused the R_Key, the address range or the kind of access.", "remote-access-error"),
	status.WCRemOpErr:     means("The peer answered with NAK 0x63: it could not carry out the request, usually through a faulty receive buffer.", "remote-operation-error"),
	status.WCRetryExcErr: means("A request was resent until the retry count ran out, and was never acknowledged. The status says nothing about why; a capture often does, and one from each end nearly always.",
		silence...),
	status.WCRNRRetryExcErr: means("The peer had no receive posted, and still had none when the RNR retries ran out.", "receiver-not-ready", "risky-parameters"),
	status.WCLocRDDViolErr:  means(onlyRD),
	status.WCRemInvRDReqErr: means(onlyRD),
	status.WCRemAbortErr:    means("The operation was aborted before it completed.", "connection-aborted"),
	status.WCInvEECNErr:     means(onlyRD),
	status.WCInvEECStateErr: means(onlyRD),
	status.WCFatalErr:       means("The adapter or its driver failed; read the kernel's log." + local),
	status.WCRespTimeoutErr: means("A management request got no response in time.", "mad-unanswered"),
	status.WCGeneralErr:     means("The driver had no better status for the error; read the kernel's log."),

	status.CMAddrError: means("The peer's address did not resolve: ARP went unanswered, or no RDMA device has a route to it. No connection request was sent.", unresolved...),
	status.CMRouteError: means("No path to the peer was found. On InfiniBand the subnet administrator refused the query or did not answer. No connection request was sent.",
		"mad-unanswered", "mad-error"),
	status.CMConnectError: means("The peer accepted, and this side then failed to set up its QP.", "connect-rejected"),
	status.CMUnreachable:  means("A connection message was resent until its retries ran out (status -110), or a SIDR request was refused.", unreachable...),
	status.CMRejected: means("The peer refused the connection. On InfiniBand and RoCE the event's status is the reject reason; on iWARP it is an errno, such as -111 or -104.",
		refused...),
	status.CMDisconnected: {
		Text:   "The connection ended, which may be entirely normal. Status -110 means that the peer never confirmed it.",
		Checks: []string{"connection-aborted", "disconnect-unanswered", "iwarp-terminate"}, role: Notice,
	},
	status.CMDeviceRemoval: means("The RDMA device is going away." + local),
}

var ofReject = map[cm.RejectReason]Meaning{
	cm.RejectTimeout:          means("The sender of the REJ gave up waiting for its peer.", "connect-unanswered", "accept-delayed", "handshake-incomplete", "path-blocked"),
	cm.RejectInvalidServiceID: means("Nothing on the server listens on that port or service ID.", "no-listener"),
	cm.RejectStaleConnection:  means("The peer still holds an older connection with the same GUID and QP number, often after a reboot."),
	cm.RejectInvalidGID:       means("The server cannot use the path: the GID is not its own, the P_Key is not in its table, or it has no route back."),
	cm.RejectConsumer:         means("The application refused, and its reason is in the REJ's private data. If that is empty, the server's kernel may have refused instead."),
}

var ofVendor = map[int]Meaning{
	0x51: means("On mlx5, a local memory fault that comes with status 4. Decimal 81 is not 0x81, the timeout." + local),
	0x81: means("On mlx5, the ACK timeout that comes with status 12, and says no more than it. 0x81 is not decimal 81, a memory fault.", "no-response"),
	0x88: means("On mlx5, the peer's refusal that comes with status 10.", "remote-access-error"),
	0x8a: means("On mlx5, the peer's refusal that comes with status 9.", "invalid-request", "path-mtu-mismatch"),
	0xf9: echoes("On mlx5, a flush that comes with status 5. Look for an earlier error."),
}
