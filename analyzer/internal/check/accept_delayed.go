package check

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// slowAccept is far beyond what creating a QP takes, and a quarter of the RDMA-CM's resend interval.
const slowAccept = time.Second

// slowToAccept reports whether a REP came long after the last REQ, so that it answered none promptly.
func slowToAccept(h *track.Handshake) bool {
	return h.Saw(track.REQ) && h.Saw(track.REP) && h.Copies(track.REP).First.Since(h.Copies(track.REQ).Last) >= slowAccept
}

// resendMissed reports whether the REP came so late that the client must have repeated its REQ, unseen.
// A slow application would have drawn an MRA then, and the capture would have had to miss that too.
func (h *handshake) resendMissed() bool {
	return h.Offer.Known && h.req.Count > 0 && h.rep.Count > 0 && h.rep.First.Since(h.req.Last) > h.Offer.CMTimeout.Duration()+h.Offer.ACKTimeout.Duration()
}

func acceptDelayed(h *handshake) *Finding {
	mra := h.Copies(track.MRA)
	deferred := mra.Count > 0 && h.Delayer == track.Server
	if !deferred && (!slowToAccept(h.Handshake) || h.rep.Count > 1 || h.resendMissed()) {
		return nil
	}
	began := h.First
	if h.rep.Count > 0 {
		wait := h.rep.First.Since(began)
		if wait < slowAccept || h.rep.Count > 2 && !h.carriedData() {
			return nil
		}
		f := h.finding(AcceptDelayed, Warning, "the application on %s took %s to accept on %s", h.server, lasted(wait), h.service())
		f.Cost = wait
		if !deferred {
			f.Cost = h.rep.First.Since(h.req.Last)
			f.likely()
		}
		return h.citeDelay(f, mra).citeFrame(h.rep.First, "REP", "accepted, %s after the request", lasted(wait))
	}
	wait := h.quietSince(began)
	if h.gaveUp() {
		wait = h.rej.First.Since(began)
	} else if wait < slowAccept {
		return nil
	}
	f := h.finding(AcceptDelayed, Error, "%s has the request for %s, but its application did not accept in %s", h.server, h.service(), lasted(wait))
	h.citeDelay(f, mra)
	return h.citeEnd(f, h.req)
}

func (h *handshake) citeDelay(f *Finding, mra record.Copies) *Finding {
	f.citeFrame(h.req.First, "REQ", "asks for %s", h.service())
	f.citeFrame(mra.First, "MRA", "the server's kernel has the request, and its application has not acted")
	return f.next(findBusyThread, h.server)
}

// citeEnd says how a wait for the server ended, if it has.
func (h *handshake) citeEnd(f *Finding, repeated record.Copies) *Finding {
	if h.gaveUp() {
		f.Symptom = "the client gave up before the CM could report " + cmUnreachable
		return f.citeFrame(h.rej.First, "REJ", "the client gives up after %s", lasted(h.rej.First.Since(h.First)))
	}
	over := h.exhausted(repeated) && !h.Saw(track.MRA)
	f.Symptom, f.Stalled = symptom("client", cmUnreachable, over), !over
	return f
}

// findBusyThread is the next step on any transport. It takes the server.
const findBusyThread = "on %v, see why the application is not reading its rdma_cm events: `gdb -p PID -batch -ex 'thread apply all bt'`"
