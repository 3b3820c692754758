package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

// invalidRequest is the fallback for NAK 0x61.
func invalidRequest(r *refusal) *Finding {
	f := r.finding(InvalidRequest, wcInvalidRequest, "%s refused %s from %v as invalid", r.target(), r.what(), r.sender())
	f.variant = r.what()
	const atomicAlignment = 8
	switch {
	case !r.Request.Seen():
		return f.next("read the completions and asynchronous events on %v", r.receiver())
	case r.verb == track.Atomic && r.Request.Address%atomicAlignment != 0:
		f.Headline += ": its address is not a multiple of 8"
		return f.next("align the target of the atomic to 8 bytes")
	case r.verb == track.Send:
		f.suspect("", "the message is longer than the receive buffer", "the receiver would see IBV_WC_LOC_LEN_ERR (1)")
		f.next("compare the message's size with the receive buffers posted on %v", r.receiver())
	case !r.Accepted[r.verb]:
		f.Headline += "; it has never accepted one"
		f.suspect("", "the receiver's QP lacks "+accessFlag(r.verb)+" in qp_access_flags", "no %v has worked on it", r.verb)
		if r.verb != track.Write {
			f.suspect(ReadDepthExceeded, "the receiver's max_dest_rd_atomic is 0", "that refuses the very first READ or atomic")
		}
		f.next("on %v, check qp_access_flags and max_dest_rd_atomic in the calls to ibv_modify_qp", r.receiver())
	default:
		f.next("read the asynchronous events and `dmesg` on %v", r.receiver())
	}
	if r.Request.Payload > smallestMTU && r.Request.Size > r.Delivered {
		f.suspect(PathMTUMismatch, "the receiver's path MTU is another", "no packet this large has been accepted")
	}
	return f
}

// smallestMTU is the payload that fits every path MTU.
const smallestMTU = 256
