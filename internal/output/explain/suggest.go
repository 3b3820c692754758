package explain

import (
	"cmp"
	"slices"
	"strings"
)

const (
	maxSuggestions = 5
	// minFragment keeps a letter or two from matching half the catalogue.
	minFragment = 3
	// lettersPerTypo allows one wrong letter in this many.
	lettersPerTypo = 4
)

// suggest returns the names that overlap the text, or are a few typos from it.
func suggest(text string) []string {
	type match struct {
		name  string
		typos int
	}
	var matches []match
	text = checkName(text)
	for i, name := range slices.Concat(Names(), codeNames()) {
		plain, isCheck := checkName(strings.ToLower(name)), i < len(Names())
		if len(text) > 2*len(plain) {
			continue
		}
		typos := distance(text, plain)
		if typos <= len(text)/lettersPerTypo || isCheck && overlaps(text, plain) {
			matches = append(matches, match{name, typos})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.typos, b.typos) })
	var names []string
	for _, m := range matches[:min(len(matches), maxSuggestions)] {
		names = append(names, m.name)
	}
	return names
}

// overlaps reports whether the text is a part of a name, or shares two words with it.
func overlaps(text, name string) bool {
	shared := 0
	for word := range strings.SplitSeq(name, "-") {
		if slices.Contains(strings.Split(text, "-"), word) {
			shared++
		}
	}
	return shared >= 2 || len(text) >= minFragment && strings.Contains(name, text)
}

// distance is the Levenshtein distance in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
