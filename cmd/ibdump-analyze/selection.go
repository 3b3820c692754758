package main

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// selectionFlags narrow a report to some of its connections.
type selectionFlags struct {
	selection    analyzer.Selection
	since, until moment
	// known, if set, adds the aliases of a names file to the names that a report has.
	known *logFlags
}

func (s *selectionFlags) register(cmd *cobra.Command) {
	flags, sel := cmd.Flags(), &s.selection
	flags.Var(list[string]{&sel.Hosts, parseHost}, "host", "only connections of this `HOST`: an IP address, GID, LID, CIDR range, name or rank (rank3)")
	flags.Var(list[uint32]{&sel.QPs, parseQP}, "qp", "only connections of this `QP`, in decimal or as 0x1a")
	flags.Var(list[uint16]{&sel.Ports, parsePort}, "port", "only connections of this RDMA-CM, TCP or UDP source `PORT`")
	flags.Var(list[int]{&sel.Connections, parseConnectionID}, "conn", "only the connection with this `ID`")
	flags.Var(&s.since, "since", "only connections alive from `TIME` on: 14:03:22 (UTC), 2025-03-01T14:03:22+01:00, or 1.5s into the capture")
	flags.Var(&s.until, "until", "only connections alive up to `TIME`")
	for _, name := range []string{"host", "qp", "port", "conn", "since", "until"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions)
	}
}

// parseHost leaves a name or a range as it is, until there is a report to look it up in.
func parseHost(s string) (string, error) {
	address, err := analyzer.ParseHost(s)
	switch _, notRange := netip.ParsePrefix(s); {
	case err == nil:
		return address, nil
	case notRange == nil, isName(s):
		return s, nil
	}
	return "", errors.New("give an IP address, a GID, a LID, a CIDR range, a name or a rank")
}

// isName tells a name from a mistyped address or range.
func isName(s string) bool {
	s = strings.ToLower(s)
	return strings.ContainsFunc(s, unicode.IsLetter) && !strings.Contains(s, "::") && !strings.HasPrefix(s, "0x") && !strings.HasPrefix(s, "lid ")
}

// addresses returns the hosts to select. A name or a range that stands for none stays, and matches nothing.
func (s *selectionFlags) addresses(r *analyzer.Report) (all []string) {
	for _, host := range s.selection.Hosts {
		found := s.addressesOf(r, host)
		if len(found) == 0 {
			found = []string{host}
		}
		all = append(all, found...)
	}
	return all
}

func (s *selectionFlags) addressesOf(r *analyzer.Report, host string) []string {
	if _, err := analyzer.ParseHost(host); err == nil {
		return []string{host}
	}
	found := r.Addresses(host)
	if s.known != nil && s.known.log != nil {
		found = slices.Concat(found, s.known.log.Names.Addresses(host))
	}
	return found
}

// check refuses a name that nothing knows, and a time that ends before it begins.
// Either would else pass for a selection without faults.
func (s *selectionFlags) check(r *analyzer.Report) error {
	if sel := s.resolve(r); s.since.given() && s.until.given() && sel.Since.After(sel.Until) {
		return usagef("--since is later than --until")
	}
	for _, host := range s.selection.Hosts {
		if _, notRange := netip.ParsePrefix(host); notRange != nil && len(s.addressesOf(r, host)) == 0 {
			return usagef("--host: no address is known for %q; give a hosts file with --names, or the job's log with --log", host)
		}
	}
	return nil
}

// active reports whether any of the flags was given.
func (s *selectionFlags) active() bool {
	sel := &s.selection
	return len(sel.Hosts)+len(sel.QPs)+len(sel.Ports)+len(sel.Connections) > 0 || s.since.given() || s.until.given()
}

// resolve places --since and --until in the time that the report covers.
func (s *selectionFlags) resolve(r *analyzer.Report) analyzer.Selection {
	start, end := view.Span(r)
	sel := s.selection
	sel.Hosts = s.addresses(r)
	sel.Since, sel.Until = s.since.within(start, end), s.until.within(start, end)
	return sel
}

// apply returns the selected part of the report.
func (s *selectionFlags) apply(r *analyzer.Report) *analyzer.Report {
	if !s.active() {
		return r
	}
	return r.Select(s.resolve(r))
}
