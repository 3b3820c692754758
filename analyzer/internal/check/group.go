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
	// maxSuspects bounds those of one finding.
	maxSuspects = 8
	// sameInstant is how close together failures must begin to suggest one event.
	sameInstant = time.Second
)

// Causes joins findings that share a cause. It keeps the text of one finding of each, so any number may be added.
type Causes struct {
	groups   map[cause]*group
	variants map[cause]int
	order    []*group
}

type cause struct {
	check    *Check
	severity Severity
	variant  string
}

type group struct {
	// lead is the first to fail or, if none failed, the one that lost most time.
	lead *Finding
	// likely and symptom are those of the least sure member.
	likely      bool
	symptom     Symptom
	connections []int
	occurrences int
	waits       []wait
	suspects    []Suspect
	// common is what every member has in common; a field is cleared when one differs.
	common Location
}

// wait is the time that one member lost, and the span in which it did.
type wait struct {
	from, to int64
	cost     time.Duration
}

// Add takes in a finding.
func (cs *Causes) Add(f *Finding) {
	if cs.groups == nil {
		cs.groups, cs.variants = map[cause]*group{}, map[cause]int{}
	}
	kind, key := cause{f.Check, f.Severity, ""}, cause{f.Check, f.Severity, f.variant}
	if cs.groups[key] == nil && cs.variants[kind] >= maxVariants {
		key.variant = "further causes"
	}
	g := cs.groups[key]
	if g == nil {
		g = &group{lead: f, common: f.Location, symptom: f.Symptom}
		cs.groups[key], cs.order = g, append(cs.order, g)
		cs.variants[kind]++
	}
	g.add(f)
}

func (g *group) add(f *Finding) {
	if compareFindings(f, g.lead) < 0 {
		g.lead = f
	}
	if g.likely = g.likely || f.Likely; g.symptom.Happened && !f.Symptom.Happened {
		g.symptom = f.Symptom
	}
	g.connections, g.occurrences, g.waits = append(g.connections, f.Connections...), g.occurrences+f.Occurrences, append(g.waits, wait{f.Time, f.End, f.Cost})
	for _, s := range f.Suspects {
		if len(g.suspects) < maxSuspects && !slices.Contains(g.suspects, s) {
			g.suspects = append(g.suspects, s)
		}
	}
	for _, host := range []*packet.Addr{&g.common.From, &g.common.To} {
		if *host != f.Location.From && *host != f.Location.To {
			*host = packet.Addr{}
		}
	}
	if g.common.port != f.Location.port {
		g.common.port = 0
	}
}

// Findings returns one finding for each cause, worst first.
func (cs *Causes) Findings() (found []*Finding) {
	for _, g := range cs.order {
		f := g.finding()
		slices.SortStableFunc(f.Evidence, func(a, b Evidence) int { return cmp.Compare(a.Frame, b.Frame) })
		found = append(found, f)
	}
	slices.SortStableFunc(found, compareFindings)
	noteFirstFailure(found)
	return found
}

// noteFirstFailure marks the earliest of several errors, if a later one involves one of its hosts.
func noteFirstFailure(found []*Finding) {
	failures := slices.DeleteFunc(slices.Clone(found), func(f *Finding) bool { return f.Severity != Error || len(f.Connections) == 0 })
	if len(failures) < 2 {
		return
	}
	first := slices.MinFunc(failures, func(a, b *Finding) int { return cmp.Compare(a.Time, b.Time) })
	involves := func(host packet.Addr) bool { return host == first.Location.From || host == first.Location.To }
	if slices.ContainsFunc(failures, func(f *Finding) bool { return f != first && (involves(f.Location.From) || involves(f.Location.To)) }) {
		first.note("connection %d was the first to fail; the later failures may be its effects", first.Connections[0])
	}
}

func (g *group) finding() *Finding {
	f, members := g.lead, len(g.waits)
	if members == 1 {
		return f
	}
	if g.likely && !f.Likely {
		f.note("the packets show this for the case that is cited, and for some of the others they only point to it")
	}
	if !g.symptom.Happened && f.Symptom.Happened {
		f.Symptom = g.symptom
	}
	f.Likely, f.Occurrences, f.Cost, f.Suspects = g.likely, g.occurrences, g.timeLost(), g.likeliestSuspects()
	if f.Time = g.waits[0].from; len(g.connections) == 0 {
		f.say(" (and %s more like it)", words.Number(members-1))
		return f
	}
	lead := f.Connections[0]
	slices.Sort(g.connections)
	f.Connections = append([]int{lead}, slices.DeleteFunc(slices.Compact(g.connections), func(id int) bool { return id == lead })...)
	f.say(" (and %s more %s)", words.Number(members-1), words.Plural(members-1, "connection"))
	if f.Severity > Note {
		summary := fmt.Sprintf("connection %d was the %s of %s", lead, map[Severity]string{Error: "first", Warning: "worst"}[f.Severity], words.Number(members))
		if shared := g.shared(); len(shared) > 0 {
			summary += "; all " + words.List(shared)
		}
		f.Notes = slices.Insert(f.Notes, 0, summary)
	}
	return f
}

// timeLost counts once the time in which several members waited together. It sorts the waits.
func (g *group) timeLost() (total time.Duration) {
	slices.SortFunc(g.waits, func(a, b wait) int { return cmp.Compare(a.from, b.from) })
	for rest := g.waits; len(rest) > 0; {
		run := rest[0]
		for rest = rest[1:]; len(rest) > 0 && rest[0].from <= run.to; rest = rest[1:] {
			run.to, run.cost = max(run.to, rest[0].to), run.cost+rest[0].cost
		}
		total += max(0, min(run.cost, time.Duration(run.to-run.from)))
	}
	return total
}

// likeliestSuspects puts first the one host that connections to several others have in common, then the lead's.
func (g *group) likeliestSuspects() (suspects []Suspect) {
	if a, b := g.common.From, g.common.To; a.IsZero() != b.IsZero() && g.lead.Severity > Note && len(g.connections) > 0 && len(g.suspects) == 0 {
		return []Suspect{{Address: cmp.Or(a, b)}}
	}
	for _, s := range slices.Concat(g.lead.Suspects, g.suspects) {
		if len(suspects) < maxSuspects && !slices.Contains(suspects, s) {
			suspects = append(suspects, s)
		}
	}
	return suspects
}

// shared lists what the members have in common.
func (g *group) shared() (shared []string) {
	switch a, b := g.common.From, g.common.To; {
	case !a.IsZero() && !b.IsZero():
		shared = append(shared, fmt.Sprintf("are between %v and %v", a, b))
	case !a.IsZero() || !b.IsZero():
		shared = append(shared, "involve "+cmp.Or(a, b).String())
	}
	if g.common.port != 0 {
		shared = append(shared, fmt.Sprintf("go to port %d", g.common.port))
	}
	if spread := time.Duration(g.waits[len(g.waits)-1].from - g.waits[0].from); spread <= sameInstant && g.lead.Severity == Error {
		shared = append(shared, "began to fail within "+lasted(spread))
	}
	return shared
}
