package live

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// settleTime is how long a finding that is not urgent must last to be announced.
	// The first packets of a connection often look odd until the next ones come.
	settleTime = 2 * time.Second
	// trafficWait is how long a capture, rightly started before the job, may be
	// without RDMA traffic before that is news.
	trafficWait = 30 * time.Second
)

func settling(f *analyzer.Finding) time.Duration {
	if f.Check == "no-rdma-traffic" {
		return trafficWait
	}
	return settleTime
}

// tracker turns a series of reports into updates about findings.
type tracker struct {
	// urgent is the least severity that is announced at once.
	urgent analyzer.Severity
	known  []*tracked
	lastID int
	// counts has the findings announced, under each label that they have had.
	counts map[Label]uint64
}

type tracked struct {
	finding *analyzer.Finding
	since   time.Time
	// id is 0, and told is nil, until the finding is announced.
	id   int
	told *analyzer.Finding
	// toldFailed says that its first connection had failed when it was last told.
	toldFailed bool
}

// identity is what stays the same about a finding from one report to the next.
type identity struct {
	check      string
	connection int
	frame      uint64
}

func identify(f *analyzer.Finding) identity {
	switch {
	case len(f.Connections) > 0:
		return identity{check: f.Check, connection: f.Connections[0]}
	case len(f.Evidence) > 0:
		return identity{check: f.Check, frame: f.Evidence[0].Frame}
	}
	return identity{check: f.Check}
}

// observe returns what is new in the report.
func (t *tracker) observe(r *analyzer.Report, now time.Time) []Update {
	current, gone := t.match(r, now)
	t.known = current
	var updates []Update
	for _, old := range adopt(current, gone) {
		if old.told != nil && remembers(r, old.finding) {
			updates = append(updates, Update{Kind: KindCleared, ID: old.id, Finding: old.finding, Message: "it no longer holds"})
		}
	}
	for _, k := range current {
		if u, ok := t.announce(k, firstKnown(r, k.finding), now); ok {
			updates = append(updates, u)
		}
	}
	return updates
}

// match pairs the report's findings with the known ones of the same identity.
func (t *tracker) match(r *analyzer.Report, now time.Time) (current, gone []*tracked) {
	waiting := make(map[identity][]*tracked, len(t.known))
	for _, k := range t.known {
		waiting[identify(k.finding)] = append(waiting[identify(k.finding)], k)
	}
	matched := make(map[*tracked]bool, len(t.known))
	for _, f := range r.Findings {
		k, id := &tracked{since: now}, identify(&f)
		if same := waiting[id]; len(same) > 0 {
			k, waiting[id] = same[0], same[1:]
		}
		// A copy, so that an old finding does not keep its whole report alive.
		k.finding, matched[k] = &f, true
		current = append(current, k)
	}
	return current, slices.DeleteFunc(t.known, func(k *tracked) bool { return matched[k] })
}

// adopt hands the history of each vanished finding to a current one that took
// over a connection of it, and returns those that have no heir.
func adopt(current, gone []*tracked) (orphans []*tracked) {
	if len(gone) == 0 {
		return nil
	}
	byConnection := map[int][]*tracked{}
	for _, k := range current {
		for _, id := range k.finding.Connections {
			byConnection[id] = append(byConnection[id], k)
		}
	}
	for _, old := range gone {
		switch heir := findHeir(old.finding, byConnection); {
		case heir == nil:
			orphans = append(orphans, old)
		case heir.told == nil && (old.told != nil || heir.finding.Check == old.finding.Check):
			heir.id, heir.told, heir.toldFailed, heir.since = old.id, old.told, old.toldFailed, old.since
		}
	}
	return orphans
}

// findHeir prefers the same check. A note explains no fault, so it replaces none.
func findHeir(old *analyzer.Finding, byConnection map[int][]*tracked) (heir *tracked) {
	isNote := func(f *analyzer.Finding) bool { return f.Severity == analyzer.SeverityNote }
	for _, id := range old.Connections {
		for _, k := range byConnection[id] {
			if k.finding.Check == old.Check {
				return k
			}
			if heir == nil && k.told == nil && !isNote(k.finding) && !isNote(old) {
				heir = k
			}
		}
	}
	return heir
}

// remembers tells a finding that was withdrawn from one that was evicted with its connections.
func remembers(r *analyzer.Report, f *analyzer.Finding) bool {
	return len(f.Connections) == 0 || firstKnown(r, f) != nil
}

// firstKnown returns a copy of the first of the finding's connections that the report has, or nil.
func firstKnown(r *analyzer.Report, f *analyzer.Finding) *analyzer.Connection {
	for _, id := range f.Connections {
		if c := r.Connection(id); c != nil {
			return new(*c)
		}
	}
	return nil
}

func (t *tracker) announce(k *tracked, first *analyzer.Connection, now time.Time) (Update, bool) {
	f, told := k.finding, k.told
	failed := first != nil && first.Verdict == analyzer.VerdictFailed && first.Cause == f.Check
	u := Update{Kind: KindChanged, Finding: f, Connection: first}
	switch {
	case told == nil && f.Severity.Rank() < t.urgent.Rank() && now.Sub(k.since) < settling(f):
		return u, false
	case told == nil:
		t.lastID++
		k.id, u.Kind = t.lastID, KindFinding
	case f.Check != told.Check:
		u.Kind, u.Message = KindReplaced, fmt.Sprintf("%s[%s] replaces %s[%s]", f.Severity, f.Check, told.Severity, told.Check)
	case f.Severity != told.Severity:
		u.Message = fmt.Sprintf("its severity went from %s to %s", told.Severity, f.Severity)
	case failed && !k.toldFailed:
		u.Message = fmt.Sprintf("connection %d has now failed", first.ID)
	case f.Confidence != told.Confidence:
		u.Message = fmt.Sprintf("it is now %s", f.Confidence)
	case len(f.Connections) >= 2*max(len(told.Connections), 1):
		// By doubling, so that a cause on 500 connections makes nine updates.
		u.Message = "it now affects " + words.Count(len(f.Connections), "connection")
	default:
		return u, false
	}
	if told == nil || f.Check != told.Check || f.Severity != told.Severity {
		t.counts[Label{f.Check, f.Severity}]++
	}
	k.told, k.toldFailed, u.ID = f, failed, k.id
	return u, true
}
