package ulp

import "fmt"

// Offsets of the little-endian 16-bit fields in NVMe-oF private data.
const (
	nvmeFormat      = 0
	nvmeQueueID     = 2
	nvmeReceiveSize = 4
	nvmeSendSize    = 6 // minus one
	nvmeController  = 8
	nvmeRequestLen  = 10

	nvmeReplySize    = 2
	nvmeRejectStatus = 2
	nvmeAnswerLen    = 4
)

// The statuses of a reject that name a field of the request.
const (
	nvmeBadFormat      = 2
	nvmeBadQueueID     = 3
	nvmeBadSendSize    = 4
	nvmeBadReceiveSize = 5
	nvmeBadController  = 9
)

var nvmeStatuses = []string{
	1:                  "invalid private data length",
	nvmeBadFormat:      "invalid record format",
	nvmeBadQueueID:     "invalid queue ID",
	nvmeBadSendSize:    "invalid host send queue size",
	nvmeBadReceiveSize: "invalid host receive queue size",
	6:                  "no resources",
	7:                  "invalid inbound READ depth (IRD)",
	8:                  "invalid outbound READ depth (ORD)",
	nvmeBadController:  "invalid controller ID",
}

// isNVMeRequest knows a request by its two queue sizes: hosts give both the
// same number of entries, and the format stores one of them less by one.
func isNVMeRequest(d data) bool {
	const smallestQueue = 8 // below this, two neighbouring numbers prove little
	entries := d.little(nvmeReceiveSize, 2)
	return d.little(nvmeFormat, 2) == 0 && len(Trim(d)) <= nvmeRequestLen &&
		entries >= smallestQueue && entries == d.little(nvmeSendSize, 2)+1
}

func isNVMeReject(d data) bool { return d.little(nvmeFormat, 2) == 0 && len(d) <= nvmeAnswerLen }

func describeNVMe(stage Stage, d data) []Field {
	switch {
	case stage == Reject && isNVMeReject(d):
		return []Field{{"status", word(nvmeStatuses, d.little(nvmeRejectStatus, 2), "status")}}
	case d.little(nvmeFormat, 2) != 0 || stage == Reject:
		return nil
	case stage == Reply:
		return []Field{number("controller receive queue size", d.little(nvmeReplySize, 2))}
	}
	queue := Field{"queue", "0 (admin)"}
	if id := d.little(nvmeQueueID, 2); id != 0 {
		queue.Value = fmt.Sprintf("%d (I/O)", id)
	}
	fields := []Field{
		queue,
		number("host receive queue size", d.little(nvmeReceiveSize, 2)),
		number("host send queue size", d.little(nvmeSendSize, 2)+1),
	}
	if id := d.little(nvmeController, 2); id != 0 {
		fields = append(fields, number("controller ID", id))
	}
	return fields
}

func nvmeRefusal(request, reject data) string {
	status := reject.little(nvmeRejectStatus, 2)
	text := "NVMe target: " + word(nvmeStatuses, status, "status")
	if asked, ok := nvmeAsked(request, status); ok && len(request) > 0 {
		return fmt.Sprintf("%s (asked for %d)", text, asked)
	}
	return text
}

// nvmeAsked returns the value in the request that a status objects to.
func nvmeAsked(request data, status uint64) (uint64, bool) {
	switch status {
	case nvmeBadFormat:
		return request.little(nvmeFormat, 2), true
	case nvmeBadQueueID:
		return request.little(nvmeQueueID, 2), true
	case nvmeBadSendSize:
		return request.little(nvmeSendSize, 2) + 1, true
	case nvmeBadReceiveSize:
		return request.little(nvmeReceiveSize, 2), true
	case nvmeBadController:
		return request.little(nvmeController, 2), true
	}
	return 0, false
}
