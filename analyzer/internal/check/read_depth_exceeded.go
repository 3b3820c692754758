package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

// readDepthExceeded holds if the refused READ or atomic was one more than the responder takes at once.
func readDepthExceeded(r *refusal) *Finding {
	if !r.Request.Seen() || r.verb < track.Read {
		return nil
	}
	open := int(r.Request.OpenReads)
	limit, known := r.Handshake.ReadDepth(r.role)
	switch {
	case known && open > limit:
	case !known && r.Accepted[r.verb] && open > int(r.ReadDepth):
		limit = int(r.ReadDepth)
	default:
		return nil
	}
	f := r.finding(ReadDepthExceeded, wcInvalidRequest, "%v had %d READs or atomics open, and %v takes only %d at once",
		r.sender(), open, r.receiver(), limit)
	if known {
		f.citeFrame(r.Handshake.Copies(track.REP).First, "REP", "allows the %v %d", r.role, limit)
	} else {
		f.likely().note("no handshake gives the limit; %d is the most that was accepted", limit)
	}
	return f.next("keep max_rd_atomic on %v within max_dest_rd_atomic on %v; `ibv_devinfo -v | grep rd_atom` shows what the adapters allow",
		r.sender(), r.receiver())
}
