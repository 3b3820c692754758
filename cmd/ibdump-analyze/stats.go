package main

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

func newStatsCommand(e *env) *cobra.Command {
	var (
		output outputFlags
		names  []string
		all    bool
	)
	for _, f := range format.Stats {
		names = append(names, f.Name)
	}
	name := names[0]
	cmd := &cobra.Command{
		Use:   "stats FILE...",
		Short: "Say what moved, how fast, and where the time went",
		Long: `Gives the bytes delivered, the rate while active, the peak rate, message sizes and
round trips of each host, pair of hosts and connection, with a chart of rate
against time. For each connection it says where the time went, and what limits it.

Bytes come from sequence numbers, so they hold when the sniffer drops packets.
--since and --until keep the figures to that time.`,
		Example: `  ibdump-analyze stats sniffer.pcap
  ibdump-analyze stats captures/ --since 1.5s --until 2s
  ibdump-analyze stats sniffer.pcap --format json | jq '.hosts[].active_send_rate'`,
	}
	output.register(cmd)
	choiceFlag(cmd, cmd.Flags(), &name, "format", "what to write, unless the output's name says", names...)
	cmd.Flags().BoolVarP(&all, "all", "a", false, "leave no row out of text and Markdown")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("format") {
			name = format.OfFile(output.path).Name
		}
		i := slices.Index(names, name)
		if i < 0 {
			return usagef(`stats has no %s format; "%s report -o %s" makes a page with the rates`, name, program, output.path)
		}
		return output.run(cmd.Context(), e, args, func(ctx context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
			if r.Saved {
				return usagef("a saved report has no figures; run stats on the captures")
			}
			if o.All = all; format.Stats[i].RowsOnly {
				e.warnAboutRows(r, o)
			}
			return format.Stats[i].Write(ctx, w, r, o)
		})
	}
	return cmd
}
