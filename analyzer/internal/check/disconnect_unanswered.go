package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

// judgeClose looks at a DREQ that had to be repeated.
func judgeClose(s *Subject) *Finding {
	v := s.Setup
	h := v.Handshake
	if h == nil || h.Copies(track.DREQ).Count < 2 {
		return nil
	}
	dreq, drep := h.Copies(track.DREQ), h.Copies(track.DREP)
	closer, peer := v.Sides[h.Closer].Addr, v.Sides[h.Closer.Peer()].Addr
	f := newFinding(DisconnectUnanswered, Warning, "%v did not answer a disconnect request from %v, sent %s", peer, closer, times(dreq.Count))
	f.scene, f.Cost = v.sceneOf(h.Closer), dreq.Last.Since(dreq.First)
	f.citeFrame(dreq.First, "DREQ", "first attempt")
	f.citeFrame(dreq.Last, "DREQ", "attempt %d, %s later", dreq.Count, lasted(f.Cost))
	// After two DREPs that went unheard, only a closer that stops early shows that a later one got through.
	heard := drep.Count <= 2 || v.quietSince(dreq.Last) > 2*Interval(dreq) && (!h.Offer.Known || dreq.Count <= int(h.Offer.CMRetries))
	if drep.Last.Time >= dreq.Last.Time && drep.Count > 0 && heard {
		f.Check, f.variant = HandshakeRetried, "DREQ"
		f.Headline = "disconnecting from " + peer.String() + " took " + lasted(drep.Last.Since(dreq.First)) + ": the DREQ had to be repeated"
		f.citeFrame(drep.Last, "DREP", "answers")
		return f.note("a message was lost, or the application on %v was slow to disconnect, which holds back the DREP", peer)
	}
	if f.Symptom = symptom(h.Closer.String(), cmDisconnected, false); drep.Count > 0 {
		f.Headline = "the answers of " + peer.String() + " to a disconnect do not reach " + closer.String()
		return f.citeFrame(drep.Last, "DREP", "sent, and ignored").next("check the path from %v to %v", peer, closer)
	}
	f.suspect(PathBlocked, "the peer or the path to it is down", "nothing came back")
	f.suspect("", "the peer's application has not reacted", "Linux sends the DREP only once it calls rdma_disconnect or destroys the ID")
	return f.next("on %v, check that the process is alive, and `rdma res show cm_id` for the connection that it may still hold", peer)
}
