package check

import (
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// These explanations rest on the two trackers' records rather than on matching
// single packets, since offloads cut TCP differently at each end.

// atReceiver returns the side as the capture near its receiver saw it, or nil.
func (q *streamSender) atReceiver() *streamSender {
	if far := q.far(); far != nil && far.Received.Connection != nil {
		return q.subject.streamSenderIn(far.Received, q.role)
	}
	return nil
}

// farMarks notes the ECN marks that only the far capture has, since switches set them on the way.
func farMarks(q *streamSender, found []*Finding) *Finding {
	there := q.atReceiver()
	if there == nil || slices.ContainsFunc(found, func(f *Finding) bool { return f != nil && f.Check == Congestion }) {
		return nil
	}
	return streamMarks(there)
}

// farResends explains unanswered resends by the capture near their receiver. It reports whether it has, by rewriting f.
func farResends(q *streamSender, f *Finding, r *track.Recovery) bool {
	first, last := r.Resend.Moment, r.LastResend.Moment
	second := last.Time
	if r.Rounds > 2 {
		second = first.Time + (last.Time-first.Time)/2 // TCP doubles its waits, so it has resent again by now
	}
	far, there := q.far(), q.atReceiver()
	switch {
	case far == nil:
	case there != nil && resendsArrive(q, there, f):
		return true
	case !far.FarSight().TCP || !far.Covers(first.Time) || !far.Covers(second):
	case there == nil || far.before(there.self().Last, first):
		q.explainBlocked(f, "packets")
		if there != nil {
			f.citeFrame(there.self().Last, "packet", "the last of this connection to arrive")
		}
		if q.tooLarge(r) {
			f.likely().suspect(MTUBlackHole, "only packets this large are dropped", "it has %d bytes, and none so large was ever acknowledged", r.Size)
		}
		return true
	case q.tooLarge(r) && r.Size > uint32(there.Largest) && far.after(there.self().Last, first):
		q.explainBlackHole(f, r).citeFrame(there.self().Last, "packet", "this small one arrives meanwhile")
		return true
	}
	f.sayWhyUnseen(&q.requester, first, last)
	return false
}

func resendsArrive(q, there *streamSender, f *Finding) bool {
	r := there.trouble.Open
	switch {
	case r == nil || r.Rounds == 0:
		return false
	case r.AckedBefore && r.Unanswered < unansweredRounds:
		q.explainLostAcks(f, r)
		return true
	case r.AckedBefore || r.Unanswered < unansweredRounds:
		return false
	}
	f.variant, f.Headline = "iWARP, arrives", fmt.Sprintf("packets from %v reach %v, whose TCP does not acknowledge them", q.sender(), q.receiver())
	f.citeEvent(r.LastResend, "arrives, and draws no answer")
	f.suspect("", "the host's own firewall drops them", "a capture on the host sees them before it does")
	f.suspect("", "its adapter or driver has stopped", "a live one would acknowledge, or reset the connection")
	f.next("on %v, check `nft list ruleset` and `dmesg`", q.receiver())
	return true
}

// farSYNs does for unanswered SYNs what farResends does for data.
func farSYNs(q *streamSender, f *Finding) bool {
	syn, far := q.Stream.SYN, q.far()
	switch there := q.atReceiver(); {
	case there != nil && there.Stream.SYN.Count > 0:
		f.variant = "iWARP, arrives"
		f.citeFrame(there.Stream.SYN.Last, "SYN", "arrives at %v, and draws no answer", q.receiver())
		f.suspect("", "the server's own firewall drops them", "a capture on the host sees them before it does")
		f.suspect("", "the server's listen backlog is full", "a missing listener would draw a reset")
		f.next("on %v, check `nft list ruleset` and `ss -ltn`", q.receiver())
		return true
	case far != nil && syn.Count > 1 && far.FarSight().TCP && far.Covers(syn.First.Time) && far.Covers(syn.Last.Time):
		q.explainBlocked(f, "SYNs")
		return true
	}
	f.sayWhyUnseen(&q.requester, syn.First, syn.Last)
	return false
}

func (q *streamSender) explainBlocked(f *Finding, what string) {
	f.Check, f.Headline = PathBlocked, fmt.Sprintf("%s from %v do not reach %v", what, q.sender(), q.receiver())
	q.far().citeEnd(f)
	f.next("check the way from %v to %v: links, routes, firewalls on TCP port %d, and the switches' drop counters",
		q.sender(), q.receiver(), q.Sides[track.Server].Port)
}
