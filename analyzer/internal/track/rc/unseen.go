package rc

import (
	"math"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	msnMask = 1<<24 - 1
	// No requester sends more packets than this without a response or a retry. If one seems to, the capture lacks the responses.
	mostUnanswered = 128
	// A sniffer that misses more than one request in this many has likely missed the last responses too.
	lossyPart = 4
)

// unseen is what the protocol tells of the requests that a capture lacks. All but the last packet of a message are
// as large as the MTU, so their bytes follow from how many PSNs there were, and how many of those ended a message.
type unseen struct {
	psns int64
	// msn is the responder's count of messages less those seen here, at a time when earlier PSNs were missing already.
	msn     uint32
	counted bool
	earlier int64
	// tails are missing last packets whose size a RETH gave.
	tails record.Count
	// middles are missing packets that are known to have ended no message.
	middles int64
}

// openWrite is the PSNs of the latest WRITE of several packets, and the payload of its last.
type openWrite struct {
	first, last ib.PSN
	tail        uint32
}

func (f *flow) beginWrite(s *record.Sample) {
	if f.mtu != 0 && s.Length > 0 {
		f.oneSidedOf().write = openWrite{s.PSN, s.PSN.Add(readSpan(s.Length, f.mtu) - 1), (s.Length-1)&uint32(f.mtu-1) + 1}
	}
}

// add notes that n PSNs of a flow are missing, from the first that it was not seen to send. The packet after them may be midway in a message.
func (u *unseen) add(f *flow, n int, midway bool) {
	if g := f.peer; !u.counted && g != nil && f.requests.EverAcked() && f.pairing > record.Guessed {
		u.msn, u.counted, u.earlier = g.response.MSN()-uint32(f.messagesAcknowledged()), true, u.psns
	}
	if h := f.setup; !u.counted && h != nil && !f.requests.EverAcked() && h.Saw(record.REP) {
		u.counted = true // a new QP counts from 0
	}
	if m := f.oneSided; m != nil && m.write.tail > 0 && within(f.requests.NextPSN, m.write.first, m.write.last.Sub(m.write.first)) {
		u.middles += int64(min(n, m.write.last.Sub(f.requests.NextPSN)))
	} else if n == 1 && midway {
		u.middles++
	}
	if m := f.oneSided; m != nil && m.write.tail > 0 && within(m.write.last, f.requests.NextPSN, n) {
		u.tails.Messages, u.tails.Bytes = u.tails.Messages+1, u.tails.Bytes+uint64(m.write.tail)
	}
	u.psns += int64(n)
}

func (f *flow) messagesAcknowledged() uint64 {
	n := f.requests.Messages()
	for i := range f.window.count {
		if f.window.at(i).Traits().Ends {
			n--
		}
	}
	return n
}

// deliveredUpTo returns the first PSN that is not known to have arrived. The flow back, g, may be nil.
func (f *flow) deliveredUpTo(g *flow, a *record.Anomalies) ib.PSN {
	r := &f.requests
	if rec := f.recovery; rec != nil && a.Open == nil && a.FatalNAK == nil && a.GhostACK.Repeats == 0 &&
		rec.unseen.psns*lossyPart > int64(r.Packets) && (g == nil || g.responses == 0 || r.EverAcked() && g.expectedPSN.Before(r.NextPSN)) {
		return r.NextPSN
	}
	switch {
	case g != nil && g.responses > 0:
		// A response may be captured before its request, and be to requests that were not captured at all.
		ahead := g.expectedPSN.Sub(r.OldestUnackedPSN)
		if ahead > 0 && g.expectedPSN.Sub(r.NextPSN) < absenceSpan && a.GhostACK.Repeats == 0 && (r.EverAcked() || g.response.IsACK()) {
			if f.pairing > record.Guessed || g.expectedPSN.Before(r.NextPSN) {
				return g.expectedPSN
			}
			return r.NextPSN
		}
		return r.OldestUnackedPSN
	case a.Open != nil && !a.Open.First.PSN().Before(f.start):
		return a.Open.First.PSN()
	case a.Open != nil, f.transport != bth.UC && r.Packets <= mostUnanswered && f.hostPair.back.Seen():
		return f.start
	}
	return r.NextPSN
}

// account works out what was seen and not delivered, and what was delivered and not seen.
func (f *flow) account(g *flow, a *record.Anomalies) (unacknowledged, missed [record.Verbs]record.Count) {
	r, through := &f.requests, f.deliveredUpTo(g, a)
	if through == r.NextPSN && f.recovery == nil {
		return unacknowledged, missed
	}
	var u unseen
	if f.recovery != nil {
		u = f.recovery.unseen
	}
	open := r.NextPSN.Sub(through)
	if beyond := -open - int(f.unsureReadPSNs); open < 0 {
		u.add(f, max(beyond, 0), false)
		open = 0
	}
	for i := range f.window.count {
		s := f.window.at(i)
		span := f.span(s)
		if end := r.NextPSN; s.IsRead() && f.mtu == 0 { // it took all the PSNs up to the next request
			if i+1 < f.window.count {
				end = f.window.at(i + 1).PSN
			}
			span = max(span, end.Sub(s.PSN))
		}
		if left := min(s.PSN.Add(span).Sub(through), span); left > 0 {
			count := &unacknowledged[s.Traits().Verb]
			if count.Bytes += bytesOf(s) * uint64(left) / uint64(span); s.Traits().Ends {
				count.Messages++
			}
			open -= left
		}
	}
	// What is still open is missing too, or has left the window.
	switch n := u.psns - int64(max(open, 0)); {
	case through == f.start && !r.EverAcked():
		unacknowledged = r.Verbs
	case n > 0:
		missed = f.estimate(&u, g, through, float64(n))
	case n < 0:
		for v, like := range f.estimate(new(unseen), nil, through, float64(-n)) {
			unacknowledged[v].Messages += like.Messages
			unacknowledged[v].Bytes += like.Bytes
		}
	}
	return unacknowledged, missed
}

// estimate returns what n of the PSNs before through carried. Where the protocol does not tell, they are taken to be like those that were seen.
func (f *flow) estimate(u *unseen, g *flow, through ib.PSN, n float64) (missed [record.Verbs]record.Count) {
	r := &f.requests
	reads, packets := r.Verbs[record.Read], r.Packets
	if f.recovery != nil {
		packets -= f.recovery.Retransmitted - min(f.recovery.Retransmitted, f.recovery.filledByRetry)
	}
	var bytes float64
	for _, seen := range r.Verbs {
		bytes += float64(seen.Bytes)
	}
	psns, messages, mtu := float64(max(packets, 1)), float64(r.Messages()), float64(f.mtu)
	if reads.Messages > 0 && mtu > 0 {
		psns += float64(reads.Messages) * max(0, math.Ceil(float64(reads.Bytes)/float64(reads.Messages)/mtu)-1)
	}
	ends, carried := n*messages/psns, n*bytes/psns
	if reads.Messages == 0 {
		ends = min(ends, max(0, n-float64(u.middles)))
		if u.counted && g != nil {
			counted := float64((g.response.MSN() - u.msn - uint32(f.messagesAcknowledged())) & msnMask)
			later := max(0, min(through.Sub(g.expectedPSN), through.Sub(r.OldestUnackedPSN)-int(f.window.count)))
			if uncounted := min(float64(u.earlier)+float64(later), n); counted <= n-uncounted && n < msnMask {
				ends = counted + uncounted*messages/psns
			}
		}
		if ends = max(ends, min(float64(u.tails.Messages), n)); mtu > 0 {
			known, tail := min(ends, float64(u.tails.Messages)), float64(u.tails.Bytes)/float64(max(u.tails.Messages, 1))
			carried = (n-ends)*mtu + known*tail
			if messages > 0 {
				tail = min(max((bytes-(psns-messages)*mtu)/messages, 0), mtu)
			}
			carried += (ends - known) * tail
		}
	}
	for v, seen := range r.Verbs {
		if bytes > 0 {
			share := float64(seen.Bytes) / bytes
			if missed[v].Bytes = uint64(math.Round(carried * share)); messages > 0 {
				share = float64(seen.Messages) / messages
			}
			missed[v].Messages = uint64(math.Round(ends * share))
		}
	}
	return missed
}

// takeUnrequested counts a response to a READ that was not seen, and the responses that are missing before it.
func (f *flow) takeUnrequested(s *record.Sample) {
	if f.unrequested == 0 {
		f.oneSidedOf().firstUnrequested = s.PSN
	}
	f.unrequested += uint64(s.Payload)
	if n := s.PSN.Sub(f.expectedPSN); n > 0 && f.responses > 1 && isReadData(f.response.Operation()) && (f.peer == nil || !f.peer.requesting()) {
		f.oneSidedOf().unseenData += uint64(n) * uint64(max(uint32(f.requests.MTU), s.Payload))
	}
}
