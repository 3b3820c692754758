package explain

import (
	"fmt"
	"regexp"
	"strings"
)

// status is a value of ibv_wc_status.
type status struct {
	name    string // without IBV_WC_
	pattern string // how libraries and the kernel word it, in lower case
	text    string
	checks  []string
}

const (
	local  = " The fault is local, so a capture cannot show it."
	onlyRD = "An error of the reliable datagram transport, which current adapters do not offer."
)

var silence = []string{
	"no-response", "peer-qp-silent", "path-blocked", "wrong-gid", "mtu-black-hole", "packet-loss", "ecmp-path-dead",
	"wrong-next-hop", "hop-limit-too-low", "grh-mismatch", "pkey-mismatch", "icrc-error", "psn-mismatch",
	"ack-timeout-too-short", "pfc-pause",
}

// completionStatuses is indexed by the status's number.
var completionStatuses = []status{
	{"SUCCESS", "", "The work request completed. A SEND can do so undelivered if the two sides' PSNs disagree.", []string{"psn-mismatch"}},
	{"LOC_LEN_ERR", "local length error",
		"On a receive, the message was longer than the buffer or its packets did not fit the path MTU. On a send, the message is longer than the port allows.",
		[]string{"invalid-request", "path-mtu-mismatch", "receiver-not-ready"}},
	{"LOC_QP_OP_ERR", "local qp operation error", "The work request does not suit the QP, for instance through too many segments or an opcode that it lacks." + local, nil},
	{"LOC_EEC_OP_ERR", "local ee context operation error", onlyRD, nil},
	{"LOC_PROT_ERR", "local protection error",
		"The work request names memory that its L_Key does not cover, or that the adapter cannot reach. On a send nothing reaches the wire; on a receive the peer gets NAK 0x63.",
		[]string{"remote-operation-error", "connection-unused"}},
	{"WR_FLUSH_ERR", `work request flushed|wr flushed`,
		"The QP had already failed or been disconnected, and gave back its remaining work. This is an effect: look for the first error with another status, here or on the peer.",
		[]string{"connection-aborted", "iwarp-terminate", "iwarp-framing-error"}},
	{"MW_BIND_ERR", `memory (window )?bind|memory management operation error`, "A memory window could not be bound, or a region registered or invalidated." + local, nil},
	{"BAD_RESP_ERR", "bad response error", "The response was not of the kind that the request called for.", []string{"path-mtu-mismatch", "psn-mismatch"}},
	{"LOC_ACCESS_ERR", "local access error", "A WRITE with immediate from the peer named memory that it may not write.", []string{"remote-access-error"}},
	{"REM_INV_REQ_ERR", `(remote )?invalid request error`, "The peer answered with NAK 0x61: the request broke a limit or a rule of its QP.",
		[]string{"invalid-request", "path-mtu-mismatch", "read-depth-exceeded"}},
	{"REM_ACCESS_ERR", `remote access( error| on )`, "The peer refused the R_Key, the address range or the kind of access.", []string{"remote-access-error"}},
	{"REM_OP_ERR", "remote operation error", "The peer answered with NAK 0x63: it could not carry out the request, usually through a faulty receive buffer.",
		[]string{"remote-operation-error"}},
	{"RETRY_EXC_ERR", `transport retry count(er)? exceeded`,
		"A request was resent until the retry count ran out, and was never acknowledged. The status says nothing about why; a capture often does, and one from each end nearly always.",
		silence},
	{"RNR_RETRY_EXC_ERR", `rnr retry count(er)? exceeded`, "The peer had no receive posted, and still had none when the RNR retries ran out.",
		[]string{"receiver-not-ready", "risky-parameters"}},
	{"LOC_RDD_VIOL_ERR", "local rdd violation", onlyRD, nil},
	{"REM_INV_RD_REQ_ERR", "remote invalid rd request", onlyRD, nil},
	{"REM_ABORT_ERR", "", "The operation was aborted before it completed.", []string{"connection-aborted"}},
	{"INV_EECN_ERR", "invalid ee context number", onlyRD, nil},
	{"INV_EEC_STATE_ERR", "invalid ee context state", onlyRD, nil},
	{"FATAL_ERR", "", "The adapter or its driver failed; read the kernel's log." + local, nil},
	{"RESP_TIMEOUT_ERR", "response timeout error", "A management request got no response in time.", []string{"mad-unanswered"}},
	{"GENERAL_ERR", "", "The driver had no better status for the error; read the kernel's log.", nil},
}

func statusNames() []string {
	var names []string
	for _, s := range completionStatuses {
		names = append(names, "IBV_WC_"+s.name)
	}
	return names
}

func statusMeaning(n int) Meaning {
	s := completionStatuses[n]
	return Meaning{fmt.Sprintf("IBV_WC_%s (completion status %d)", s.name, n), s.text, s.checks}
}

// statuses finds completion statuses by name or wording, and failing that by
// number, unless the number belongs to the connection manager.
func statuses(text string) []Meaning {
	var found []Meaning
	for n, s := range completionStatuses {
		pattern := `\bibv?_wc_` + strings.ToLower(s.name) + `\b`
		if strings.HasSuffix(s.name, "_ERR") {
			pattern += `|\b` + strings.ToLower(s.name) + `\b`
		}
		if s.pattern != "" {
			pattern += "|" + s.pattern
		}
		if regexp.MustCompile(pattern).MatchString(text) {
			found = append(found, statusMeaning(n))
		}
	}
	if len(found) > 0 || mentions(text, aboutCM) {
		return found
	}
	n, ok := number(text, `(?:\bstatus|\bwc|completion\b.*?\berror)`+separator)
	if ok && n >= 0 && n < len(completionStatuses) {
		found = append(found, statusMeaning(n))
	}
	return found
}

var vendorCodes = map[int]Meaning{
	0x51: {Text: "On mlx5, a local memory fault that comes with status 4. Decimal 81 is not 0x81, the timeout." + local},
	0x81: {Text: "On mlx5, the ACK timeout that comes with status 12, and says no more than it. 0x81 is not decimal 81, a memory fault.", Checks: []string{"no-response"}},
	0x88: {Text: "On mlx5, the peer's refusal that comes with status 10.", Checks: []string{"remote-access-error"}},
	0xf9: {Text: "On mlx5, a flush that comes with status 5. Look for an earlier error."},
}

func vendorErrors(text string) []Meaning {
	n, ok := number(text, `\b(?:vendor[ _]?(?:err(?:or)?|syndrome?)?|vend(?:_err)?|syndrom)`+separator)
	if !ok || n <= 0 {
		return nil
	}
	m, known := vendorCodes[n]
	if !known {
		m.Text = "A code of the adapter's maker that is not known here. Go by the completion status beside it."
	}
	m.Term = fmt.Sprintf("vendor error %d (0x%x)", n, n)
	return []Meaning{m}
}
