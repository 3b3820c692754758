// Package diff sets the connections of a run that works beside those of a run
// that fails, and puts first the differences that could explain the failure.
package diff

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// Schema is the version of the JSON form of a [Comparison].
const Schema = 1

// Comparison is what differs between two runs. Its slices are never nil.
type Comparison struct {
	Schema int `json:"schema"`
	Good   Run `json:"good"`
	Bad    Run `json:"bad"`
	// Differences that could explain the bad run's faults come first, the likeliest at the top.
	Differences []Difference `json:"differences"`
	// Same names the properties that are known of both runs and do not differ.
	Same []string `json:"same"`
	// Unknown names the properties that only one of the runs shows.
	Unknown []string `json:"unknown"`
	// Fabric is nil unless both runs show an InfiniBand subnet.
	Fabric *Fabric `json:"fabric,omitempty"`
}

// Run is one side of a comparison.
type Run struct {
	Captures    []string `json:"captures"`
	Connections int      `json:"connections"`
	// Compared is how many of them the values are taken from. Of the bad run,
	// only the troubled ones count, if there are any.
	Compared int     `json:"compared"`
	Faults   []Fault `json:"faults"`
	// Figures are of all its connections.
	Figures analyzer.Figures `json:"figures"`
}

// Fault is an error or a warning about a run.
type Fault struct {
	Check    string            `json:"check"`
	Severity analyzer.Severity `json:"severity"`
	Headline string            `json:"headline"`
}

// Difference is a property of which the bad run has a value that the good run has not.
type Difference struct {
	Name string `json:"name"`
	// Side is "client", "server" or "both".
	Side string `json:"side"`
	Good string `json:"good"`
	Bad  string `json:"bad"`
	// Explains is the check of the bad run that this could explain, and Why says how.
	Explains string `json:"explains,omitempty"`
	Why      string `json:"why,omitempty"`

	// larger is set if the bad run has a greater number than any in the good run, and smaller likewise.
	larger, smaller bool
}

// Compare sets two runs side by side.
func Compare(good, bad *analyzer.Report) *Comparison {
	suspects := troubledOrAll(bad.Connections)
	c := &Comparison{
		Schema: Schema, Good: runOf(good, len(good.Connections)), Bad: runOf(bad, len(suspects)),
		Differences: []Difference{}, Same: []string{}, Unknown: []string{}, Fabric: compareFabrics(good, bad),
	}
	if len(good.Connections) == 0 || len(suspects) == 0 {
		return c
	}
	goodProfile, badProfile := profileOf(good.Connections), profileOf(suspects)
	goodProfile.addCommands(good.Commands(good.Connections))
	badProfile.addCommands(bad.Commands(bad.Connections)) // sums over a part would differ from those of the whole
	for _, name := range slices.Concat(goodProfile.names, badProfile.without(goodProfile)) {
		differences, known := differ(name, goodProfile.values[name], badProfile.values[name])
		switch {
		case !known:
			c.Unknown = append(c.Unknown, name)
		case len(differences) == 0:
			c.Same = append(c.Same, name)
		}
		c.Differences = append(c.Differences, differences...)
	}
	c.rank(bad.Findings)
	return c
}

func troubledOrAll(connections []analyzer.Connection) []analyzer.Connection {
	troubled := slices.DeleteFunc(slices.Clone(connections), func(c analyzer.Connection) bool { return !c.Verdict.Troubled() })
	if len(troubled) == 0 {
		return connections
	}
	return troubled
}

func runOf(r *analyzer.Report, compared int) Run {
	run := Run{Captures: []string{}, Connections: len(r.Connections), Compared: compared, Faults: []Fault{}, Figures: r.Total()}
	for _, c := range r.Captures {
		run.Captures = append(run.Captures, c.Name)
	}
	for _, f := range r.Findings {
		if f.Severity != analyzer.SeverityNote {
			run.Faults = append(run.Faults, Fault{f.Check, f.Severity, f.Headline})
		}
	}
	return run
}

// differ compares one property, and says it once if both sides differ alike.
func differ(name string, good, bad *[2]values) (differences []Difference, known bool) {
	if good == nil || bad == nil {
		return nil, false
	}
	for side, label := range sideNames {
		g, b := &good[side], &bad[side]
		if g.isEmpty() || b.isEmpty() {
			continue
		}
		known = true
		if b.departsFrom(g) {
			differences = append(differences, Difference{
				Name: name, Side: label, Good: g.String(), Bad: b.String(),
				larger: b.most > g.most, smaller: b.least < g.least,
			})
		}
	}
	if len(differences) == 2 && differences[0].Good == differences[1].Good && differences[0].Bad == differences[1].Bad {
		differences[0].Side = bothSides
		differences = differences[:1]
	}
	return differences, known
}

// rank moves to the front what could explain a finding, in the order of the
// findings and then of each one's causes.
func (c *Comparison) rank(findings []analyzer.Finding) {
	order := map[string]int{}
	for _, f := range findings {
		for _, cause := range causesOf(f) {
			for i := range c.Differences {
				if d := &c.Differences[i]; d.Explains == "" && cause.fits(d) {
					d.Explains, d.Why = f.Check, cause.why
					order[d.Name+d.Side] = len(order) - len(c.Differences)
				}
			}
		}
	}
	slices.SortStableFunc(c.Differences, func(a, b Difference) int {
		return cmp.Compare(order[a.Name+a.Side], order[b.Name+b.Side])
	})
}
