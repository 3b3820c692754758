package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

func newConnectionsCommand(e *env) *cobra.Command {
	var output outputFlags
	name, order := "text", "id"
	cmd := &cobra.Command{
		Use:   "connections FILE...",
		Short: "List the connections, one row each",
		Long: `Lists the connections, one row each. A connection is one attempt to join two
QPs, or one iWARP stream. Its ID is what "show" and --conn take, and stays the
same whatever is selected. JSON is one object a line.`,
		Example: `  ibdump-analyze connections sniffer.pcap
  ibdump-analyze connections sniffer.pcap --qp 0x1a4
  ibdump-analyze connections captures/ --sort worst --format csv`,
	}
	output.register(cmd)
	choiceFlag(cmd, cmd.Flags(), &name, "format", "what to write", "text", "json", "csv")
	choiceFlag(cmd, cmd.Flags(), &order, "sort", "the order of the rows", "id", "worst")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return output.run(cmd.Context(), e, args, func(_ context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
			e.warnAboutRows(r, o)
			list := view.InOrder(r)
			if order == "worst" {
				list = view.Worst(r, len(list))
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
			return format.Connections(w, list, o)
		})
	}
	return cmd
}
