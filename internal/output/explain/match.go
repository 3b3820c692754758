package explain

import (
	"regexp"
	"strconv"
	"strings"
)

// Patterns are compiled when a query needs them, so that no other command pays
// for them at start-up. All text is in lower case by then.

// separator is what logs put between a word and its number.
const separator = `[\s:=(]*`

func mentions(text, pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// number returns the first decimal or hexadecimal number that follows the
// prefix, if it is a whole word and no part of a time, address or version.
func number(text, prefix string) (int, bool) {
	match := regexp.MustCompile(`(?:` + prefix + `)(0x[0-9a-f]+|-?[0-9]+)(?:$|[.:](?:\s|$)|[^\w.:-])`).FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	digits, isHex := strings.CutPrefix(match[len(match)-1], "0x")
	base := 10
	if isHex {
		base = 16
	}
	n, err := strconv.ParseInt(digits, base, 32)
	return int(n), err == nil
}

// messages are errors that logs give in words alone.
var messages = []struct {
	pattern string
	Meaning
}{
	{`modify_qp.*(timed out|\b110\b)`, Meaning{
		"ibv_modify_qp: connection timed out",
		"On RoCE, moving a QP to RTR looks up the peer's MAC address, and that got no answer.",
		[]string{"neighbor-unresolved", "wrong-gid"},
	}},
	{`nvme.*\bi/o\b.*\btimeout|nfs: server .* not responding`, Meaning{
		"command timeout",
		"A storage command got no reply in time. A capture shows whether the network delivered it.",
		[]string{"command-unanswered", "no-response", "receiver-not-ready"},
	}},
	{`\bibv?_event_qp_access_err\b|local access violation work queue error`, Meaning{
		"IBV_EVENT_QP_ACCESS_ERR",
		"This side refused a request from its peer, usually for its key or range, and the QP failed.",
		[]string{"remote-access-error", "path-mtu-mismatch"},
	}},
	{`\bibv?_event_qp_req_err\b|invalid request local work queue error`, Meaning{
		"IBV_EVENT_QP_REQ_ERR",
		"This side refused a request from its peer as invalid, and the QP failed.",
		[]string{"invalid-request", "path-mtu-mismatch", "read-depth-exceeded"},
	}},
	{`\bibv?_event_port_err\b`, Meaning{
		"IBV_EVENT_PORT_ERR",
		"The link went down. Every QP on the port falls silent at once.",
		[]string{"no-response", "path-blocked"},
	}},
}

func phrases(text string) []Meaning {
	var found []Meaning
	for _, m := range messages {
		if mentions(text, m.pattern) {
			found = append(found, m.Meaning)
		}
	}
	return found
}
