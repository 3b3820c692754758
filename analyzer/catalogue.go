package analyzer

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
)

// CheckPage is the manual page of a check.
type CheckPage struct {
	// Name is one of [Checks], and Group the heading that it is listed under.
	Name, Group string
	// Markdown is a summary line, and then sections.
	Markdown string
}

// Catalogue returns the page of every check, group by group.
func Catalogue() (pages []CheckPage) {
	for _, group := range check.Groups {
		for _, k := range check.All {
			if k.Group == group {
				pages = append(pages, CheckPage{k.Name, string(group), k.Page()})
			}
		}
	}
	return pages
}

// Checks returns the name of every check.
func Checks() (names []string) {
	for _, page := range Catalogue() {
		names = append(names, page.Name)
	}
	return names
}

// AboutCapture reports whether the finding is of the capture, and not of the traffic.
func (f *Finding) AboutCapture() bool {
	return slices.ContainsFunc(check.All, func(k *check.Check) bool { return k.Name == f.Check && k.Group == check.TheCapture })
}
