// Package explain holds the long explanation of every check, and says what an
// error from a log means and which checks can lie behind it.
//
// A page is a Markdown file beside its check: a summary line, then four sections made
// of one-line paragraphs, one-line list items and fenced commands.
package explain

import (
	"slices"
	"strings"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

var catalogue = sync.OnceValue(analyzer.Catalogue)

// Group is a set of checks about one kind of trouble.
type Group struct {
	Title  string
	Checks []string
}

// Groups returns the catalogue of checks in the order it is read.
func Groups() (groups []Group) {
	for _, page := range catalogue() {
		if len(groups) == 0 || groups[len(groups)-1].Title != page.Group {
			groups = append(groups, Group{Title: page.Group})
		}
		last := &groups[len(groups)-1]
		last.Checks = append(last.Checks, page.Name)
	}
	return groups
}

// Names returns the name of every check, in the catalogue's order.
func Names() []string { return analyzer.Checks() }

// Page explains one check.
type Page struct {
	Name     string    `json:"check"`
	Summary  string    `json:"summary"`
	Sections []Section `json:"sections"`
}

// Section is a titled part of a page.
type Section struct {
	Title    string `json:"title"`
	Markdown string `json:"markdown"`
}

// Lookup returns the page of the check with exactly this name.
func Lookup(name string) (Page, bool) {
	i := slices.IndexFunc(catalogue(), func(p analyzer.CheckPage) bool { return p.Name == name })
	if i < 0 {
		return Page{}, false
	}
	// A checkout on Windows may have changed the line ends.
	parts := strings.Split(strings.ReplaceAll(catalogue()[i].Markdown, "\r\n", "\n"), "\n## ")
	page := Page{Name: name, Summary: strings.TrimSpace(parts[0])}
	for _, part := range parts[1:] {
		title, body, _ := strings.Cut(part, "\n")
		page.Sections = append(page.Sections, Section{title, strings.TrimSpace(body)})
	}
	return page, true
}

// Pages returns every page, in the catalogue's order.
func Pages() []Page {
	var pages []Page
	for _, name := range Names() {
		page, _ := Lookup(name)
		pages = append(pages, page)
	}
	return pages
}

func summary(name string) string {
	page, _ := Lookup(name)
	return page.Summary
}
