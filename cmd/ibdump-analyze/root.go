package main

import (
	"github.com/spf13/cobra"
)

const program = "ibdump-analyze"

// commands lists the subcommands, one a line.
func commands(e *env) []*cobra.Command {
	return []*cobra.Command{
		newDecodeCommand(e),
		newExplainCommand(e),
		newReportCommand(e),
		newConnectionsCommand(e),
		newShowCommand(e),
		newLiveCommand(e),
		newDevicesCommand(e),
		newDiffCommand(e),
		newAnnotateCommand(e),
	}
}

func newRootCommand(e *env) *cobra.Command {
	root := &cobra.Command{
		Use:   program + " FILE...",
		Short: "Say why an RDMA connection failed, stalled or crawled",
		Long: `Reads InfiniBand, RoCE and iWARP captures and says why an RDMA connection
failed, stalled or crawled. Without a command it does what "report" does.

A FILE is pcap, pcapng or ERF, compressed or not. "-" is standard input, and a
folder stands for the captures in it.

Exit status: 0, the analysis ran; 1, something is at or above --fail-on;
2, it could not run.`,
		Example: `  ibdump-analyze sniffer.pcap
  ibdump-analyze client.pcap server.pcap
  ibdump-analyze show 1 sniffer.pcap
  ssh node7 tcpdump -i mlx5_0 -c 100000 -w - | ibdump-analyze -`,
		Version:       versionText(),
		Args:          cobra.ArbitraryArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(e.stdin)
	root.SetOut(e.stdout)
	root.SetErr(e.stderr)
	root.SetVersionTemplate(program + " {{.Version}}\n")
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	e.color = "auto"
	choiceFlag(root, root.PersistentFlags(), &e.color, "color", "when to use colour", "auto", "always", "never")
	root.PersistentFlags().BoolVar(&e.ascii, "ascii", false, "draw lines and arrows with ASCII only")
	wireReport(e, root)
	wireExtcap(e, root)
	root.AddCommand(commands(e)...)
	root.InitDefaultCompletionCmd()
	return root
}
