package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Verdict is the state of a connection when the capture ends.
type Verdict uint8

// The verdicts, in the order in which one overrules another. A wait that is cut short
// overrules those that recovered, since the connection cannot be said to have got through.
const (
	Healthy Verdict = iota
	Degraded
	Unknown
	Stalled
	Failed
)

// Judgement is what the checks say of a connection.
type Judgement struct {
	Verdict Verdict
	// Findings come worst first. At most one is of a wait that did not recover, and there is one for each check.
	Findings []*Finding
	// Cause names the check behind the verdict, if that found a fault.
	Cause    string
	TimeLost []TimeLost
}

// Judge explains the cases of a connection.
func Judge(job *evidence.Job, views *evidence.Views) (j Judgement) {
	var room [4]*Case
	var halt *Finding
	for _, c := range job.Cases(room[:0], views) {
		before := len(j.Findings)
		j.Findings = appendFindings(j.Findings, c)
		explained := len(j.Findings) > before
		if c.Outcome != evidence.Uneventful && (!explained || j.Findings[before].Cost > 0) {
			j.TimeLost = addTimeLost(j.TimeLost, c)
		}
		if explained && c.Outcome > evidence.Recovered {
			if f := j.Findings[before]; halt == nil || compareFindings(f, halt) < 0 {
				halt = f
			}
			j.Findings = j.Findings[:before]
		}
	}
	if halt != nil {
		j.Findings = append(j.Findings, halt)
	}
	j.Findings = oneForEachCheck(j.Findings)
	for _, f := range j.Findings {
		if v := verdictOf(f); v > j.Verdict {
			if j.Verdict = v; f.Severity > Note {
				j.Cause = f.Check.Name
			}
		}
	}
	if j.Verdict == Healthy && !evidence.Confirmed(views) || j.Verdict == Degraded && evidence.RetransmissionUnacknowledged(views) {
		j.Verdict = Unknown
	}
	return j
}

func verdictOf(f *Finding) Verdict {
	switch {
	case f.Outcome == evidence.CutShort:
		return Unknown
	case f.Severity == Note:
		return Healthy
	case f.Outcome == evidence.Stalled:
		return Stalled
	case f.Severity == Error:
		return Failed
	}
	return Degraded
}

// oneForEachCheck orders a connection's findings, and folds those of one check into the worst.
func oneForEachCheck(found []*Finding) []*Finding {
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
		k := kept[i]
		k.Occurrences, k.Outcome, k.End = k.Occurrences+f.Occurrences, max(k.Outcome, f.Outcome), max(k.End, f.End)
		if k.Cost = min(k.Cost+f.Cost, max(k.Cost, time.Duration(k.End-min(k.Time, f.Time)))); f.Severity > Note {
			k.note("also: %s", f.Headline)
		}
	}
	return kept
}

// compareFindings puts the worse first. Among errors, a named cause comes before a fallback,
// and the earlier before the later, which it may have caused. Otherwise the costlier comes first.
func compareFindings(a, b *Finding) int {
	vague := func(f *Finding) int {
		if f.Check == &noResponse || f.Check == &connectionAborted {
			return 1
		}
		return 0
	}
	if a.Severity != b.Severity || a.Severity == Error {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), vague(a)-vague(b), cmp.Compare(a.Time, b.Time))
	}
	return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Time, b.Time))
}

// JudgeVantage returns the findings that belong to no connection, and those about the capture itself.
// halted says whether a connection between two hosts has failed, or is still waiting.
func JudgeVantage(job *evidence.Job, s *record.Snapshot, halted func(record.HostPair) bool) (found []*Finding) {
	for _, c := range job.VantageCases(s, halted) {
		found = appendFindings(found, c)
	}
	return found
}

// JudgeJob returns the findings that take all the captures together.
func JudgeJob(job *evidence.Job) (found []*Finding) {
	for _, c := range job.CollectiveCases() {
		found = appendFindings(found, c)
	}
	return found
}
