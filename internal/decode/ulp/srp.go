package ulp

import "fmt"

// The types of SRP's answers to a login, in their first byte.
const (
	srpAccept = 0xC0
	srpReject = 0xC2
)

// srpLogin holds the offsets of a login request, which RDMA-CM's smaller private
// data forced into a second layout.
type srpLogin struct{ kind, formats, maxIU, initiator, target int }

var (
	srpNative = srpLogin{kind: 0, maxIU: 16, formats: 24, initiator: 32, target: 48}
	srpOverIP = srpLogin{formats: 8, kind: 11, maxIU: 12, initiator: 16, target: 32}
)

const (
	srpReasonBase = 0x00010000
	srpIUTooLarge = 2
)

var srpReasons = []string{
	0:             "no reason given",
	1:             "no resources",
	srpIUTooLarge: "the requested information unit is too large",
	3:             "cannot associate the channel with that initiator and target port",
	4:             "unsupported descriptor format",
	5:             "multiple channels are not supported",
	6:             "channel limit reached",
}

func isSRPRequest(d data, at srpLogin) bool {
	const (
		direct, indirect = 0x2, 0x4
		smallestIU       = 64 // the least that SRP allows
		largestIU        = 1 << 20
	)
	formats, maxIU := d.big(at.formats, 2), d.big(at.maxIU, 4)
	return d.u8(at.kind) == 0 && formats != 0 && formats&^(direct|indirect) == 0 &&
		maxIU >= smallestIU && maxIU <= largestIU &&
		d.block(at.initiator) != [16]byte{} && d.block(at.target) != [16]byte{}
}

func srpLayout(request data) (srpLogin, bool) {
	if isSRPRequest(request, srpNative) {
		return srpNative, true
	}
	return srpOverIP, isSRPRequest(request, srpOverIP)
}

func describeSRP(stage Stage, d data) []Field {
	switch {
	case stage == Reply && d.u8(0) == srpAccept:
		return []Field{
			number("request limit", d.big(4, 4)),
			size("largest unit to the target", d.big(16, 4)),
			size("largest unit from the target", d.big(20, 4)),
		}
	case stage == Reject && d.u8(0) == srpReject:
		return []Field{{"reason", srpReason(d)}}
	}
	at, ok := srpLayout(d)
	if !ok || stage != Request {
		return nil
	}
	return []Field{
		size("largest unit to the target", d.big(at.maxIU, 4)),
		{"initiator port", fmt.Sprintf("%#x", d.block(at.initiator))},
		{"target port", fmt.Sprintf("%#x", d.block(at.target))},
	}
}

func srpReason(reject data) string {
	code := reject.big(4, 4)
	if code < srpReasonBase || code-srpReasonBase >= uint64(len(srpReasons)) {
		return fmt.Sprintf("reason %#x", code)
	}
	return srpReasons[code-srpReasonBase]
}

func srpRefusal(request, reject data) string {
	text := "SRP target: " + srpReason(reject)
	if at, ok := srpLayout(request); ok && reject.big(4, 4) == srpReasonBase+srpIUTooLarge {
		return fmt.Sprintf("%s (asked for %d bytes)", text, request.big(at.maxIU, 4))
	}
	return text
}
