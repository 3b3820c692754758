package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxShown is how many values of a setting are listed.
	maxShown = 3
	// noteworthy is the factor by which a measurement must differ. Two healthy runs differ by less.
	noteworthy = 2
)

// values is what some connections have for one property: settings, which are
// equal or not, or a measurement, which spans a range.
type values struct {
	settings []string
	has      map[string]bool
	// format is set for a measurement.
	format func(float64) string
	// least and most bound a measurement, or the numbers that the settings start with.
	least, most float64
	numbers     int
}

func (v *values) isEmpty() bool { return len(v.settings) == 0 && v.format == nil }

func (v *values) addSetting(s string) {
	if v.has[s] {
		return
	}
	if v.has == nil {
		v.has = map[string]bool{}
	}
	v.has[s], v.settings = true, append(v.settings, s)
	first, _, _ := strings.Cut(s, " ")
	if n, err := strconv.ParseFloat(strings.ReplaceAll(first, ",", ""), 64); err == nil {
		v.widen(n)
	}
}

func (v *values) addMeasurement(n float64, format func(float64) string) {
	v.format = format
	v.widen(n)
}

func (v *values) widen(n float64) {
	if v.numbers == 0 {
		v.least, v.most = n, n
	}
	v.least, v.most = min(v.least, n), max(v.most, n)
	v.numbers++
}

// departsFrom reports whether v holds something that is unlike all of the other values.
func (v *values) departsFrom(other *values) bool {
	if v.format != nil {
		return v.most > noteworthy*other.most || noteworthy*v.least < other.least
	}
	novel := slices.IndexFunc(v.settings, func(s string) bool { return !other.has[s] })
	if novel < 0 {
		return false
	}
	// What departs must be among the few that are shown.
	v.settings[0], v.settings[novel] = v.settings[novel], v.settings[0]
	return true
}

func (v *values) String() string {
	if v.format == nil {
		if more := len(v.settings) - maxShown; more > 0 {
			return fmt.Sprintf("%s and %d more", strings.Join(v.settings[:maxShown], "; "), more)
		}
		return strings.Join(v.settings, "; ")
	}
	least, most := v.format(v.least), v.format(v.most)
	if least == most {
		return least
	}
	return least + " to " + most
}
