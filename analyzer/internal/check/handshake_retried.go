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
	dropped := h.subject.lostOnTheWay(copies.First)
	if dropped {
		lost = "the " + step.String()
	}
	f := h.finding(HandshakeRetried, Warning, "connecting to %s took %s longer: %s was lost, and a resend repaired it",
		h.server, lasted(copies.Last.Since(copies.First)), lost)
	f.variant, f.Cost = lost, copies.Last.Since(copies.First)
	f.citeFrame(copies.First, step.String(), "first attempt")
	if copies.Last != h.rep.First {
		f.citeFrame(copies.Last, step.String(), "attempt %d", copies.Count)
	} else if !dropped {
		f.likely().suspect(AcceptDelayed, "the server's application was slow to accept", "neither the repeated REQ nor an MRA is in the capture")
	}
	f.citeFrame(h.rep.Last, "REP", "accepts")
	f.citeFrame(h.Copies(track.RTU).Last, "RTU", "confirms")
	return adviseOnSetupLoss(f, step == track.REQ && !dropped, "REQ")
}

// adviseOnSetupLoss names the server's backlog only if it can have dropped the request.
func adviseOnSetupLoss(f *Finding, backlog bool, request string) *Finding {
	const findDrops = "if it recurs, look for drops on the path (`ethtool -S INTERFACE | grep -E 'discard|drop'`)"
	if !backlog {
		return f.next(findDrops)
	}
	f.note("a server whose listen backlog is full drops a %s in the same way", request)
	return f.next(findDrops + " and at the server's backlog")
}
