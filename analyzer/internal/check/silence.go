package check

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// silence is the case for the explanations of requests that repeat and get nowhere.
type silence struct {
	*requester
	// episode is nil when what repeats is a CM message.
	episode *track.Episode
	// base holds what every explanation shares: the evidence of the repeats, and the symptom.
	base  *Finding
	wire  *track.Wire
	since record.Moment
	// allCorrupt is set if every copy had a bad ICRC.
	allCorrupt bool
}

var silenceExplanations = []func(*silence) *Finding{
	icrcError,
	psnNeverSent,
	grhMismatch,
	pkeyMismatch,
	mixedRoCEVersions,
	farArrival,
	mtuBlackHole,
	answersBlocked,
	blockedByICMP,
	hopLimitTooLow,
	wrongNextHop,
	pausedUntilTimeout,
	farSilence,
	linkLocalGID,
	farUnseen,
	noResponse,
}

// A single resend is ordinary loss, and two may be when they were answered. More without progress is a requester that is stuck.
const (
	unansweredRounds = 2
	answeredRounds   = 3
)

// stuck reports whether the open episode is a failure, rather than a recovery that the end of the capture cut short.
func (q *requester) stuck() bool {
	e := q.Trouble.Open
	if e == nil || e.RNRs > 0 && e.Unanswered < unansweredRounds {
		return false
	}
	blind := e.AckedBefore || q.Answers == 0
	if blind && e.Progressed && e.Unanswered < answeredRounds {
		return false
	}
	needed := answeredRounds
	if e.Unanswered >= unansweredRounds {
		needed = unansweredRounds
	}
	if allowed, known := q.Handshake.Retries(); known && allowed == 1 && e.Unanswered == 1 && q.stopped(e) && !blind {
		needed = 1
	}
	if e.Rounds < needed {
		return false
	}
	if !blind && q.stopped(e) {
		return true
	}
	if allowed, known := q.Handshake.Retries(); known && e.Rounds < allowed && e.Unanswered == 0 && e.AckedBefore && q.stopped(e) && !q.Closed().Seen() {
		return false // it stopped with retries to spare, so the last answer got through
	}
	return !q.recoveredFrom(e.Rounds)
}

// recoveredFrom reports whether the requester has got through before after as many rounds of resending.
func (q *requester) recoveredFrom(rounds int) bool {
	for kind, tally := range q.Trouble.Tallies {
		if track.EpisodeKind(kind) != track.NotReady && tally.MostRounds >= rounds {
			return true
		}
	}
	return false
}

// stopped reports whether the requester has given up resending. Hardware doubles its waits, hence the margin.
func (q *requester) stopped(e *track.Episode) bool {
	const margin = 3
	return q.Closed().Seen() || e.Gaps.Count > 0 && q.quietSince(e.LastResend.Moment) > margin*max(e.Gaps.Max, hardwareTimeoutFloor)
}

// hardwareTimeoutFloor is where ConnectX adapters have been seen to settle after their first quick resends.
const hardwareTimeoutFloor = 537 * time.Millisecond

func judgeSilence(q *requester) *Finding {
	if !q.stuck() {
		return neverRetried(q)
	}
	e := q.Trouble.Open
	first := e.Original
	if !first.Seen() {
		first = e.Resend
	}
	base := q.finding(NoResponse, Error, "")
	base.Time, base.Cost = e.Start, e.Cost()
	base.cite(e.Original, "first attempt%s", q.history(e))
	base.cite(e.NAK, "the receiver expects this PSN next")
	if !e.Original.Seen() {
		base.cite(e.Resend, "sent again")
	}
	allowed, known := q.Handshake.Retries()
	last := fmt.Sprintf("resend %d, %s after the first attempt", e.Rounds, lasted(e.Cost()))
	if known {
		last += fmt.Sprintf("; the REQ allowed %d", allowed)
	}
	base.cite(e.LastResend, "%s", last)
	backsOff := e.Gaps.Max > 3*e.Gaps.Min // such early resends do not count against the retries
	usedUp := known && e.Rounds >= allowed && allowed < 7 && !backsOff
	base.Symptom = symptom("sender", wcRetryExceeded, usedUp || q.stopped(e) && (!q.Closed().Seen() || !known || e.Rounds >= allowed))
	base.Stalled = !usedUp && !q.stopped(e)

	copies := e.Rounds
	if e.Original.Seen() {
		copies++
	}
	s := &silence{requester: q, episode: e, base: base, wire: &q.self().Wire, since: first.Moment, allCorrupt: e.BadCopies == copies}
	return firstProven(s, silenceExplanations)
}

// history says how far the connection had come.
func (q *requester) history(e *track.Episode) string {
	if !q.Worked() {
		return ", and nothing was ever acknowledged"
	}
	if acked := e.PSN.Sub(q.FirstPSN); acked > 0 {
		return ", after " + words.Count(acked, "PSN") + " had been acknowledged"
	}
	return ""
}

// explain returns the shared finding under the name and headline of one cause.
func (s *silence) explain(check Name, format string, args ...any) *Finding {
	f := s.base
	f.Check, f.Headline = check, fmt.Sprintf(format, args...)
	return f
}

// neverWorked reports whether this QP's packets have not once been seen to reach the peer.
func (s *silence) neverWorked() bool { return s.Answers == 0 }

// aliveAfter returns the latest RDMA packet of any kind from the peer's host, if it came once the silence was well under way.
func (s *silence) aliveAfter() record.Moment {
	from := s.since.Time
	if s.episode != nil {
		from = s.episode.Resend.Time
	}
	back := s.back()
	for _, m := range []record.Moment{s.out().Progress, back.LastCM, back.Last} {
		if m.Seen() && m.Time > from {
			return m
		}
	}
	return record.Moment{}
}

// otherTraffic says what else came from the peer's host.
func (s *silence) otherTraffic() string {
	contact := s.At.Contacts[s.Route(s.role.Peer())]
	switch {
	case s.aliveAfter().Seen():
		return "other RDMA traffic from that host still gets through"
	case s.reachableByIP():
		return "TCP or ICMP from that host still gets through, but no RDMA does"
	case s.back().Seen():
		return "nothing at all has come from that host since"
	case contact.TCP.Seen() || contact.Echo.Seen():
		return "TCP or ICMP from that host got through earlier, but RDMA never has"
	case s.At.Neighbors[s.receiver()].Claimed.Seen():
		return "that host answered ARP or neighbour discovery, and has sent nothing else"
	}
	return "nothing from that host is in the capture"
}

// reachableByIP reports whether TCP or ICMP came from the peer's host during the silence.
func (s *silence) reachableByIP() bool {
	contact := s.At.Contacts[s.Route(s.role.Peer())]
	return max(contact.TCP.Time, contact.Echo.Time) > s.since.Time
}

// citeOtherTraffic adds the frames behind otherTraffic, and an ARP request that went unanswered.
func (s *silence) citeOtherTraffic(f *Finding) {
	if alive := s.aliveAfter(); alive == s.back().LastCM {
		f.citeFrame(alive, "CM message", "%v is alive, and its CM gets through", s.receiver())
	} else {
		f.citeFrame(alive, "another QP", "%v is alive, and other QPs get through", s.receiver())
	}
	if asked := s.At.Neighbors[s.receiver()].Asked; asked.Count >= unansweredAsks && asked.Last.Time > s.since.Time {
		f.citeFrame(asked.Last, "ARP or ND", "no answer to this either, asked %s", times(asked.Count))
	}
}
