package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// maxVariants bounds the findings of one check and severity; further causes join the last.
	maxVariants = 32
	// sameInstant is how close together failures must begin to suggest one event.
	sameInstant = time.Second
)

// Groups joins findings that share a cause. It keeps only the first of each, so any number may be added.
type Groups struct {
	byCause  map[cause]*group
	variants map[cause]int
	order    []*group
	// healthyClasses counts the untroubled connections by DSCP.
	healthyClasses [64]int
}

type cause struct {
	check    Name
	severity Severity
	variant  string
}

type group struct {
	first       *Finding
	members     int
	connections []int
	occurrences int
	cost        time.Duration
	latest      int64
	// What every member has in common; a field is cleared when one differs.
	hosts  [2]packet.Addr
	common scene
}

// Add takes in a finding.
func (gs *Groups) Add(f *Finding) {
	if gs.byCause == nil {
		gs.byCause, gs.variants = map[cause]*group{}, map[cause]int{}
	}
	kind := cause{check: f.Check, severity: f.Severity}
	key := cause{f.Check, f.Severity, f.variant}
	if gs.byCause[key] == nil && gs.variants[kind] >= maxVariants {
		key.variant = "further causes"
	}
	g := gs.byCause[key]
	if g == nil {
		g = &group{first: f, common: f.scene, hosts: [2]packet.Addr{f.scene.from, f.scene.to}}
		gs.byCause[key], gs.order = g, append(gs.order, g)
		gs.variants[kind]++
	}
	g.add(f)
}

// AddHealthy notes a connection without faults, against which the troubled are compared.
func (gs *Groups) AddHealthy(s *Subject) {
	if wire := &s.From[0].Sides[0].Wire; wire.Fabric == packet.RoCEv2 {
		gs.healthyClasses[wire.DSCP()]++
	}
}

func (g *group) add(f *Finding) {
	if f.Time < g.first.Time {
		g.first = f
	}
	g.members++
	g.connections = append(g.connections, f.Connections...)
	g.occurrences += f.Occurrences
	g.cost += f.Cost
	g.latest = max(g.latest, f.Time)
	for i, host := range g.hosts {
		if host != f.scene.from && host != f.scene.to {
			g.hosts[i] = packet.Addr{}
		}
	}
	if g.common.port != f.scene.port {
		g.common.port = 0
	}
	g.common.hasDSCP = g.common.hasDSCP && f.scene.hasDSCP && g.common.dscp == f.scene.dscp
}

// Findings returns one finding for each cause, worst first.
func (gs *Groups) Findings() []*Finding {
	var found []*Finding
	for _, g := range gs.order {
		found = append(found, g.finding(gs))
		if note := lossyClass(g, gs); note != nil {
			found = append(found, note)
		}
	}
	slices.SortStableFunc(found, compareFindings)
	noteFirstFailure(found)
	for _, f := range found {
		slices.SortStableFunc(f.Evidence, func(a, b Evidence) int {
			return cmp.Or(cmp.Compare(a.Frame.Capture(), b.Frame.Capture()), cmp.Compare(a.Frame, b.Frame))
		})
	}
	return found
}

// noteFirstFailure marks the earliest of several errors, if a later one involves one of its hosts. The findings are in order.
func noteFirstFailure(found []*Finding) {
	var first *Finding
	for _, f := range found {
		switch hosts := f.Hosts(); {
		case f.Severity != Error || len(f.Connections) == 0:
		case first == nil:
			first = f
		case slices.Contains(hosts[:], first.scene.from) || slices.Contains(hosts[:], first.scene.to):
			first.note("connection %d was the first to fail; the later failures may be its effects", first.Connections[0])
			return
		}
	}
}

// compareFindings puts the worse first; among errors the earlier, which may have caused the later, and otherwise the costlier.
func compareFindings(a, b *Finding) int {
	if a.Severity != b.Severity || a.Severity == Error {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Time, b.Time))
	}
	return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Time, b.Time))
}

func (g *group) finding(gs *Groups) *Finding {
	f := g.first
	if g.members == 1 {
		return f
	}
	f.Occurrences, f.Cost = g.occurrences, g.cost
	if len(g.connections) == 0 {
		f.Headline += fmt.Sprintf(" (and %s like it)", words.Number(g.members-1)+" more")
		return f
	}
	lead := f.Connections[0]
	slices.Sort(g.connections)
	f.Connections = append([]int{lead}, slices.DeleteFunc(slices.Compact(g.connections), func(id int) bool { return id == lead })...)
	f.Headline += fmt.Sprintf(" (and %s more %s)", words.Number(g.members-1), words.Plural(g.members-1, "connection"))
	if f.Severity > Note {
		summary := fmt.Sprintf("connection %d was the first of %s", lead, words.Number(g.members))
		if shared := g.shared(gs); len(shared) > 0 {
			summary += "; all " + words.List(shared)
		}
		f.Notes = append([]string{summary}, f.Notes...)
	}
	return f
}

// shared lists what the members have in common.
func (g *group) shared(gs *Groups) (shared []string) {
	switch a, b := g.hosts[0], g.hosts[1]; {
	case !a.IsZero() && !b.IsZero():
		shared = append(shared, fmt.Sprintf("are between %v and %v", a, b))
	case !a.IsZero():
		shared = append(shared, "involve "+a.String())
	case !b.IsZero():
		shared = append(shared, "involve "+b.String())
	}
	if g.common.port != 0 {
		shared = append(shared, fmt.Sprintf("go to port %d", g.common.port))
	}
	if g.ownClass(gs) {
		shared = append(shared, fmt.Sprintf("carry DSCP %d, as no healthy one does", g.common.dscp))
	}
	if spread := time.Duration(g.latest - g.first.Time); spread <= sameInstant && g.first.Severity == Error {
		shared = append(shared, "began to fail within "+lasted(spread))
	}
	return shared
}

// ownClass reports whether the members share a DSCP, and there are healthy connections, and none of those has it.
func (g *group) ownClass(gs *Groups) bool {
	return g.common.hasDSCP && gs.healthyClasses[g.common.dscp] == 0 && gs.healthyClasses != [64]int{}
}
