package check

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Job is what the checks of one connection may know about the others.
type Job struct {
	// accepted holds the latest handshake that a server accepted from a client on a service.
	accepted map[attempt]*track.Connection
}

// NewJob gathers those facts from every vantage point.
func NewJob(vantages []*track.Snapshot) *Job {
	job := &Job{accepted: map[attempt]*track.Connection{}}
	for _, v := range vantages {
		job.noteAccepted(v.Connections)
		job.noteAcceptedStreams(v.Connections)
	}
	return job
}

// Judge returns a connection's findings, worst first. It has at most one error,
// since whatever follows a failure is its effect, and one finding of each check.
func (job *Job) Judge(s *Subject) []*Finding {
	found := corroborate(s, job.judge(s))
	for _, f := range found {
		f.Time = s.Clocks.Began(f)
	}
	return found
}

func (job *Job) judge(s *Subject) []*Finding {
	if s.Setup.Stream != nil {
		return tidy(job.judgeStream(s))
	}
	var found []*Finding
	add := func(f *Finding) {
		if f != nil {
			found = append(found, f)
		}
	}
	add(job.judgeSetup(s))
	if len(found) > 0 && (found[0].Severity == Error || s.Setup.Handshake.Saw(track.REJ)) {
		return found
	}
	failure := judgeFailure(s)
	add(failure)
	for _, r := range track.Roles {
		if q := s.troubled(r); q != nil {
			found = append(found, judgeSlowness(q, failure != nil)...)
		}
	}
	if failure == nil {
		add(commandUnanswered(s))
		add(judgeClose(s))
		add(connectionUnused(s.Setup))
	}
	add(riskyParameters(s.Setup))
	add(trafficClassMismatch(s))
	weaken(s, found)
	return tidy(found)
}

// failures are the ways in which a side's requests can come to an end, the most telling first.
var failures = []func(*requester) *Finding{
	judgeRefusal,
	psnMismatch,
	receiverNeverReady,
	connectionAborted,
	judgeSilence,
	pausedForGood,
}

// judgeFailure returns the one failure of a connection. If both sides failed,
// a named cause beats mere silence, and then the earlier beats the later.
func judgeFailure(s *Subject) *Finding {
	var worst *Finding
	for _, r := range track.Roles {
		q := s.troubled(r)
		if q == nil {
			continue
		}
		f := firstProven(q, failures)
		switch {
		case f == nil:
		case worst == nil, vague(worst) && !vague(f), vague(worst) == vague(f) && s.Clocks.Began(f) < s.Clocks.Began(worst):
			worst = f
		}
	}
	return worst
}

func vague(f *Finding) bool { return f.Check == NoResponse || f.Check == ConnectionAborted }

// tidy orders a connection's findings, and folds those of one check into the worst.
func tidy(found []*Finding) []*Finding {
	if len(found) < 2 {
		return found
	}
	slices.SortStableFunc(found, compareFindings)
	kept := found[:0]
	for _, f := range found {
		i := slices.IndexFunc(kept, func(k *Finding) bool { return k.Check == f.Check })
		if i < 0 {
			kept = append(kept, f)
			continue
		}
		kept[i].Occurrences += f.Occurrences
		kept[i].Cost += f.Cost
		if f.Severity > Note {
			kept[i].note("also: %s", f.Headline)
		}
	}
	return kept
}

// Confirmed reports whether the capture shows the connection working, which the mere absence of findings does not.
func (s *Subject) Confirmed() bool {
	if s.Setup.Stream != nil {
		return streamConfirmed(s)
	}
	for _, r := range track.Roles {
		if s.From[r].Sides[r].Requests.Answers > 0 {
			return true
		}
	}
	h := s.Setup.Handshake
	return h != nil && (h.Saw(track.RTU) || h.Saw(track.DREP) || h.Saw(track.REJ))
}

// JudgeVantage returns the findings that belong to no connection, and those about the capture itself.
// troubled says whether a connection between two hosts already has an error.
func (job *Job) JudgeVantage(v *track.Snapshot, troubled func(record.HostPair) bool) []*Finding {
	var found []*Finding
	for _, c := range v.Lookups {
		s := SeenOnce(View{c, v})
		found = append(found, job.judgeSetup(&s))
	}
	unresolved := neighborsUnresolved(v, troubled)
	if !slices.ContainsFunc(unresolved, func(f *Finding) bool { return f.Severity == Error }) {
		found = append(found, noRDMATraffic(v))
	}
	found = append(found, unresolved...)
	found = append(found, madsUnanswered(v)...)
	found = append(found, madErrors(v)...)
	found = append(found, pauseFramesSeen(v), captureLoss(v), captureDuplicates(v), captureOneWay(v), captureTruncated(v))
	return slices.DeleteFunc(found, func(f *Finding) bool { return f == nil })
}

// weaken marks the findings that rest on an absent packet, where the capture is known to miss packets.
func weaken(s *Subject, found []*Finding) {
	for _, f := range found {
		switch f.Check {
		case NoResponse, PacketLoss, ConnectionAborted, CommandUnanswered, ConnectionUnused, DisconnectUnanswered, MTUBlackHole:
		default:
			continue
		}
		if _, ok := oneWay(s.Setup); ok {
			f.likely().note("the capture holds only one direction, so an answer that would explain this cannot be seen")
		} else if missed := Missed(s.Setup.Connection); missed.Count > 0 {
			f.likely().note("the sniffer missed %s of this connection, and one that would explain this may be among them",
				words.Count(missed.Count, "packet"))
		}
	}
}
