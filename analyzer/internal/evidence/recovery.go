package evidence

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// lossLike are the signs that loss, reordering, corruption and delay all have, unless the one packet that tells them apart is captured.
var lossLike = []record.Sign{record.SequenceError, record.Timeout, record.DuplicateRequest, record.SpuriousTimeout, record.OutOfOrder}

// appendRecoveries adds the cases of the waits that a side got past. The open one, if any, counts if it has recovered.
func (c *Case) appendRecoveries(cases []*Case, open *Case) []*Case {
	a := c.Anomalies()
	if a == record.NoAnomalies {
		return cases
	}
	signs := new(a.Ended)
	if open != nil && open.Outcome == Recovered && open.Topic != Closing {
		signs[open.Stall.Sign].Add(open.Stall)
	}
	if only := &signs[record.Timeout]; open != nil && open.Outcome != Recovered && only.Count == 1 &&
		(only.First.First.Sequence == open.Stall.First.Sequence || !c.Requests().EverAcked()) {
		*only = record.Tally{} // no response ended it, or one that was not heard
	}
	if c.Out().BadICRCAccepted { // the capture altered them, and the wire did not
		signs[record.SequenceError].Merge(signs[record.Corrupt])
		signs[record.Corrupt] = record.Tally{}
	}
	// A pause holds up both directions at once, so the one that waited longer speaks for both.
	if own, other := signs[record.Paused].Cost, c.Peer().Requests.Anomalies.Ended[record.Paused].Cost; other > own || other == own && c.Role == record.Server {
		signs[record.Paused] = record.Tally{}
	}
	add := func(of ...record.Sign) {
		recovery := c.about(Recovery, nil)
		for _, sign := range of {
			t := &signs[sign]
			if recovery.Tally.Merge(*t); t.Count > 0 && (recovery.Stall == nil || t.Worst.Cost() > recovery.Stall.Cost()) {
				recovery.Stall = t.Worst
			}
		}
		if recovery.Outcome, recovery.signs = Recovered, signs; recovery.Stall != nil {
			cases = append(cases, recovery)
		}
	}
	add(lossLike...)
	for sign := record.Corrupt; sign < record.Signs; sign++ {
		add(sign)
	}
	return cases
}

// Retransmitted reports whether the case is about retries whose cause the signs leave open.
func (c *Case) Retransmitted() bool {
	return c.Topic == Recovery && slices.Contains(lossLike, c.Stall.Sign)
}

// Showed returns those of a Recovery's stalls that had a sign.
func (c *Case) Showed(sign record.Sign) *record.Tally { return &c.signs[sign] }

// Costly reports whether the waits took long enough to matter: a noticeable time, or a twentieth of the connection's.
func (c *Case) Costly() bool {
	const share = 20
	if c.IWARP() {
		there, _ := c.endedThere()
		return c.Stall.Cost() >= tcpTimeout || c.Showed(record.SequenceError).Count+there[record.SequenceError].Count > 0 && c.Retransmitted()
	}
	return c.Tally.Cost >= Noticeable || c.Tally.Cost >= c.Duration()/share
}

// Probing reports whether the capture ends on a TCP retry that would be no fault if it were answered now.
func (c *Case) Probing() bool {
	return c.Outcome == CutShort && c.Stall.Layer == record.TCP && c.Stall.Retries == 1 && c.Stall.Signal.Kind != record.EventAck && c.Waited() < tcpTimeout
}

// endedThere returns the sender's stalls as a capture at the receiver shows them, if the case is judged by another.
func (c *Case) endedThere() (ended [record.Signs]record.Tally, ok bool) {
	there := c.path().AtReceiver
	if there.Connection == nil || there.At == c.At {
		return ended, false
	}
	a := there.Sides[c.Role].Requests.Anomalies
	if ended = a.Ended; a.Open != nil {
		ended[a.Open.Sign].Add(a.Open)
	}
	return ended, true
}

// Figures returns what went wrong with one side's packets between the two captures, and whether the counts are exact.
func (c *Case) Figures(sender record.Role) (figures align.FlowFigures, exact bool) {
	p, sides := c.pathOf(sender), &c.Sides
	switch {
	case p.Leg == nil:
		return figures, false
	case c.IWARP():
		figures = p.Stream(sides[sender].Port, sides[sender.Peer()].Port)
	default:
		figures = p.Flow(sides[sender.Peer()].QP)
	}
	return figures, !p.Estimated && p.NotCaptured == 0
}

// LostOnTheWay is whether the packets that had to be sent again, or their responses, did not arrive.
// One capture shows that only by the absence of a packet that would show otherwise, so it takes several waits, and no miss.
func (c *Case) LostOnTheWay() Fact {
	const several = 3
	out, _ := c.Figures(c.Role)
	home, _ := c.Figures(c.Role.Peer())
	_, drop := c.SwitchDrop()
	switch timeouts := c.Showed(record.Timeout); {
	case drop.Count > 0:
		return Is(true)
	case out.Lost+home.Lost > 0:
		_, lost := c.Lost(c.Stall.Response)
		return Any(All(c.Intact(), c.Whole(), Proven(c.Stall.Response.Seen() && !lost, Missed)), Is(min(int(out.Lost+home.Lost), c.Tally.Count) >= several && out.Overtaken+out.Damaged == 0))
	case c.Tally.Gaps+timeouts.Count >= several:
		return All(c.Whole(), Proven(c.Losses().Unseen.Count == 0, Missed), Proven(c.Tally.Gaps >= several || c.timerOutlastsDelay(), Elsewhere))
	case c.Tally.Gaps+timeouts.Count > 0:
		return Unsure(TooFew)
	}
	return Unsure(Elsewhere)
}

// timerOutlastsDelay reports whether the timeouts were far longer than any response took. Shorter ones expire without any loss.
func (c *Case) timerOutlastsDelay() bool {
	const farLonger = 4
	timeouts, latency := c.Showed(record.Timeout), c.Requests().Latency
	return latency.Count > 0 && timeouts.Count > 0 && !slices.ContainsFunc([]*record.Stall{timeouts.First, timeouts.Worst}, func(s *record.Stall) bool {
		return s.Intervals.Min < farLonger*max(latency.Max, time.Duration(s.End-s.LastRetry.Time))
	})
}

// ResponsesOnlyLate is whether the sender retried what had arrived, and whose response was on its way.
func (c *Case) ResponsesOnlyLate() Fact {
	if !c.Retransmitted() || c.IWARP() {
		return Is(false)
	}
	// One capture proves it only for the stalls whose extra response it caught. Where most were proven, the rest are the same.
	proven, timeouts, duplicates := c.Showed(record.SpuriousTimeout), c.Showed(record.Timeout).Count, c.Showed(record.DuplicateRequest).Count
	out, exactOut := c.Figures(c.Role)
	home, exactHome := c.Figures(c.Role.Peer())
	there, _ := c.endedThere()
	switch lost := out.Lost+home.Lost > 0; {
	case c.Showed(record.SequenceError).Count > proven.Count+timeouts+duplicates:
		return Is(false)
	case proven.Count > 0 && (2*proven.Count >= timeouts || there[record.DuplicateRequest].Count > 0 && !lost):
		return shownBy(proven.First.Witness)
	case exactOut && exactHome && !lost && c.path().Covers(c.Stall.End) && there[record.DuplicateRequest].Count > 0 && there[record.DuplicateRequest].Count >= timeouts && timeouts > 1:
		return shownBy(there[record.DuplicateRequest].First.Retry)
	}
	return All(Is(duplicates > 0 && home.Lost == 0), Unsure(Elsewhere))
}

// LatenessIsPlain is whether no missed packet could have made the responses look late.
// At the receiver, a retry that the sniffer misses leaves one response too many.
func (c *Case) LatenessIsPlain() Fact {
	_, compared := c.endedThere()
	often := c.Showed(record.SpuriousTimeout).Count > 1 && c.Showed(record.DuplicateRequest).Count == 0
	return All(c.Whole(), Any(Is(often), All(Proven(compared, TooFew), c.Intact())))
}

// Overtaken is whether the packets that the receiver asked for again all arrived after all.
func (c *Case) Overtaken() (sign, proof Fact) {
	if !c.Retransmitted() || c.IWARP() {
		return sign, proof
	}
	seen, gaps := c.Showed(record.OutOfOrder), c.Showed(record.SequenceError)
	out, exact := c.Figures(c.Role)
	there, compared := c.endedThere()
	late := &there[record.OutOfOrder]
	switch {
	case seen.Count > 0 && seen.Count >= gaps.Count && 2*seen.Count >= c.Tally.Count:
		return shownBy(seen.First.Witness), All(c.Whole(), Proven(seen.Count > 1 || c.Tally.Count == 1 && c.SawStart().Holds(), TooFew))
	case !compared || gaps.Count == 0:
		return All(Is(gaps.Count > 0), Unsure(Elsewhere)), Unsure(Elsewhere)
	case out.Overtaken == 0 && late.Count == 0, c.path().Estimated && late.Count < there[record.SequenceError].Count:
		return All(Is(!exact), Unsure(Missed)), Unsure(Missed)
	case out.Lost > 0 && (exact || 2*out.Overtaken < uint64(gaps.Count)):
		return sign, proof // a sniffer that misses packets makes only a few look lost
	case out.Overtaken > 0:
		sign = shownBy(arrivalOf(out.FirstOvertaken, record.Event{Name: "request"}))
	default:
		sign = shownBy(late.First.Witness)
	}
	return sign, Proven(out.Lost == 0 && (exact || 2*out.Overtaken >= uint64(gaps.Count)), Missed)
}

// Damaged is whether what had to be sent again had arrived, with a bad ICRC.
func (c *Case) Damaged() Fact {
	if c.Stall.Sign == record.Corrupt {
		return shownBy(c.Tally.First.First)
	}
	out, _ := c.Figures(c.Role)
	there, compared := c.endedThere()
	switch {
	case !c.Retransmitted() || !compared || out.Lost > 0 || c.path().AtReceiver.At.Pairs[c.Pair].BadICRCAccepted:
		return Is(false)
	case there[record.Corrupt].Count > 0:
		return shownBy(there[record.Corrupt].First.First)
	}
	return shownBy(arrivalOf(out.FirstDamaged, record.Event{Name: "request"}))
}

// NotReady is whether the receiver held the sender back, by RNR NAKs or a zero window.
// That includes retries whose NAKs only the capture at the receiver has.
func (c *Case) NotReady() Fact {
	if s := c.Stall; s.Sign == record.RNR || s.Sign == record.ZeroWindow {
		return shownBy(s.Signal)
	}
	there, _ := c.endedThere()
	out, _ := c.Figures(c.Role)
	if !c.Retransmitted() || there[record.RNR].Count == 0 || out.Lost+out.Damaged > 0 && there[record.SequenceError].Count+there[record.Timeout].Count > 0 {
		return Is(false)
	}
	return shownBy(there[record.RNR].First.Signal)
}

// IgnoredAtFirst is whether several copies of a request arrived intact before one was answered.
func (c *Case) IgnoredAtFirst() Fact {
	here := c.Showed(record.Timeout)
	if !c.Retransmitted() || c.IWARP() || here.Count == 0 {
		return Is(false)
	}
	ended, compared := c.endedThere()
	out, _ := c.Figures(c.Role)
	seen := &ended[record.Timeout]
	if !compared || seen.Count == 0 {
		return All(Is(!compared && c.Tally.Count == 1 && c.Stall.Retries > 1 && c.Stall.First.PSN() == c.Requests().FirstPSN), Unsure(Elsewhere))
	}
	// One ignored copy could be a response that the sniffer missed. And a message
	// whose last packet is lost is not owed a response, though its first arrives.
	s := seen.Worst
	owed := s.First.Traits().Ends || out.Lost == 0 && !c.path().Estimated
	ignored := s.Retries > 1 && !s.Gap && out.Damaged == 0 && owed && s.First.Sequence == here.Worst.First.Sequence && 2*seen.Count >= here.Count
	return All(shownBy(s.Retry), Is(ignored))
}

// Congestion returns the marks and CNPs on a side's requests. Switches mark on the way, so only a capture past them has the marks.
func (c *Case) Congestion(sender record.Role) (marked, cnps record.Counted) {
	for _, v := range []join.View{c.views.Witness[sender], c.views.Paths[sender].AtReceiver} {
		if v.Connection != nil {
			a := v.Sides[sender].Requests.Anomalies
			if a.Marked.Count > marked.Count {
				marked = a.Marked
			}
			if a.CNPs.Count > cnps.Count {
				cnps = a.CNPs
			}
		}
	}
	return marked, cnps
}
