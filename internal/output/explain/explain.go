// Package explain holds the long explanation of every check, and says what an
// error from a log means and which checks can lie behind it.
//
// A page is a Markdown file in pages/: a summary line, then four sections made
// of one-line paragraphs, one-line list items and fenced commands.
package explain

import (
	"embed"
	"slices"
	"strings"
)

//go:embed pages/*.md
var pageFiles embed.FS

// Group is a set of checks about one kind of trouble.
type Group struct {
	Title  string
	Checks []string
}

// Groups returns the catalogue of checks in the order it is read.
func Groups() []Group {
	return []Group{
		{"Setting up", []string{
			"neighbor-unresolved", "no-listener", "connect-rejected", "connect-unanswered", "accept-delayed",
			"handshake-incomplete", "handshake-retried", "disconnect-unanswered", "connection-unused",
			"risky-parameters", "mad-unanswered", "mad-error",
		}},
		{"Silence", []string{
			"no-response", "mtu-black-hole", "grh-mismatch", "wrong-gid", "hop-limit-too-low", "pkey-mismatch",
			"wrong-next-hop", "icrc-error", "path-blocked", "ecmp-path-dead", "peer-qp-silent",
		}},
		{"Refusals", []string{
			"receiver-not-ready", "remote-access-error", "path-mtu-mismatch", "read-depth-exceeded", "invalid-request",
			"remote-operation-error", "psn-mismatch", "iwarp-terminate", "iwarp-framing-error", "connection-aborted",
		}},
		{"Slowness", []string{
			"packet-loss", "reordering", "ack-timeout-too-short", "credit-stall", "congestion", "pfc-pause",
			"traffic-class-mismatch", "command-unanswered",
		}},
		{"The capture itself", []string{
			"capture-loss", "capture-duplicates", "capture-one-way", "capture-truncated", "no-rdma-traffic",
		}},
	}
}

// Names returns the name of every check, in the catalogue's order.
func Names() []string {
	var names []string
	for _, group := range Groups() {
		names = append(names, group.Checks...)
	}
	return names
}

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
	if !slices.Contains(Names(), name) {
		return Page{}, false
	}
	source, err := pageFiles.ReadFile("pages/" + name + ".md")
	if err != nil {
		return Page{}, false
	}
	// A checkout on Windows may have changed the line ends.
	parts := strings.Split(strings.ReplaceAll(string(source), "\r\n", "\n"), "\n## ")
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
