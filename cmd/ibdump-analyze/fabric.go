package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

func newFabricCommand(e *env) *cobra.Command {
	var output outputFlags
	name := "text"
	cmd := &cobra.Command{
		Use:   "fabric FILE...",
		Short: "Show an InfiniBand subnet: its links, its managers and what happened",
		Long: `Rebuilds an InfiniBand subnet from the management datagrams in a capture. It
gives a summary, the links switch by switch, and a timeline of sweeps, traps,
ports and managers. What a finding suspects is marked. "dot" is for Graphviz.

Capture on the subnet manager's host, or on one that runs ibnetdiscover.`,
		Example: `  ibdump-analyze fabric sniffer.pcap
  ibdump-analyze fabric sniffer.pcap --format dot | dot -Tsvg > fabric.svg`,
	}
	output.analysis.register(cmd)
	output.anonymity.register(cmd)
	output.selection.known = &output.analysis.known
	cmd.Flags().StringVarP(&output.path, "output", "o", outfile.Standard, "write to this `FILE`")
	choiceFlag(cmd, cmd.Flags(), &name, "format", "what to write", "text", "json", "dot")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return output.run(cmd.Context(), e, args, func(_ context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
			if len(r.Subnets) == 0 {
				e.warnf("no InfiniBand subnet management was captured; capture on the subnet manager's host, or while ibnetdiscover runs")
			}
			switch name {
			case "json":
				e.warnCaveats(r)
				return format.FabricJSON(w, r)
			case "dot":
				e.warnCaveats(r)
				return format.Graphviz(w, r)
			}
			return format.Fabric(w, r, o)
		})
	}
	return cmd
}
