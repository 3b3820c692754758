package merge

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// A saved finding speaks of its own report's connections, by their number and their IDs,
// and has that in its prose alone. These are the phrases of every version that wrote schema 1.
var (
	othersPhrase  = regexp.MustCompile(` \(and [\d,]+ more( connections?| captures?| like it)?\)$`)
	rankingPhrase = regexp.MustCompile(`^connection \d+ was the (first|worst) `)
	idPhrase      = regexp.MustCompile(`\bconnection \d+\b`)
)

// alone is a headline without its count of other connections.
func alone(headline string) string { return othersPhrase.ReplaceAllString(headline, "") }

func asksForBothEnds(step string) bool { return strings.HasPrefix(step, "capture at both ") }

// renumbered returns notes with the merged report's IDs, and without those that rank one report's connections.
func renumbered(notes []string, idOf func(old int) int) []string {
	kept := []string{}
	for _, note := range notes {
		if !rankingPhrase.MatchString(note) {
			kept = append(kept, idPhrase.ReplaceAllStringFunc(note, func(phrase string) string {
				old, _ := strconv.Atoi(strings.TrimPrefix(phrase, "connection "))
				return "connection " + strconv.Itoa(idOf(old))
			}))
		}
	}
	return kept
}

// unname takes the hosts' names out of a report's prose, so that better ones, and ranks, can be put in.
func (s *Saved) unname() {
	var pairs []string
	names := map[string]string{}
	for _, h := range s.Hosts {
		pairs = append(pairs, h.String(), h.Address, analyzer.Host{Address: h.Address, Name: h.Name}.String(), h.Address)
		names[h.Address] = h.Name
	}
	bare := strings.NewReplacer(pairs...)
	for _, prose := range []any{s.Findings, s.Relations} {
		walk(reflect.ValueOf(prose), "", func(_ string, v reflect.Value) {
			if v.Kind() == reflect.String {
				v.SetString(bare.Replace(v.String()))
			}
		})
	}
	for _, f := range s.Findings {
		for i, suspect := range f.Suspects {
			if suspect.Name == names[suspect.Address] {
				f.Suspects[i].Name = ""
			}
		}
	}
}
