package explain

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/applog"
	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// aboutCM marks a line whose "status" is a reject reason or an errno, and no completion status.
const aboutCM = `rdma_cm_event_|\bcma? (error )?event|\b(rej|reject|rejected)\b`

// codes returns the completion statuses and the events that have a meaning.
func codes() (all []Meaning) {
	for c := range status.All() {
		if m, ok := applog.OfStatus(c); ok {
			all = append(all, m)
		}
	}
	return all
}

func codeNames() (names []string) {
	for _, m := range codes() {
		names = append(names, m.Status.Name())
	}
	return names
}

// typed is how people shorten the wording of a status.
var typed = map[status.Code]string{
	status.WCWRFlushErr:     `work request flushed|wr flushed`,
	status.WCMWBindErr:      `memory (window )?bind`,
	status.WCBadRespErr:     `bad response error`,
	status.WCRemInvReqErr:   `invalid request error`,
	status.WCRemAccessErr:   `remote access on `,
	status.WCRetryExcErr:    `transport retry count exceeded`,
	status.WCRNRRetryExcErr: `rnr retry count exceeded`,
	status.WCLocRDDViolErr:  `local rdd violation`,
}

// statuses finds completion statuses by name or wording, and failing that by
// number, unless the number belongs to the connection manager.
func statuses(text string) (found []Meaning) {
	for _, m := range codes() {
		name, isCompletion := strings.CutPrefix(strings.ToLower(m.Status.Name()), "ibv_wc_")
		pattern := `\bibv?_wc_` + name + `\b`
		if strings.HasSuffix(name, "_err") {
			pattern += `|\b` + name + `\b`
		}
		if words := strings.ToLower(m.Status.Text()); strings.Count(words, " ") > 1 { // not "fatal error"
			pattern += "|" + words
		}
		if words, ok := typed[m.Status]; ok {
			pattern += "|" + words
		}
		if isCompletion && mentions(text, pattern) {
			found = append(found, m)
		}
	}
	if len(found) > 0 || mentions(text, aboutCM) {
		return found
	}
	n, ok := number(text, `(?:\bstatus|\bwc|completion\b.*?\berror)`+separator)
	if m, known := applog.OfStatus(status.Completion(n)); ok && known {
		found = append(found, m)
	}
	return found
}

// events finds an event by its name, or by the kernel's wording and its number.
func events(text string) (found []Meaning) {
	for _, m := range codes() {
		name, isEvent := strings.CutPrefix(strings.ToLower(m.Status.Name()), "rdma_cm_event_")
		if isEvent && mentions(text, fmt.Sprintf(`\brdma_cm_event_%[1]s\b|^%[1]s$|\b(%[1]s|%[2]s) \(%[3]d\)|\bcma? (error )?event %[3]d\b`,
			name, m.Status.Text(), m.Status.Number())) {
			found = append(found, m)
		}
	}
	return found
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
	if m, known := applog.OfReject(n); ok && known {
		return []Meaning{m}
	}
	return nil
}

func vendorErrors(text string) []Meaning {
	n, ok := number(text, `\b(?:vendor[ _]?(?:err(?:or)?|syndrome?)?|vend(?:_err)?|syndrom)`+separator)
	if !ok || n <= 0 {
		return nil
	}
	return []Meaning{applog.OfVendor(n)}
}

// fragments are parts of lines that people type, with the term that each stands for.
var fragments = map[string]string{
	"ibv_modify_qp: connection timed out": `modify_qp.*(timed out|\b110\b)`,
	"command timeout":                     `nvme.*\bi/o\b.*\btimeout|nfs: server .* not responding`,
	"IBV_EVENT_QP_ACCESS_ERR":             `local access violation work queue error`,
	"IBV_EVENT_QP_REQ_ERR":                `invalid request local work queue error`,
	"IBV_EVENT_PORT_ERR":                  `^port error$`,
	"PyTorch watchdog timeout":            `^(nccl )?watchdog( timeout)?$`,
}

// terms finds the errors that logs give in words, by their terms, with or without the program's name.
func terms(text string) (found []Meaning) {
	for _, m := range applog.Terms() {
		term := strings.ToLower(m.Term)
		if pattern, ok := fragments[m.Term]; ok && mentions(text, pattern) || text == term || "opensm "+text == term {
			found = append(found, m)
		}
	}
	return found
}
