package view

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// WorstFirst orders connections by verdict. Among the degraded, those that
// resent the most come first, among the unknown those that were retrying, among
// the healthy the busiest, and among others the oldest.
func WorstFirst(a, b *analyzer.Connection) int {
	if a.Verdict != b.Verdict {
		return b.Verdict.Rank() - a.Verdict.Rank()
	}
	switch a.Verdict {
	case analyzer.VerdictDegraded:
		return cmp.Or(cmp.Compare(b.Resent, a.Resent), a.ID-b.ID)
	case analyzer.VerdictUnknown:
		return cmp.Or(min(len(b.Cause), 1)-min(len(a.Cause), 1), a.ID-b.ID)
	case analyzer.VerdictHealthy:
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), a.ID-b.ID)
	}
	return a.ID - b.ID
}

// fewEnough is the most connections that Worst keeps in order by insertion.
const fewEnough = 256

// Worst returns the first n connections by WorstFirst. For a small n it takes
// one pass, and sorts no more than those.
func Worst(r *analyzer.Report, n int) []*analyzer.Connection {
	n = min(n, len(r.Connections))
	if n > fewEnough {
		all := InOrder(r)
		slices.SortFunc(all, WorstFirst)
		return all[:n]
	}
	worst := make([]*analyzer.Connection, 0, n+1)
	for i := 0; n > 0 && i < len(r.Connections); i++ {
		c := &r.Connections[i]
		if len(worst) == n && WorstFirst(c, worst[n-1]) > 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(worst, c, WorstFirst)
		worst, _ = atMost(slices.Insert(worst, at, c), n)
	}
	return worst
}

// InOrder returns every connection, by ID.
func InOrder(r *analyzer.Report) []*analyzer.Connection {
	all := make([]*analyzer.Connection, len(r.Connections))
	for i := range all {
		all[i] = &r.Connections[i]
	}
	return all
}

// WorstPaths returns the paths, first those on which the most happened.
func WorstPaths(r *analyzer.Report) []analyzer.Path {
	paths := slices.Clone(r.Paths)
	slices.SortStableFunc(paths, func(p, q analyzer.Path) int {
		return cmp.Or(cmp.Compare(q.Lost, p.Lost), cmp.Compare(q.Reordered, p.Reordered), len(q.Rewrites)-len(p.Rewrites))
	})
	return paths
}

// FindingsOf returns the findings that touch a connection, worst first.
func FindingsOf(r *analyzer.Report, id int) []*analyzer.Finding {
	var findings []*analyzer.Finding
	for i := range r.Findings {
		if slices.Contains(r.Findings[i].Connections, id) {
			findings = append(findings, &r.Findings[i])
		}
	}
	return findings
}

// Exemplars returns the IDs of at most n troubled connections that are worth a
// ladder: first those that the findings take their evidence from, then the worst.
func Exemplars(r *analyzer.Report, n int) []int {
	var ids []int
	consider := func(c *analyzer.Connection) {
		if c != nil && c.Verdict.Troubled() && len(ids) < n && !slices.Contains(ids, c.ID) {
			ids = append(ids, c.ID)
		}
	}
	for i := range r.Findings {
		consider(FirstConnection(r, &r.Findings[i]))
	}
	if len(ids) == n || len(r.Findings) == 0 {
		return ids
	}
	for _, c := range Worst(r, n) {
		consider(c)
	}
	return ids
}

// FirstConnection returns the connection that a finding takes its evidence from, or nil.
func FirstConnection(r *analyzer.Report, f *analyzer.Finding) *analyzer.Connection {
	if len(f.Connections) == 0 {
		return nil
	}
	return r.Connection(f.Connections[0])
}
