package view

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// HoldsUp reports whether a finding names a host that others wait for. Nothing fails, so it is a
// note, but to whoever asks why a job is slow it is the answer.
func HoldsUp(f *analyzer.Finding) bool {
	return (f.Check == "late-host" || f.Check == "slow-sender") && len(f.Suspects) > 0
}

// Leads reports whether a finding is worth the first place on a screen.
func Leads(f *analyzer.Finding) bool { return isFault(f) || HoldsUp(f) }

// holdUp returns the clause that keeps a verdict of "healthy" from passing for "fast", or "".
func holdUp(r *analyzer.Report) string {
	var hosts, checks []string
	for i := range r.Findings {
		if f := &r.Findings[i]; HoldsUp(f) {
			if hosts = append(hosts, f.Suspects[0].Address); !slices.Contains(checks, f.Check) {
				checks = append(checks, f.Check)
			}
		}
	}
	switch len(hosts) {
	case 0:
		return ""
	case 1:
		return ", but " + hosts[0] + listCauses(" is slow (%s)", checks)
	}
	return ", but " + someOf(hosts, maxCauses) + listCauses(" are slow (%s)", checks)
}
