package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// These explanations rest on the two trackers' records rather than on matching
// single packets, so they hold however large the captures are.

// farArrival explains silence if the capture near the receiver has the repeats too.
func farArrival(s *silence) *Finding {
	there := s.received()
	if there == nil || s.episode.Unanswered < unansweredRounds {
		return nil
	}
	e := there.Trouble.Open
	switch {
	case e == nil || e.Absent || e.Rounds == 0 || s.far().before(e.LastResend.Moment, s.episode.Resend.Moment):
		return nil
	case e.Unanswered < unansweredRounds && (e.AckedBefore || e.NAKs+e.RNRs > 0):
		return answersLost(s, there)
	case e.AckedBefore || e.PSN != s.episode.PSN || e.NAKs+e.RNRs > 0:
		return nil
	case e.LastResend.BadICRC() && e.BadCopies >= e.Rounds && !there.out().BadICRCAccepted:
		return corruptedOnTheWay(s, there)
	}
	if f := firstProven(s, []func(*silence) *Finding{blockedByICMP, wrongNextHop}); f != nil {
		return f
	}
	return peerQPSilent(s, there)
}

func corruptedOnTheWay(s *silence, there *requester) *Finding {
	f := s.explain(ICRCError, "packets leave %v intact and reach %v with a bad ICRC, so it ignores them", s.sender(), s.receiver())
	f.cite(there.Trouble.Open.LastResend, "arrives with a bad ICRC, as the copies before did")
	if sent, got := s.wire.SrcPort, there.self().Wire.SrcPort; sent != got {
		f.note("the path rewrites UDP source port %d to %d, which the ICRC covers", sent, got)
		return f.next("take RoCE out of NAT: it may change no address or port")
	}
	f.next("every copy is hit and the Ethernet FCS holds, so look inside the devices on the path: one rewrites or damages what it forwards")
	return f.next("on %v, watch rx_icrc_encapsulated in `rdma statistic show`", s.receiver())
}

// answersLost holds if the far capture shows answers to the repeats, which the requester never gets.
func answersLost(s *silence, there *requester) *Finding {
	e, back := there.Trouble.Open, &s.subject.Far[s.role.Peer()]
	answer := e.Answer
	if !e.AckedBefore {
		answer = e.LastNAK
	}
	if size := there.back().Largest; s.episode.LastResend.IsRead() && s.onEthernet() && size > standardMTU && size > s.back().Largest {
		f := s.explain(MTUBlackHole, "READ responses of %s never get from %v to %v", words.Count(size, "byte"), s.receiver(), s.sender())
		if !s.Worked() && !s.aliveAfter().Seen() {
			f.likely().suspect(PathBlocked, "nothing gets through in that direction", "no smaller answer was tried")
		}
		return s.adviseOnMTU(f.cite(answer, "the READ is answered"), int(size))
	}
	f := s.blocked(back.Crossing, &there.peer().Wire, e.Resend.Moment, "the answers of %v do not reach %v, though its requests arrive")
	f.cite(e.LastResend, "arrives").cite(answer, "answered, as the copies before were")
	if !back.FarSight().RDMA {
		f.likely().suspect(CaptureOneWay, "they arrive and are ignored", "the capture near %v shows no RDMA at all in that direction", s.sender())
	}
	return f
}

// farSilence explains silence if the capture near the receiver would have shown the repeats, and has none.
func farSilence(s *silence) *Finding {
	far, e := s.far(), s.episode
	if far == nil {
		return nil
	}
	there := s.received()
	if there != nil && there.Trouble.Open != nil && there.Trouble.Open.Absent && there.Trouble.Open.PSN == e.PSN {
		return onlySmallArrive(s, there)
	}
	missing := s.missingCopies(there)
	if missing < 2 {
		return nil
	}
	route := far.FarAt.Routes[s.Route(s.role)]
	alive := later(route.Last, route.LastCM)
	if size := e.LastResend.Size; size > standardMTU && size > route.Largest && far.after(alive, e.Resend.Moment) && s.onEthernet() {
		f := s.explain(MTUBlackHole, "%s", s.neverCarried(int(size)))
		f.citeFrame(alive, "small packet", "arrives meanwhile; the largest that ever did had %s", words.Count(route.Largest, "byte"))
		return s.adviseOnMTU(f, int(size))
	}
	f := s.blocked(far.Crossing, s.wire, e.Resend.Moment, "packets from %v do not reach %v")
	if there != nil {
		f.citeFrame(there.self().Last, "packet", "the last of this QP to arrive")
	}
	far.citeEnd(f)
	if size := e.LastResend.Size; f.Check == PathBlocked && size > standardMTU && size > route.Largest && s.onEthernet() {
		f.likely().suspect(MTUBlackHole, "only packets this large are dropped", "they have %s, and nothing smaller was tried meanwhile",
			words.Count(size, "byte"))
	}
	if missing == 2 && far.NotCaptured > 0 {
		f.likely().suspect(CaptureLoss, "they arrive, and the sniffer missed them", "it missed %s", words.Count(far.NotCaptured, "other"))
	}
	if !far.FarSight().Connected {
		f.likely().suspect(PeerQPSilent, "they arrive where the sniffer cannot see them",
			"it shows only the CM's packets, as a capture on a kernel interface may")
	}
	return f
}

// missingCopies counts those of the episode's first, second and last copy that provably did not arrive.
// It is 0 if a resend did.
func (s *silence) missingCopies(there *requester) (n int) {
	far, e := s.far(), s.episode
	neverSeen := there == nil || there.Packets == 0 || !e.PSN.Before(there.Next)
	if !far.FarSight().RDMA || !neverSeen && !far.Vanished(s.role, e.Resend.Moment) {
		return 0
	}
	if far.JourneyOf(e.Resend.Frame).Fate == align.Arrived || far.JourneyOf(e.LastResend.Frame).Fate == align.Arrived {
		return 0 // the far tracker has filed it under another connection
	}
	if neverSeen && e.Original.Seen() && far.Covers(e.Original.Time) {
		n++
	}
	if far.Covers(e.Resend.Time) {
		n++
	}
	if e.Rounds > 1 && far.Covers(e.LastResend.Time) {
		n++
	}
	return n
}

// onlySmallArrive holds if the far capture has the packets behind the missing one each time, and those are smaller.
func onlySmallArrive(s *silence, there *requester) *Finding {
	size, got := max(s.episode.LastResend.Size, s.episode.Original.Size), there.Trouble.Open
	if size <= there.out().Largest || size <= smallestPathMTU || got.Rounds == 0 {
		return nil
	}
	f := s.explain(MTUBlackHole, "%s", s.neverCarried(int(size)))
	return s.adviseOnMTU(f.cite(got.LastResend, "this one of %s, sent just after, arrives", words.Count(got.LastResend.Size, "byte")), int(size))
}

func later(a, b record.Moment) record.Moment {
	if b.Time > a.Time {
		return b
	}
	return a
}

// farRequest explains an unanswered REQ by what the capture near the server saw.
func farRequest(h *handshake, s *silence) *Finding {
	far := s.far()
	switch {
	case far == nil:
		s.base.sayWhyUnseen(s.requester, h.req.First, h.req.Last)
		return nil
	case far.Received.Connection != nil && far.Received.Handshake != nil && far.Received.Handshake.Saw(track.REQ):
		return requestArrives(h, s, far.Received)
	case h.req.Count < 2 || !far.FarSight().RDMA || !far.Covers(h.req.First.Time) || !far.Covers(h.req.Last.Time) || h.Datagram:
		s.base.sayWhyUnseen(s.requester, h.req.First, h.req.Last)
		return nil
	}
	if f := firstProven(s, requestExplanations); f != nil {
		return f
	}
	f := s.blocked(far.Crossing, s.wire, h.req.First, "connection requests from %v do not reach %v")
	route := far.FarAt.Routes[s.Route(s.role)]
	return f.citeFrame(later(route.Last, route.LastCM), "packet", "other RDMA does show in the capture near %s", h.server)
}

func requestArrives(h *handshake, s *silence, there View) *Finding {
	arrived := there.Handshake.Copies(track.REQ)
	if there.Handshake.BadICRC && !h.BadICRC && !there.At.Routes[there.Route(track.Client)].BadICRCAccepted {
		f := s.explain(ICRCError, "connection requests leave %s intact and reach %s with a bad ICRC, so it ignores them", h.client, h.server)
		return f.citeFrame(arrived.Last, h.request(), "arrives with a bad ICRC").next("look for NAT, or another device that rewrites packets, on the path")
	}
	if f := firstProven(s, []func(*silence) *Finding{icrcError, blockedByICMP, wrongNextHop}); f != nil {
		return f
	}
	f := s.base.citeFrame(arrived.Last, h.request(), "arrives at %s, and draws no answer", h.server)
	f.variant = "arrives"
	f.suspect("", "the server's listen backlog is full", "a full backlog drops a REQ without a word; a missing listener would draw a REJ")
	if h.onEthernet() {
		f.suspect(WrongGID, "the server has no such GID, for this VLAN and RoCE version", "it would ignore the request")
	}
	f.suspect("", "RDMA is down on the server, or its own firewall drops the packets", "a capture on the host sees them before either")
	return f.next("on %s, check `rdma link`, `show_gids` and the backlog given to rdma_listen", h.server)
}
