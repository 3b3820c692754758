package analyzer

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxNamed is how many captures a summary names.
const maxNamed = 3

// summarist puts a placement into words.
type summarist struct {
	*join.Placement
	report *Report
}

func relationsOf(p *join.Placement, r *Report) []Relation {
	s := summarist{Placement: p, report: r}
	relations := []Relation{}
	var apart []int
	for _, group := range p.Groups {
		if len(group) > 0 {
			apart = append(apart, group[0])
		}
		if len(group) > 1 {
			relations = append(relations, s.together(group))
		}
	}
	for _, v := range p.Layout.Vantages {
		if len(v.Opposite) > 0 {
			relations = append(relations, s.tap(v.Parts))
		}
		for _, files := range [][]int{v.Files[:len(v.Files)-len(v.Opposite)], v.Opposite} {
			if len(files) > 1 {
				relations = append(relations, s.rotated(files))
			}
		}
	}
	for _, c := range p.Layout.Copies {
		relations = append(relations, s.copied(c))
	}
	if len(apart) > 1 {
		relations = append(relations, s.unrelated(apart))
	}
	return relations
}

// ShortName returns as little of a capture's path as tells it from the others.
func (r *Report) ShortName(file int) string {
	switch c := &r.Captures[file]; {
	case c.Name == standardInput:
		return "standard input"
	case c.Format == "": // no file
		return c.Name
	}
	return words.ShortPath(r.Captures[file].Name, func(yield func(string) bool) {
		for i := 0; i < len(r.Captures) && yield(r.Captures[i].Name); {
			i++
		}
	})
}

func (s *summarist) assumed() RelationKind { return s.report.source.opts.Relation }

func (s *summarist) list(files []int) string {
	var names []string
	for _, file := range files[:min(len(files), maxNamed)] {
		names = append(names, s.report.ShortName(file))
	}
	if more := len(files) - maxNamed; more > 0 {
		names = append(names, words.Number(more)+" more")
	}
	return words.List(names)
}

// firstFiles returns the file that stands for each vantage point.
func (s *summarist) firstFiles(vantages []int) (files []int) {
	for _, v := range vantages {
		files = append(files, s.Layout.Vantages[v].Files[0])
	}
	return files
}

func (s *summarist) nameOf(vantage int) string {
	return s.report.ShortName(s.Layout.Vantages[vantage].Files[0])
}

func (s *summarist) rotated(files []int) Relation {
	verb := "are"
	if s.assumed() == RelationRotated {
		verb = "are read, as asked, as"
	}
	return Relation{RelationRotated, slices.Clone(files), fmt.Sprintf("%s %s consecutive parts of one capture, in that order", s.list(files), verb)}
}

func (s *summarist) tap(p align.Parts) Relation {
	verb, second := "are", s.report.ShortName(p.Opposite[0])
	if s.assumed() == RelationTap {
		verb = "are read, as asked, as"
	}
	summary := fmt.Sprintf("%s and %s %s the two directions of one link, merged by time", s.report.ShortName(p.Files[0]), second, verb)
	switch {
	case p.Ahead > 0:
		summary += fmt.Sprintf("; the clock of %s is at least %s ahead", second, words.Duration(p.Ahead))
	case p.Ahead < 0:
		summary += fmt.Sprintf("; the clock of %s is at least %s behind", second, words.Duration(-p.Ahead))
	}
	return Relation{RelationTap, slices.Clone(p.Files), summary}
}

func (s *summarist) copied(c align.Copy) Relation {
	summary := fmt.Sprintf("%s holds nothing that %s does not, and is left out", s.report.ShortName(c.File), s.report.ShortName(c.Of))
	switch {
	case s.report.Captures[c.File].Name == s.report.Captures[c.Of].Name:
		summary = s.report.ShortName(c.Of) + " was given twice, and is used once"
	case c.Whole:
		summary = fmt.Sprintf("%s is the same capture as %s, and is left out", s.report.ShortName(c.File), s.report.ShortName(c.Of))
	}
	return Relation{RelationSame, []int{c.Of, c.File}, summary}
}

func (s *summarist) unrelated(vantages []int) Relation {
	files := s.firstFiles(vantages)
	summary := s.list(files) + " share no traffic, and are analysed apart"
	switch {
	case s.assumed() == RelationUnrelated:
		summary = s.list(files) + " are analysed apart, as asked"
	case s.assumed() == RelationEnds:
		summary = s.list(files) + " have no packet in common to set their clocks by, and are analysed apart"
	case !replayable(s.report.source.inputs):
		summary += "; a pipe is never taken for a rotated part, or for one direction of a tap"
	}
	return Relation{RelationUnrelated, files, summary}
}

// together describes vantage points that saw the same traffic.
func (s *summarist) together(group []int) Relation {
	relation := Relation{Kind: RelationEnds}
	for _, v := range group {
		relation.Captures = append(relation.Captures, s.Layout.Vantages[v].Files...)
	}
	var busiest *align.Leg
	hosts := map[packet.Addr]bool{}
	for _, leg := range s.Legs.All {
		if s.Layout.Vantages[leg.Near].Group == group[0] && leg.Sent > 0 {
			hosts[leg.Src], hosts[leg.Dst] = true, true
			if busiest == nil || leg.Sent > busiest.Sent {
				busiest = leg
			}
		}
	}
	if len(group) > 2 && len(hosts) > 2 {
		relation.Kind = RelationJob
		relation.Summary = fmt.Sprintf("%s are one job of %s; %s%s",
			words.Count(len(relation.Captures), "capture"), words.Count(len(hosts), "host"), s.clockSpread(group), s.failures(hosts))
		return relation
	}
	relation.Summary = s.list(s.firstFiles(group)) + " saw the same traffic"
	switch {
	case busiest == nil:
	case busiest.Sided:
		relation.Summary += fmt.Sprintf(", %s nearer %v and %s nearer %v", s.nameOf(busiest.Near), busiest.Src, s.nameOf(busiest.Far), busiest.Dst)
	default:
		relation.Summary += ", though nothing shows which is nearer which host"
	}
	if len(group) == 2 {
		relation.Summary += "; " + s.clockOf(group[1])
	} else {
		relation.Summary += "; " + s.clockSpread(group)
	}
	return relation
}

func (s *summarist) clockOf(vantage int) string {
	// Less drift than this is lost in the jitter of most captures.
	const leastDrift, perMillion = 5e-6, 1e6
	v := s.Layout.Vantages[vantage]
	offset, uncertainty := v.Clock.OffsetAt(v.Start), words.Duration(v.Clock.Uncertainty)
	var text string
	switch {
	case offset.Abs() <= v.Clock.Uncertainty:
		text = "their clocks agree to within " + uncertainty
	case offset > 0:
		text = fmt.Sprintf("the clock of %s is %s ahead, known to within %s", s.nameOf(vantage), words.Duration(offset), uncertainty)
	default:
		text = fmt.Sprintf("the clock of %s is %s behind, known to within %s", s.nameOf(vantage), words.Duration(-offset), uncertainty)
	}
	gained := time.Duration(v.Clock.Drift * float64(v.End-v.Start))
	if math.Abs(v.Clock.Drift) >= leastDrift && gained.Abs() > 2*v.Clock.Uncertainty {
		text += fmt.Sprintf(", and they drift apart by %.0f ppm", math.Abs(v.Clock.Drift)*perMillion)
	}
	return text
}

func (s *summarist) clockSpread(group []int) string {
	var least, most, uncertainty time.Duration
	for _, i := range group {
		v := s.Layout.Vantages[i]
		offset := v.Clock.OffsetAt(v.Start)
		least, most, uncertainty = min(least, offset), max(most, offset), max(uncertainty, v.Clock.Uncertainty)
	}
	return fmt.Sprintf("their clocks differ by up to %s, and are aligned to within %s", words.Duration(most-least), words.Duration(uncertainty))
}

// failures says which connection of a job failed first, and which host all its failures share, whatever their checks.
func (s *summarist) failures(hosts map[packet.Addr]bool) string {
	inJob := map[string]bool{}
	for host := range hosts {
		inJob[host.String()] = true
	}
	var failed []*Connection
	for _, f := range s.report.Findings {
		for _, id := range f.Connections {
			if c := s.report.Connection(id); f.Severity == SeverityError && (inJob[c.Client.Address] || inJob[c.Server.Address]) {
				failed = append(failed, c)
			}
		}
	}
	switch len(failed) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("; only connection %d failed", failed[0].ID)
	}
	shared := []string{failed[0].Client.Address, failed[0].Server.Address}
	for _, c := range failed {
		shared = slices.DeleteFunc(shared, func(host string) bool { return host != c.Client.Address && host != c.Server.Address })
	}
	text := fmt.Sprintf("; connection %d was the first of %s to fail", failed[0].ID, words.Number(len(failed)))
	if len(shared) > 0 {
		text += ", and all involve " + words.List(shared)
	}
	return text
}

// witnessed keeps the findings that belong to no connection from being reported once for each capture that saw them.
type witnessed map[testimony]int

type testimony struct {
	group int
	check *check.Check
	hosts check.Location
}

// admit reports whether a finding of a vantage point is news, and says which capture it is about if nothing else does.
func (w witnessed) admit(r *Report, vantage int, f *check.Finding) bool {
	p := r.source.placed
	if p == nil {
		return true
	}
	v := p.Layout.Vantages[vantage]
	if len(f.Evidence) == 0 {
		f.Notes = append([]string{"this is about " + r.ShortName(v.Files[0])}, f.Notes...)
	}
	if f.Severity == check.Note {
		return true
	}
	key := testimony{v.Group, f.Check, f.Location}
	first, told := w[key]
	if !told {
		w[key] = vantage
	}
	return !told || first == vantage
}
