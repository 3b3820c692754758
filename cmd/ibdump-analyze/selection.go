package main

import (
	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// selectionFlags narrow a report to some of its connections.
type selectionFlags struct {
	selection    analyzer.Selection
	since, until moment
}

func (s *selectionFlags) register(cmd *cobra.Command) {
	flags, sel := cmd.Flags(), &s.selection
	flags.Var(list[string]{&sel.Hosts, analyzer.ParseHost}, "host", "only connections of this `ADDRESS`: an IP address, GID or LID")
	flags.Var(list[uint32]{&sel.QPs, parseQP}, "qp", "only connections of this `QP`, in decimal or as 0x1a")
	flags.Var(list[uint16]{&sel.Ports, parsePort}, "port", "only connections of this RDMA-CM or TCP `PORT`")
	flags.Var(list[int]{&sel.Connections, parseConnectionID}, "conn", "only the connection with this `ID`")
	flags.Var(&s.since, "since", "only connections alive from `TIME` on: 14:03:22 (UTC), 2025-03-01T14:03:22+01:00, or 1.5s into the capture")
	flags.Var(&s.until, "until", "only connections alive up to `TIME`")
	for _, name := range []string{"host", "qp", "port", "conn", "since", "until"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions)
	}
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
