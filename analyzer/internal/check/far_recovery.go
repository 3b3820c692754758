package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

type tallies = [len(track.Trouble{}.Tallies)]track.Tally

// recoveries is the case for the explanations of episodes that look like loss from the sender's end.
type recoveries struct {
	*requester
	here *tallies
	// there is the far capture's record of the same requests, and theirs its episodes.
	there  *requester
	theirs tallies
	// out and home are what became of this side's packets, and of the other's.
	out, home align.FlowFigures
}

// farRecoveries explains episodes that ended, and clears the tallies that it has explained.
func farRecoveries(q *requester, here *tallies) (found []*Finding) {
	there := q.received()
	if there == nil || here[track.Gap].Count+here[track.Timeout].Count+here[track.Repeat].Count == 0 {
		return nil
	}
	r := &recoveries{
		requester: q, here: here, there: there, theirs: Tallies(there.Trouble),
		out: q.subject.figures(q.role), home: q.subject.figures(q.role.Peer()),
	}
	r.adoptProven()
	return append(found, r.damagedOnTheWay(), r.overtakenOnTheWay(), r.ignoredAtFirst())
}

// take clears some kinds of episode and returns their sum.
func (r *recoveries) take(kinds ...track.EpisodeKind) (sum track.Tally) {
	for _, kind := range kinds {
		sum, r.here[kind] = merge(sum, r.here[kind]), track.Tally{}
	}
	return sum
}

// adoptProven moves episodes to the cause whose telling packet only the near sniffer missed.
func (r *recoveries) adoptProven() {
	if r.out.Lost+r.out.Damaged > 0 && r.theirs[track.Gap].Count+r.theirs[track.Timeout].Count > 0 {
		return
	}
	switch {
	case r.theirs[track.NotReady].Count > 0 && r.theirs[track.Gap].Count+r.theirs[track.Timeout].Count+r.theirs[track.Repeat].Count == 0:
		lost := r.take(track.Gap, track.Timeout, track.Repeat)
		if waits := &r.here[track.NotReady]; waits.Count > 0 {
			waits.Cost += lost.Cost
		} else {
			*waits = r.there.Trouble.Tallies[track.NotReady]
		}
	case r.home.Lost > 0 && r.subject.Far[r.role.Peer()].NotCaptured == 0:
	case r.Trouble.Tallies[track.Needless].Count > 0 && r.out.Lost == 0 && r.theirs[track.Repeat].Count > 0:
		// Every copy arrives and is answered, and some answers are known to have been merely late.
		all := r.take(track.Needless, track.Timeout, track.Repeat)
		all.First = r.Trouble.Tallies[track.Needless].First
		r.here[track.Needless] = all
	}
}

// damagedOnTheWay holds if what had to be resent had arrived, with a bad ICRC.
func (r *recoveries) damagedOnTheWay() *Finding {
	seen := r.theirs[track.Corrupt]
	if seen.Count+int(r.out.Damaged) == 0 || r.out.Lost > 0 || r.there.out().BadICRCAccepted {
		return nil
	}
	t := r.take(track.Gap, track.Timeout)
	if t.Count == 0 {
		return nil
	}
	f := r.slow(ICRCError, &t, "packets from %v to %v were corrupted on the way %s and sent again, which cost %s",
		r.sender(), r.receiver(), times(t.Count), lasted(t.Cost))
	f.cite(t.First.Original, "first attempt, intact").cite(t.First.Resend, "sent again")
	if seen.Count > 0 {
		f.cite(seen.First.Original, "arrives with a bad ICRC")
	}
	f.citeFrame(arrivalOf(r.out.FirstDamaged), "request", "arrives with a bad ICRC")
	return f.next("the Ethernet FCS held, so look inside the devices on the path; on %v, watch rx_icrc_encapsulated in `rdma statistic show`", r.receiver())
}

func arrivalOf(j align.Journey) record.Moment {
	if j.Fate != align.Arrived {
		return record.Moment{}
	}
	return record.Moment{Frame: record.NewRef(j.Far.File, j.Far.Number)}
}

// overtakenOnTheWay holds if the packets that the receiver asked for again all arrived after all.
func (r *recoveries) overtakenOnTheWay() *Finding {
	seen := r.theirs[track.Overtaken]
	// A far sniffer that misses packets makes a few that were resent look lost.
	sloppy := r.far().NotCaptured > 0
	switch {
	case r.out.Overtaken == 0 && seen.Count == 0:
		return nil
	case r.far().Estimated && seen.Count < r.theirs[track.Gap].Count:
		return nil
	case r.out.Lost > 0 && (!sloppy || 2*r.out.Overtaken < uint64(r.here[track.Gap].Count)):
		return nil
	}
	t := r.take(track.Gap, track.Overtaken)
	if r.theirs[track.Timeout].Count+r.theirs[track.Repeat].Count == 0 && r.home.Lost == 0 {
		t = merge(t, r.take(track.Timeout, track.Repeat)) // the near sniffer missed their NAKs
	}
	if t.Count == 0 {
		return nil
	}
	f := r.overtaken(&t)
	f.cite(t.First.Original, "leaves in order").cite(t.First.NAK, "the receiver takes the gap for loss").cite(t.First.Resend, "sent again")
	switch original, j := t.First.Original, r.far().JourneyOf(t.First.Original.Frame); {
	case j.Overtaken:
		original.Moment = arrivalOf(j)
		f.cite(original, "the original arrives after all, behind later packets")
	case seen.Count > 0:
		f.cite(seen.First.Witness, "arrives after all, behind later packets")
	default:
		f.citeFrame(arrivalOf(r.out.FirstOvertaken), "request", "arrives after all, behind later packets")
	}
	if r.out.Lost > 0 {
		f.likely().suspect(PacketLoss, "some packets were lost as well", "the capture near %v lacks %s that were resent, but it misses others too",
			r.receiver(), words.Number(r.out.Lost))
	}
	return f
}

// confirmLoss settles a finding of packet loss by what the two captures show.
func confirmLoss(s *Subject, f *Finding) {
	proven := false
	for _, r := range track.Roles {
		far, flow := &s.Far[r], s.figures(r)
		if flow.Lost == 0 {
			continue
		}
		count := words.Count(flow.Lost, "packet")
		if far.Estimated || far.NotCaptured > 0 {
			count = "about " + count
		}
		proven = true
		f.note("%s of this connection left %v and never reached %v", count, far.Src, far.Dst)
		if flow.Overtaken > 0 {
			f.note("%s more came out of order", words.Number(flow.Overtaken))
		}
	}
	if proven {
		f.Likely, f.Candidates = false, nil
	}
}
