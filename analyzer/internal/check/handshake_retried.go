package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

func handshakeRetried(h *handshake) *Finding {
	step, copies, lost := track.REP, h.rep, "the REP or its RTU"
	switch {
	case h.rep.Count > 1:
	case h.req.Count > 1 && (h.rep.Count > 0 || h.Saw(track.RTU)) && (h.rep.Count == 0 || h.req.Last.Time <= h.rep.First.Time || h.Saw(track.RTU)):
		step, copies, lost = track.REQ, h.req, "the request or its reply"
	case h.resendMissed():
		step, copies, lost = track.REQ, h.req, "the request or its reply"
		copies.Last = h.rep.First
	default:
		return nil
	}
	f := h.finding(HandshakeRetried, Warning, "connecting to %s took %s longer: %s was lost, and a resend repaired it",
		h.server, lasted(copies.Last.Since(copies.First)), lost)
	f.Cost = copies.Last.Since(copies.First)
	f.citeFrame(copies.First, step.String(), "first attempt")
	if copies.Last == h.rep.First {
		f.likely().suspect(AcceptDelayed, "the server's application was slow to accept", "neither the repeated REQ nor an MRA is in the capture")
	} else {
		f.citeFrame(copies.Last, step.String(), "attempt %d", copies.Count)
	}
	f.citeFrame(h.rep.Last, "REP", "accepts")
	f.citeFrame(h.Copies(track.RTU).Last, "RTU", "confirms")
	if step == track.REQ {
		f.note("a server whose listen backlog is full drops a REQ in the same way")
	}
	return f.next(findSetupLoss)
}

// findSetupLoss is the next step on any transport.
const findSetupLoss = "if it recurs, look for drops on the path (`ethtool -S INTERFACE | grep -E 'discard|drop'`) and at the server's backlog"
