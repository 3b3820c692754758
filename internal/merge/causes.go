package merge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxSuspects bounds those of one finding.
const maxSuspects = 8

// kind is what the claims of one cause have in common. Hosts are set only for a fault outside any connection.
type kind struct {
	check    string
	severity analyzer.Severity
	hosts    [2]string
	suspect  analyzer.Suspect
	// serial keeps apart what one report has told apart, such as two reasons for a reject.
	serial int
}

// causes gives one finding for each cause, worst first.
func (m *merger) causes(claims []*claim) []analyzer.Finding {
	type ofReport struct {
		kind
		report int
	}
	var order []kind
	groups, serials := map[kind][]*claim{}, map[ofReport]int{}
	for _, c := range claims {
		k := kind{check: c.Check, severity: c.Severity}
		switch {
		case c.cited != nil && len(c.on) == 0:
			continue
		case c.cited == nil && !c.AboutCapture():
			if copy(k.hosts[:], c.Hosts); len(c.Suspects) > 0 {
				k.suspect = c.Suspects[0]
			}
		}
		if !c.concluded {
			own := ofReport{k, c.report}
			k.serial = serials[own]
			serials[own]++
		}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], c)
	}
	findings := []analyzer.Finding{}
	for _, k := range order {
		findings = append(findings, m.cause(groups[k]))
	}
	slices.SortStableFunc(findings, func(a, b analyzer.Finding) int { return compareFindings(&a, &b) })
	return findings
}

// compareFindings puts the worst first: of errors the earliest, and of others the costliest.
func compareFindings(a, b *analyzer.Finding) int {
	if a.Severity != b.Severity {
		return b.Severity.Rank() - a.Severity.Rank()
	}
	if a.Severity == analyzer.SeverityError {
		return a.Time.Compare(b.Time)
	}
	return cmp.Compare(b.Cost, a.Cost)
}

// holdsEvidence reports whether the claim still stands on the connection that it cites.
func (c *claim) holdsEvidence() bool { return c.cited == nil || slices.Contains(c.on, c.cited.joined) }

// cause words a group of claims by the first of them.
func (m *merger) cause(group []*claim) analyzer.Finding {
	slices.SortStableFunc(group, func(a, b *claim) int { return compareFindings(&a.Finding, &b.Finding) })
	lead := group[max(0, slices.IndexFunc(group, (*claim).holdsEvidence))]
	f := lead.Finding
	f.Notes = renumbered(f.Notes, func(old int) int { return m.idOf(lead.report, old) })
	f.Connections, f.Occurrences, f.Suspects = []int{}, 0, slices.Clip(f.Suspects)
	var on []*joined
	for _, c := range group {
		on, f.Cost = append(on, c.on...), max(f.Cost, c.Cost)
		if f.Occurrences += c.Occurrences; c.Confidence != analyzer.ConfidenceCertain {
			f.Confidence = analyzer.ConfidenceLikely
		}
		for _, s := range c.Suspects {
			if len(f.Suspects) < maxSuspects && !slices.Contains(f.Suspects, s) {
				f.Suspects = append(f.Suspects, s)
			}
		}
	}
	if lead.cited == nil {
		if !f.AboutCapture() {
			f.Occurrences = lead.Occurrences // The others saw the same events.
		}
		if len(m.reports) > 1 {
			f.Notes = slices.Insert(f.Notes, 0, "this is from "+m.someFiles(group, lead))
		}
		return f
	}
	first := lead.cited.joined
	if !lead.holdsEvidence() {
		f.Notes = append(f.Notes, fmt.Sprintf("the evidence is from connection %d, which another report explains better", first.id))
		first = lead.on[0]
	}
	slices.SortFunc(on, func(a, b *joined) int { return a.id - b.id })
	on = slices.Compact(on)
	f.Connections = append(f.Connections, first.id)
	for _, j := range on {
		if j != first {
			f.Connections = append(f.Connections, j.id)
		}
	}
	if f.Headline = alone(f.Headline); len(on) > 1 {
		f.Headline += fmt.Sprintf(" (and %s)", words.Count(len(on)-1, "more connection"))
		if host, n := commonHost(on); n > 0 && f.Severity != analyzer.SeverityNote {
			f.Notes = slices.Insert(f.Notes, 0, involving(host, n, len(on)))
			others := slices.DeleteFunc(slices.Clone(f.Suspects), func(s analyzer.Suspect) bool { return s.Address == host })
			f.Suspects = slices.Insert(others, 0, analyzer.Suspect{Address: host})
		}
	}
	return f
}

func (m *merger) someFiles(group []*claim, lead *claim) string {
	if len(group) == 1 {
		return m.reports[lead.report].file
	}
	return m.reports[lead.report].file + "; " + words.Count(len(group)-1, "more report") + " of the same"
}

// commonHost returns the one address that is at an end of more than two in three
// of some connections, if it has several peers among them, and how many those are.
func commonHost(connections []*joined) (host string, n int) {
	counts, firstPeer, several := map[string]int{}, map[string]string{}, map[string]bool{}
	for _, j := range connections {
		ends := j.sightings[0].ends()
		if ends[0].Address == ends[1].Address {
			continue
		}
		for side, end := range ends {
			peer := ends[1-side].Address
			if counts[end.Address]++; counts[end.Address] == 1 {
				firstPeer[end.Address] = peer
			}
			several[end.Address] = several[end.Address] || peer != firstPeer[end.Address]
		}
	}
	tie := false
	for address, count := range counts {
		if several[address] && 3*count > 2*len(connections) && count >= n {
			host, n, tie = address, count, count == n
		}
	}
	if tie {
		return "", 0
	}
	return host, n
}

func involving(host string, n, of int) string {
	switch {
	case n < of:
		return fmt.Sprintf("%s of the %s involve %s", words.Number(n), words.Number(of), host)
	case n == 2:
		return "both involve " + host
	}
	return fmt.Sprintf("all %s involve %s", words.Number(n), host)
}
