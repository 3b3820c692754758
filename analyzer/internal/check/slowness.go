package check

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// Tallies returns a side's episodes by kind, with one that the end of the capture cut short.
func Tallies(t *track.Trouble) (tallies [len(track.Trouble{}.Tallies)]track.Tally) {
	tallies = t.Tallies
	if t.Open != nil {
		tallies[t.Open.Kind()].Add(t.Open)
	}
	return tallies
}

// judgeSlowness returns the findings about episodes that the requester got past.
// After a failure the open episode is part of that failure.
func judgeSlowness(q *requester, failed bool) []*Finding {
	all := q.Trouble.Tallies
	if !failed {
		all = Tallies(q.Trouble)
	}
	fold := func(into, from track.EpisodeKind) {
		all[into], all[from] = merge(all[into], all[from]), track.Tally{}
	}
	// One capture proves these two causes only for the episodes whose extra packet it
	// caught. Where most were proven, the rest are the same; where few were, they are chance.
	if 2*all[track.Needless].Count >= all[track.Timeout].Count && all[track.Needless].Count > 0 {
		fold(track.Needless, track.Timeout)
		fold(track.Needless, track.Repeat)
	} else {
		fold(track.Timeout, track.Needless)
	}
	if all[track.Overtaken].Count >= all[track.Gap].Count {
		fold(track.Overtaken, track.Gap)
	}
	if all[track.Corrupt].Count > 0 && q.out().BadICRCAccepted {
		fold(track.Gap, track.Corrupt)
	}

	found := farRecoveries(q, &all)
	for _, judge := range []struct {
		kind    track.EpisodeKind
		explain func(*requester, *track.Tally) *Finding
	}{
		{track.NotReady, receiverSlow},
		{track.Needless, ackTimeoutTooShort},
		{track.Overtaken, reordering},
		{track.Corrupt, corruptedAndResent},
		{track.Paused, paused},
		{track.OutOfCredit, creditStall},
	} {
		if t := &all[judge.kind]; t.Count > 0 {
			found = append(found, judge.explain(q, t))
		}
	}
	found = append(found, packetLoss(q, all[track.Gap], all[track.Timeout], all[track.Repeat]), congestion(q), harmlessReordering(q))
	if !failed && q.Packets == 0 {
		found = append(found, refusalsOnly(q))
	}
	return slices.DeleteFunc(found, func(f *Finding) bool { return f == nil })
}

// merge adds two tallies. The first one's examples stay, if it has any.
func merge(a, b track.Tally) track.Tally {
	if a.Count == 0 {
		return b
	}
	a.Count += b.Count
	a.Resent += b.Resent
	a.Cost += b.Cost
	a.Timeouts += b.Timeouts
	a.TimedOut += b.TimedOut
	a.MostRounds = max(a.MostRounds, b.MostRounds)
	return a
}

// slow begins a warning about a tally.
func (q *requester) slow(check Name, t *track.Tally, format string, args ...any) *Finding {
	f := q.finding(check, Warning, format, args...)
	f.Time, f.Cost, f.Occurrences = t.First.Start, t.Cost, t.Count
	return f
}

// refusalsOnly reports NAKs whose requests the capture does not hold, as on a one-way mirror.
func refusalsOnly(q *requester) *Finding {
	t := q.Trouble
	var f *Finding
	switch {
	case t.RNRNAKs.Count > 0:
		f = q.finding(ReceiverNotReady, Warning, "%v had no receive posted, %s", q.receiver(), times(t.RNRNAKs.Count))
		f.cite(t.FirstRNR, "wait %s", lasted(t.FirstRNR.Syndrome.RNRTimer().Duration()))
		f.next("on %v, post receives before accepting, and repost them as they complete", q.receiver())
	case t.SequenceNAKs.Count > 0:
		f = q.finding(PacketLoss, Warning, "%v missed packets from %v, %s", q.receiver(), q.sender(), times(t.SequenceNAKs.Count))
		q.adviseOnLoss(f.cite(t.FirstNAK, "asks for a resend from here"))
	default:
		return nil
	}
	return f.note("the requests are not in the capture, so neither is what this cost, nor how it ended")
}
