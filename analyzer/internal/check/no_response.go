package check

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// noResponse is the fallback: requests repeat, and one capture cannot say why.
func noResponse(s *silence) *Finding {
	e := s.episode
	f := s.explain(NoResponse, "%s never answered %v", s.target(), s.sender())
	switch {
	case e.Absent:
		f = s.explain(NoResponse, "PSN %v from %v never reaches this point, though later packets do", e.PSN, s.sender())
	case !s.neverWorked():
		f = s.explain(NoResponse, "%s stopped answering %v", s.target(), s.sender())
	}
	f.Headline += ": " + words.Count(e.Rounds, "resend") + " in " + lasted(e.Cost()) + ", and this capture cannot tell why"
	s.citeOtherTraffic(f)
	f.Candidates = s.candidates()
	f.next("capture at %v too and give both files: whether the requests arrive there decides between these", s.receiver())
	switch f.Candidates[0].Check {
	case PeerQPSilent:
		f.next("on %v, `rdma res show qp` should list lqpn %d in state RTS; the first error is in that side's log", s.receiver(), uint32(s.peer().QP))
	case MTUBlackHole:
		f.next("%s", s.probeSize(int(e.LastResend.Size)))
	case ACKTimeoutTooShort:
		f.next("raise the QP's timeout to 14 or more")
	default:
		f.next("%s", s.probePath())
	}
	return f
}

func (s *silence) probePath() string {
	if s.onEthernet() {
		return "on " + s.sender().String() + ", try `ping " + s.receiver().String() + "` and `ib_write_bw` to it; check `rdma link` and `dmesg` on both"
	}
	return "check the path with `ibtracert`, and both ports with `ibstat` and `ibqueryerrors`"
}

// candidates ranks the causes that fit. Weights only order them.
func (s *silence) candidates() []Candidate {
	type ranked struct {
		weight int
		Candidate
	}
	var all []ranked
	add := func(weight int, check Name, cause, why string) {
		all = append(all, ranked{weight, Candidate{check, cause, why}})
	}
	e, alive, stuck := s.episode, s.aliveAfter().Seen(), &s.episode.LastResend
	if e.Absent {
		add(9, MTUBlackHole, "the missing packet is too large for the path", "the same packet is lost every time, while others pass")
	} else if stuck.Size > standardMTU && stuck.Size > s.out().Delivered && s.onEthernet() {
		add(8, MTUBlackHole, "the packet is too large for the path", "it has "+words.Count(stuck.Size, "byte")+", and none so large was ever acknowledged")
	}
	if total := e.Cost(); total < tinyTimeout || total < s.Latency.Max {
		add(7, ACKTimeoutTooShort, "the sender gave up too soon", "all its retries took only "+lasted(total))
	}
	gone := "the peer's QP was reset, destroyed or put in error"
	if s.neverWorked() {
		gone = "the peer has no such QP, or it is not ready or is connected elsewhere"
	}
	switch out := s.out(); {
	case alive:
		add(6, PeerQPSilent, gone, s.otherTraffic())
		portWorks := out.Progress.Time > e.Resend.Time && out.ProgressPort == s.wire.SrcPort
		if s.wire.Fabric == packet.RoCEv2 && !portWorks {
			add(5, ECMPPathDead, "the path that UDP source port "+strconv.Itoa(int(s.wire.SrcPort))+" takes is dead", "other ports may take other paths")
		}
		add(4, PathBlocked, "this QP's requests, or the answers, are dropped on the way", "a filter or a traffic class could single them out")
	case s.reachableByIP():
		add(6, PeerQPSilent, gone, s.otherTraffic())
		add(4, PathBlocked, "RoCE is filtered on the way, or takes a dead path", "a firewall may block UDP port 4791 alone")
	default:
		add(6, PathBlocked, "the link, the path or the peer's host is down or blocked", s.otherTraffic())
		add(5, PeerQPSilent, gone, "such a QP drops requests without a word")
	}
	switch {
	case s.neverWorked() && s.onEthernet() && !s.back().Seen():
		add(3, WrongGID, "the two sides use different GID types or VLANs", "no RDMA packet ever came back")
	case s.neverWorked() && !s.onEthernet():
		add(3, PKeyMismatch, "the peer's QP is in another partition", "its P_Key table is not on the wire")
	}
	if s.wire.HopLimit == 1 && s.wire.Fabric == packet.RoCEv2 && s.neverWorked() {
		add(5, HopLimitTooLow, "a router drops the packets", "their hop limit is 1")
	}
	add(1, ICRCError, "the packets are corrupted after this point", "a receiver ignores a bad ICRC")
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.weight, a.weight) })
	candidates := make([]Candidate, len(all))
	for i, c := range all {
		candidates[i] = c.Candidate
	}
	return candidates
}

// neverRetried covers a retry count of 0, with which a single unanswered request ends the connection.
func neverRetried(q *requester) *Finding {
	pending, closed := q.Trouble.Pending, q.Closed()
	timeout, _ := q.Handshake.ACKTimeout(q.role)
	allowed, known := q.Handshake.Retries()
	if !known || allowed != 0 || !pending.Seen() || !closed.Seen() || q.Handshake.Closer != q.role ||
		closed.Since(pending.Moment) < timeout.Duration() || q.Trouble.Missed.Count > 0 || !q.back().Seen() {
		return nil
	}
	f := q.finding(NoResponse, Error, "%s did not answer a request, and a retry count of 0 allowed no second attempt", q.target()).likely()
	f.Symptom = symptom("sender", wcRetryExceeded, true)
	f.cite(pending, "no answer is in the capture")
	f.citeFrame(q.Handshake.Copies(track.REQ).First, "REQ", "retry count 0")
	f.citeFrame(closed, "DREQ", "the sender disconnects, %s later", lasted(closed.Since(pending.Moment)))
	f.suspect(CaptureLoss, "the sniffer missed the answer", "with no resend, the two look the same")
	return f.next("set retry_count to 7 in rdma_conn_param, and capture again")
}
