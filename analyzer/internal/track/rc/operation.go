package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// bytesOf returns the payload that a request moves, in either direction.
func bytesOf(s *record.Sample) uint64 {
	if s.Traits().UsesReadDepth() {
		return uint64(s.Length)
	}
	return uint64(s.Payload)
}

// passedOver reports whether a response that acknowledges the request is not the response that it needs.
func passedOver(s, response *record.Sample) bool {
	if s.IsRead() {
		return !isReadData(response.Operation())
	}
	return s.Traits().Verb == record.Atomic && (response.PSN != s.PSN || response.IsACK())
}

// isReadData reports whether op carries what a READ asked for.
func isReadData(op bth.Operation) bool {
	return op >= bth.ReadResponseFirst && op <= bth.ReadResponseOnly
}

// continuesRead reports whether more responses to the same READ must follow.
func continuesRead(op bth.Operation) bool {
	return op == bth.ReadResponseFirst || op == bth.ReadResponseMiddle
}

// followsReadData reports whether other responses to the same READ came before.
func followsReadData(op bth.Operation) bool {
	return op == bth.ReadResponseMiddle || op == bth.ReadResponseLast
}

// The range of path MTUs.
const (
	smallestMTU = 256
	largestMTU  = 4096
)

// isMTU reports whether a payload has the size of a path MTU, as First and Middle packets must.
func isMTU(payload uint32) bool {
	return payload >= smallestMTU && payload <= largestMTU && payload&(payload-1) == 0
}

// showsMTU reports whether a payload is the path MTU: more of its message follows, or none could be larger.
func showsMTU(payload uint32, ends bool) bool {
	return payload == largestMTU || !ends && isMTU(payload)
}

// readSpan returns how many PSNs a READ takes. The bound keeps a wild length
// within half the PSN space, as the protocol's 2 GiB limit does.
func readSpan(length uint32, mtu uint16) int {
	return int(min(max(1, (uint64(length)+uint64(mtu)-1)/uint64(mtu)), 1<<23-1))
}
