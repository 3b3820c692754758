package merge

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

type merger struct {
	reports   []*Saved
	sightings [][]sighting // by report
	// out gains its connections and findings last.
	out *analyzer.Report
}

// Merge makes one report of at least one. The names may be nil.
func Merge(reports []*Saved, known analyzer.Names) *analyzer.Report {
	reports, copies := distinct(reports)
	if known != nil {
		for _, s := range reports {
			s.unname()
		}
	}
	var r *analyzer.Report
	if len(reports) == 1 {
		r = reports[0].report()
	} else {
		r = merge(reports)
	}
	if copies != nil {
		summary := fmt.Sprintf("%s is of the same captures as %s, and is left out", copies[0][0], copies[0][1])
		if len(copies) > 1 {
			summary += "; so are " + words.Count(len(copies)-1, "more copy")
		}
		r.Relations = append(r.Relations, analyzer.Relation{Kind: analyzer.RelationSame, Captures: []int{}, Summary: summary})
	}
	r.Saved = true
	r.NameHosts(known)
	return r
}

// report returns a saved report as it was.
func (s *Saved) report() *analyzer.Report {
	r := s.Report
	for _, c := range s.Connections {
		c.SetDetail(c.Detail)
		r.Connections = append(r.Connections, c.Connection)
	}
	return &r
}

// distinct leaves out a report that repeats another, which would pass for the other end of all its connections.
func distinct(all []*Saved) (reports []*Saved, copies [][2]string) {
	first := map[string]*Saved{}
	for _, r := range all {
		var key strings.Builder
		packets := uint64(0)
		for _, c := range r.Captures {
			fmt.Fprintln(&key, c.Start.UnixNano(), c.End.UnixNano(), c.Packets)
			packets += c.Packets
		}
		for i := range r.Connections {
			c := &r.Connections[i]
			fmt.Fprintln(&key, c.Client.Address, c.Client.QP, c.Server.Address, c.Server.QP, c.Start.UnixNano())
		}
		if original := first[key.String()]; original != nil && packets > 0 {
			copies = append(copies, [2]string{r.file, original.file})
			continue
		}
		first[key.String()], reports = r, append(reports, r)
	}
	return reports, copies
}

func merge(reports []*Saved) *analyzer.Report {
	sightings, connections := join(reports)
	m := merger{reports: reports, sightings: sightings, out: &analyzer.Report{
		Schema: analyzer.Schema, Relations: []analyzer.Relation{}, Paths: []analyzer.Path{}, Connections: make([]analyzer.Connection, 0, len(connections)),
		Exchanges: []analyzer.Exchange{}, Evictions: []analyzer.Eviction{}, Hosts: []analyzer.Host{},
	}}
	ahead, tied := clocks(len(reports), connections)
	var claims []*claim
	for i, r := range reports {
		r.move(len(m.out.Captures), ahead[i])
		m.take(r)
		claims = append(claims, m.claims(i)...)
	}
	slices.SortStableFunc(connections, func(a, b *joined) int { return a.sightings[0].Start.Compare(b.sightings[0].Start) })
	for i, j := range connections {
		j.id = i + 1
		if made := m.weigh(j); made != nil {
			claims = append(claims, made)
		}
		m.out.Connections = append(m.out.Connections, j.connection())
	}
	m.out.Findings = m.causes(claims)
	m.out.Relations = slices.Insert(m.out.Relations, 0, m.relation(connections, tied, slices.Max(ahead)-slices.Min(ahead)))
	return m.out
}

// take adds what needs no joining.
func (m *merger) take(r *Saved) {
	out := m.out
	for i := range r.Captures {
		// Every host may have captured to the same path, so without a better name one goes by its report's.
		c := &r.Captures[i]
		c.Label = cmp.Or(c.Label, filepath.Base(r.file))
	}
	out.Partial = out.Partial || r.Partial
	out.Captures, out.Paths, out.Hosts = append(out.Captures, r.Captures...), append(out.Paths, r.Paths...), append(out.Hosts, r.Hosts...)
	out.Exchanges, out.Subnets = append(out.Exchanges, r.Exchanges...), append(out.Subnets, r.Subnets...)
	for _, relation := range r.Relations {
		// A job's summary has IDs that no longer hold, and the merge makes it anew.
		if relation.Kind != analyzer.RelationJob {
			relation.Summary = "in " + r.file + ", " + relation.Summary
			out.Relations = append(out.Relations, relation)
		}
	}
	for _, e := range r.Evictions {
		if i := slices.IndexFunc(out.Evictions, func(have analyzer.Eviction) bool { return have.Table == e.Table && have.Limit == e.Limit }); i >= 0 {
			out.Evictions[i].Count += e.Count
		} else if len(out.Evictions) < maxEvictions {
			out.Evictions = append(out.Evictions, e)
		}
	}
}

// maxEvictions is far more tables than an analysis has.
const maxEvictions = 256

// claims hands each finding of a report to its sightings.
func (m *merger) claims(report int) (claims []*claim) {
	r := m.reports[report]
	for _, f := range r.Findings {
		c := &claim{Finding: f, report: report}
		for _, id := range f.Connections {
			s := &m.sightings[report][r.indexOf(id)]
			if c.cited = cmp.Or(c.cited, s); len(s.findings) < maxClaims && !slices.Contains(s.findings, c) {
				s.findings = append(s.findings, c)
			}
		}
		claims = append(claims, c)
	}
	return claims
}

// maxClaims is more findings than an analysis can have on one connection.
const maxClaims = 256

// idOf returns the merged report's ID for one of a saved report's.
func (m *merger) idOf(report, id int) int {
	if i := m.reports[report].indexOf(id); i >= 0 {
		return m.sightings[report][i].joined.id
	}
	return id
}

// end returns when a report's captures end, on the merged report's clock.
func (m *merger) end(report int) (end time.Time) {
	for _, c := range m.reports[report].Captures {
		if last := c.End.Add(-c.ClockOffset); last.After(end) {
			end = last
		}
	}
	return end
}

// relation says how the reports fit together, which connection failed first, and which host the failures share.
func (m *merger) relation(connections []*joined, tied int, spread time.Duration) analyzer.Relation {
	relation := analyzer.Relation{Kind: analyzer.RelationJob}
	for i := range m.out.Captures {
		relation.Captures = append(relation.Captures, i)
	}
	shared := 0
	for _, j := range connections {
		if len(j.sightings) > 1 {
			shared++
		}
	}
	parts := []string{fmt.Sprintf("%s are merged, and share %s of %s", words.Count(len(m.reports), "report"), words.Number(shared), words.Count(len(connections), "connection"))}
	if shared == 0 {
		relation.Kind, parts[0] = analyzer.RelationUnrelated, words.Count(len(m.reports), "report")+" are merged, and share no connection"
	} else if len(m.reports) == 2 {
		relation.Kind = analyzer.RelationEnds
	}
	if failures := m.failures(connections); failures != "" {
		parts = append(parts, failures)
	}
	switch {
	case tied == len(m.reports):
		parts = append(parts, "their clocks differ by up to "+words.Duration(spread)+", and are aligned by the connections' first packets")
	case tied > 1:
		parts = append(parts, "the clocks of only some can be aligned, so the order of events is as good as the hosts' time keeping")
	default:
		parts = append(parts, "their clocks cannot be aligned, so the order of events is as good as the hosts' time keeping")
	}
	relation.Summary = strings.Join(parts, "; ")
	return relation
}

func (m *merger) failures(connections []*joined) string {
	var first *analyzer.Finding
	failed := map[int]bool{}
	for i := range m.out.Findings {
		if f := &m.out.Findings[i]; f.Severity == analyzer.SeverityError && len(f.Connections) > 0 {
			first = cmp.Or(first, f)
			for _, id := range f.Connections {
				failed[id] = true
			}
		}
	}
	if len(failed) < 2 {
		return ""
	}
	c := m.out.Connection(first.Connections[0])
	text := fmt.Sprintf("connection %d, from %s to %s, was the first of %s to fail", c.ID, c.Client.Address, c.Server.Address, words.Number(len(failed)))
	if host, n := commonHost(slices.DeleteFunc(slices.Clone(connections), func(j *joined) bool { return !failed[j.id] })); n > 0 {
		text += ", and " + involving(host, n, len(failed))
	}
	return text
}
