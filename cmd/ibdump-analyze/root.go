package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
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
		newStatsCommand(e),
		newFabricCommand(e),
		newTUICommand(e),
		newLiveCommand(e),
		newDevicesCommand(e),
		newDiffCommand(e),
		newAnnotateCommand(e),
		newManCommand(e),
	}
}

func newRootCommand(e *env) *cobra.Command {
	root := &cobra.Command{
		Use:   program + " FILE...",
		Short: "Say why an RDMA connection failed, stalled or crawled",
		Long: `Reads InfiniBand, RoCE and iWARP captures and says why an RDMA connection
failed, stalled or crawled. Without a command it does what "report" does.

A FILE is pcap, pcapng or ERF, compressed or not. "-" is standard input, and a
folder stands for the captures below it. Other files are named, and left out.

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
	wireBareForm(e, root)
	wireExtcap(e, root)
	root.AddCommand(commands(e)...)
	addCompletion(root)
	return root
}

// wireBareForm makes the root do what report does, but for telling a newcomer
// or a mistyped command from a missing file.
func wireBareForm(e *env, root *cobra.Command) {
	wireReport(e, root)
	report := root.RunE
	root.SuggestionsMinimumDistance = 2
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && cmd.Flags().NFlag() == 0 {
			fmt.Fprintf(e.stderr, "%s.\n\n%s\n\n", cmd.Short, cmd.Example)
		}
		if len(args) > 0 && args[0] != outfile.Standard && args[0] != "" {
			if _, err := os.Lstat(args[0]); err != nil && len(cmd.SuggestionsFor(args[0])) > 0 {
				return usagef("%s: no such file or command; did you mean %q?", args[0], cmd.SuggestionsFor(args[0])[0])
			}
		}
		return report(cmd, args)
	}
}

func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Use, cmd.Short = "completion bash|zsh|fish|powershell", "Write a shell's completion script"
		cmd.Long = "Writes the script that completes commands, flags, formats and the names of checks."
		cmd.Example = "  source <(ibdump-analyze completion bash)\n  ibdump-analyze completion fish > ~/.config/fish/completions/ibdump-analyze.fish"
	}
}
