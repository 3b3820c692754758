package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/tui"
)

type tuiFlags struct {
	analysis  analysisFlags
	selection selectionFlags
}

func newTUICommand(e *env) *cobra.Command {
	var f tuiFlags
	cmd := &cobra.Command{
		Use:   "tui FILE...",
		Short: "Browse findings, connections and packets in the terminal",
		Long: `Opens the viewer: the verdict, the findings and the connections, worst first.
Enter opens a connection's ladder, with the finding, the packet's fields and
bytes, the parameters and plots beside it. "/" filters and searches, ":" goes to
a frame, "t" draws the job's rate against time, and "?" lists all keys. A capture
with no connections opens on the fabric: links, events, MADs and datagrams.

It opens at once and fills in while it reads. Packets are read back from the
file when they are wanted, so on a pipe it shows only those that the analysis
kept.`,
		Example: `  ibdump-analyze tui sniffer.pcap
  ibdump-analyze tui client.pcap server.pcap
  ssh -t node7 ibdump-analyze tui /var/tmp/sniffer.pcap`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), e, args) },
	}
	f.analysis.register(cmd)
	f.selection.register(cmd)
	f.selection.known = &f.analysis.known
	return cmd
}

func (f *tuiFlags) run(ctx context.Context, e *env, args []string) error {
	names, err := f.analysis.inputs(e, args)
	if err != nil {
		return err
	}
	if err := needPackets(names); err != nil {
		return err
	}
	if !isTerminal(e.stdout) {
		return usagef(`the viewer needs a terminal; use "ssh -t", or "report" and "show" in a pipeline`)
	}
	if os.Getenv("TERM") == "dumb" {
		return usagef(`the viewer cannot draw while TERM is "dumb"; use "report" and "show"`)
	}
	collectAt(viewingGCPercent)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	files, err := analyzer.Open(ctx, names, f.analysis.options())
	if err != nil {
		return err
	}
	options := tui.Options{Output: e.stdout, Color: e.colored(), ASCII: e.ascii, Application: program + " " + versionText()}
	if err := tui.Run(ctx, selectedFiles{files, &f.selection}, options); err != nil {
		return err
	}
	select {
	case <-files.Done():
		if err := files.Err(); !errors.Is(err, context.Canceled) {
			return err
		}
	default:
	}
	return nil
}

// selectedFiles narrows each snapshot to what the flags select.
type selectedFiles struct {
	*analyzer.Files
	selection *selectionFlags
}

func (s selectedFiles) Report() *analyzer.Report { return s.selection.apply(s.Files.Report()) }
