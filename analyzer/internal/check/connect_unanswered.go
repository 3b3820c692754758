package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

// requestExplanations are the causes of silence that can hold for a CM message too.
var requestExplanations = []func(*silence) *Finding{icrcError, blockedByICMP, hopLimitTooLow, wrongNextHop}

func connectUnanswered(h *handshake) *Finding {
	answered := h.rep.Count > 0 || h.Saw(track.RTU) || h.Closed().Seen()
	if answered || h.req.Count < 2 && !h.gaveUp() || h.req.Count == 0 {
		return nil
	}
	base := h.finding(ConnectUnanswered, Error, "%s did not answer a request for %s, sent %s", h.server, h.service(), times(h.req.Count))
	base.citeFrame(h.req.First, h.request(), "first attempt")
	base.citeFrame(h.req.Last, h.request(), "attempt %d, %s later", h.req.Count, lasted(h.req.Last.Since(h.req.First)))
	h.citeEnd(base, h.req)

	q := h.subject.requester(track.Client)
	q.View = h.View
	s := &silence{requester: &q, base: base, wire: &h.Wire, since: h.req.First, allCorrupt: h.BadICRC}
	if f := farRequest(h, s); f != nil {
		return f
	}
	if f := firstProven(s, requestExplanations); f != nil {
		return f
	}
	if back := q.back(); back.LastCM.Time > h.req.First.Time {
		base.citeFrame(back.LastCM, "CM message", "the server answers other requests from this client")
		base.suspect("", "the server's listen backlog is full", "its CM is alive, and a full backlog drops a REQ without a word")
		base.suspect(PacketLoss, "the requests were lost", "possible under heavy load")
		return base.next("on %s, raise the backlog given to rdma_listen, and spread out reconnects", h.server)
	}
	s.citeOtherTraffic(base)
	base.suspect(PathBlocked, "the requests or the replies are dropped on the way", "%s", s.otherTraffic())
	if h.onEthernet() {
		base.suspect(WrongGID, "the server has no such GID, for this VLAN and RoCE version", "it would ignore the request")
	}
	base.suspect("", "RDMA is down on the server, or its listen backlog is full", "a missing listener would draw a REJ")
	base.next("capture at %s too and give both files: that shows whether the request arrives", h.server)
	if h.onEthernet() {
		base.next("try `rping -s` on %s and `rping -c -a %[1]s` on %s, and check firewalls for UDP port 4791", h.server, h.client)
	} else {
		base.next("check the path with `ibtracert` and the port with `ibstat` on %s", h.server)
	}
	return base
}
