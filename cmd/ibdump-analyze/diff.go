package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/diff"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

func newDiffCommand(e *env) *cobra.Command {
	var analysis analysisFlags
	format, output := "text", outfile.Standard
	cmd := &cobra.Command{
		Use:   "diff GOOD BAD",
		Short: "Show what differs between a run that works and one that fails",
		Long: `Sets the connections of two runs side by side: addresses, VLAN, DSCP, MTU,
timers, operations, sizes, rates and latencies. Differences that could explain
BAD's findings come first. QP numbers, PSNs, keys and ephemeral ports always
differ, and are left out. Of two sweeps of an InfiniBand subnet, it lists the
links, nodes, LIDs and managers that differ.

GOOD and BAD are each a capture, or a folder with the captures of one run.`,
		Example: `  ibdump-analyze diff perftest.pcap my-program.pcap
  ibdump-analyze diff monday/ tuesday/ --format json`,
	}
	analysis.registerReading(cmd)
	choiceFlag(cmd, cmd.Flags(), &format, "format", "what to write", "text", "json")
	cmd.Flags().StringVarP(&output, "output", "o", output, "write to this `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		good, bad, err := e.twoRuns(append(analysis.reads, args...))
		if err != nil {
			return err
		}
		return e.output(output, append(good, bad...), func(w io.Writer) error {
			comparison, err := e.compare(cmd.Context(), good, bad, analysis.options())
			if err != nil {
				return err
			}
			if format == "json" {
				return comparison.WriteJSON(w)
			}
			return comparison.WriteText(w, diff.Style{Width: e.reportOptions(output).Width, ASCII: e.ascii})
		})
	}
	return cmd
}

func (e *env) twoRuns(args []string) (good, bad []string, err error) {
	switch {
	case len(args) != 2:
		return nil, nil, usagef("name two runs: the one that works, then the one that fails")
	case args[0] == outfile.Standard && args[1] == outfile.Standard:
		return nil, nil, usagef("only one of the runs can come from standard input")
	}
	if good, err = e.inputsOrReports(args[:1]); err != nil {
		return nil, nil, err
	}
	bad, err = e.inputsOrReports(args[1:])
	return good, bad, err
}

// compare fails if either run was read only in part, since the rest might hold the difference.
func (e *env) compare(ctx context.Context, good, bad []string, options analyzer.Options) (*diff.Comparison, error) {
	var reports []*analyzer.Report
	for _, names := range [][]string{good, bad} {
		err := e.analyze(ctx, names, options, func(_ context.Context, r *analyzer.Report) error {
			e.warnCaveats(r)
			reports = append(reports, r)
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return diff.Compare(reports[0], reports[1]), nil
}
