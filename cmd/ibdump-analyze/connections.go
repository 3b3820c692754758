package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

func newConnectionsCommand(e *env) *cobra.Command {
	var output outputFlags
	var verdicts []analyzer.Verdict
	name, order, orders := "text", "id", []string{"id", "worst"}
	for _, m := range view.Measures {
		orders = append(orders, m.Name)
	}
	cmd := &cobra.Command{
		Use:   "connections FILE...",
		Short: "List the connections, one row each",
		Long: `Lists the connections, one row each. A connection is one attempt to join two
QPs, or one iWARP stream. Its ID is what "show" and --conn take, and stays the
same whatever is selected. JSON is one object a line.

Sorting by a figure puts the greatest first: bytes delivered, the rate while
active, the p99 of round trips, or the time lost to stalls.`,
		Example: `  ibdump-analyze connections sniffer.pcap
  ibdump-analyze connections sniffer.pcap --qp 0x1a4
  ibdump-analyze connections captures/ --sort worst --format csv
  ibdump-analyze connections captures/ --verdict degraded,stalled --sort time-lost`,
	}
	output.register(cmd)
	choiceFlag(cmd, cmd.Flags(), &name, "format", "what to write", "text", "json", "csv")
	choiceFlag(cmd, cmd.Flags(), &order, "sort", "the order of the rows", orders...)
	cmd.Flags().Var(list[analyzer.Verdict]{&verdicts, parseVerdict}, "verdict", "only connections with this `VERDICT`: "+alternatives(verdictNames))
	_ = cmd.RegisterFlagCompletionFunc("verdict", cobra.FixedCompletions(verdictNames, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return output.run(cmd.Context(), e, args, func(_ context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
			if r.Saved && (order == "rate" || order == "latency") {
				return usagef("a saved report has no figure to sort by %s; run this on the captures", order)
			}
			e.warnAboutRows(r, o)
			list := view.InOrder(r)
			if order == "worst" {
				list = view.Worst(r, len(list))
			}
			if len(verdicts) > 0 && len(list) > 0 {
				if list = slices.DeleteFunc(list, func(c *analyzer.Connection) bool { return !slices.Contains(verdicts, c.Verdict) }); len(list) == 0 {
					e.warnf("%s", noMatch(len(r.Connections)))
				}
			}
			var figures []view.Column
			if i := slices.IndexFunc(view.Measures, func(m view.Measure) bool { return m.Name == order }); i >= 0 {
				figures = append(figures, view.Measures[i].Sort(r, list))
			}
			switch name {
			case "json":
				return format.ConnectionsJSON(w, list)
			case "csv":
				return format.CSV(w, r, list)
			}
			if onScreen := output.path == outfile.Standard && isTerminal(e.stdout); !onScreen && os.Getenv("COLUMNS") == "" {
				o.Width = 0 // A pipe or a file gets every column.
			}
			return format.Connections(w, list, o, figures...)
		})
	}
	return cmd
}

var verdictNames = []string{
	string(analyzer.VerdictFailed), string(analyzer.VerdictStalled), string(analyzer.VerdictDegraded), string(analyzer.VerdictUnknown), string(analyzer.VerdictHealthy),
}

func parseVerdict(s string) (analyzer.Verdict, error) {
	if s = strings.ToLower(s); !slices.Contains(verdictNames, s) {
		return "", errors.New("choose " + alternatives(verdictNames))
	}
	return analyzer.Verdict(s), nil
}
