package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func newShowCommand(e *env) *cobra.Command {
	var (
		output outputFlags
		name   = "text"
		all    bool
	)
	cmd := &cobra.Command{
		Use:   "show ID FILE...",
		Short: "Show one connection: parameters, ladder and findings",
		Long: `Shows one connection: what its handshake declared beside what its traffic showed,
where its time went, a ladder of its packets, and its findings. The ID is the one
in "report" and "connections".

In the ladder, healthy runs and long repeats are folded. A resent packet has a
double line, a late one a wavy line, and a lost one stops half-way.`,
		Example: `  ibdump-analyze show 1 sniffer.pcap
  ibdump-analyze show 3 client.pcap server.pcap
  ibdump-analyze show 1 sniffer.pcap --all | less`,
	}
	output.register(cmd)
	choiceFlag(cmd, cmd.Flags(), &name, "format", "what to write", "text", "json", "markdown")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "unfold the text ladder, up to 100,000 packets")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usagef("give a connection's ID, then the capture")
		}
		id, err := parseConnectionID(args[0])
		if err != nil {
			return usagef("%q is no ID: give a connection's number, then the capture", args[0])
		}
		return output.run(cmd.Context(), e, args[1:], func(ctx context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
			if r.Connection(id) == nil {
				return fmt.Errorf(`there is no connection %d among %s; "%s connections" lists them`, id, words.Count(len(r.Connections), "connection"), program)
			}
			if o.All = all; name == "text" {
				return format.Show(ctx, w, r, id, o)
			}
			o.SelectedFrom = max(o.SelectedFrom, len(r.Connections))
			return format.Named(name).Write(ctx, w, r.Select(analyzer.Selection{Connections: []int{id}}), o)
		})
	}
	return cmd
}
