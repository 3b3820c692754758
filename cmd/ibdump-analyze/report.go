package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

func newReportCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Give the verdict, the findings and the connections that matter",
		Long: `Gives the verdict, what the capture is worth, the findings worst first, and the
connections that matter. The text fits a screen and says what it left out.

Several files may be parts of one capture, both ends of the same traffic, or one
for each host of a job; the report says which it concluded. Reports that were
saved with --format json are merged into one, without their captures.

With --log it says which error came first, which are only its echoes, and on which
connection and finding each lands.

Ctrl-C gives the report so far, marked as partial.`,
		Example: `  ibdump-analyze report sniffer.pcap
  ibdump-analyze report client.pcap server.pcap --host 192.0.2.2 --since 14:03:20
  ibdump-analyze report captures/ -o ticket.html
  ibdump-analyze report reports/*.json --log job.log --names /etc/hosts
  ibdump-analyze report sniffer.pcap --format json --fail-on error
  ibdump-analyze report sniffer.pcap --anonymize -o ticket.md`,
	}
	wireReport(e, cmd)
	return cmd
}

// wireReport makes cmd the report command. The bare form is one too.
func wireReport(e *env, cmd *cobra.Command) {
	var (
		output outputFlags
		fail   failOn
		name   = format.Names()[0]
	)
	output.withLog = true
	output.register(cmd)
	output.anonymity.registerTranslation(cmd)
	fail.register(cmd)
	choiceFlag(cmd, cmd.Flags(), &name, "format", "what to write, unless the output's name says", format.Names()...)
	cmd.Flags().BoolVarP(&output.all, "all", "a", false, "leave nothing out of text and Markdown")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		chosen := format.OfFile(output.path)
		if cmd.Flags().Changed("format") {
			chosen = format.Named(name)
		}
		var verdict error
		err := output.run(cmd.Context(), e, args, func(ctx context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
			o.All, verdict = output.all, fail.judge(r)
			if chosen.RowsOnly {
				e.warnAboutRows(r, o)
				for _, remark := range o.Log {
					e.warnf("%s", remark)
				}
			}
			return chosen.Write(ctx, w, r, o)
		})
		if err != nil {
			return err
		}
		return verdict
	}
}
