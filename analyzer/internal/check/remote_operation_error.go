package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

func remoteOperationError(r *refusal) *Finding {
	f := r.finding(RemoteOperationError, wcRemoteOperation, "%s could not carry out %s from %v", r.target(), r.what(), r.sender())
	if r.Request.Seen() && r.verb == track.Send {
		f.Headline += ": the receive that it had posted was at fault"
		if r.Request.Size > r.Delivered || !r.Request.Traits().Starts {
			f.suspect("", "the receive buffer is too small", "Soft-RoCE reports that in this way")
		}
		f.suspect("", "the receive has a bad L_Key, or its memory is not writable", "the receiver would see IBV_WC_LOC_PROT_ERR (4)")
	} else {
		f.suspect("", "the receiver's adapter could not reach the memory", "an IOMMU or GPUDirect fault does this")
	}
	return f.next("the cause is on %v: read its first failed completion, and `dmesg | grep -iE 'dmar|iommu'`", r.receiver())
}
