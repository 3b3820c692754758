package merge

import (
	"regexp"
	"strconv"
	"strings"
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
