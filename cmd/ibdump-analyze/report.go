package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format/html"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

func newReportCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Give the verdict, the findings and the connections that matter",
		Long: `Gives the verdict, what the capture is worth, the findings worst first, and the
connections that matter. The text fits a screen and says what it left out.

Several files may be parts of one capture, both ends of the same traffic, or one
for each host of a job; the report says which it concluded.

Ctrl-C gives the report so far, marked as partial.`,
		Example: `  ibdump-analyze report sniffer.pcap
  ibdump-analyze report client.pcap server.pcap --host 192.0.2.2 --since 14:03:20
  ibdump-analyze report captures/ -o ticket.html
  ibdump-analyze report sniffer.pcap --format json --fail-on error`,
	}
	wireReport(e, cmd)
	return cmd
}

// wireReport makes cmd the report command. The bare form is one too.
func wireReport(e *env, cmd *cobra.Command) {
	var (
		output outputFlags
		fail   failOn
		format = "text"
		all    bool
	)
	output.register(cmd)
	fail.register(cmd)
	choiceFlag(cmd, cmd.Flags(), &format, "format", "what to write, unless the output's name says", "text", "json", "csv", "markdown", "html")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "leave nothing out of text and Markdown")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if implied, ok := formatOfExtension[strings.ToLower(filepath.Ext(output.path))]; ok && !cmd.Flags().Changed("format") {
			format = implied
		}
		var verdict error
		err := output.run(cmd.Context(), e, args, func(ctx context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
			o.All, verdict = all, fail.judge(r)
			if format == "csv" {
				e.warnAboutRows(r, o)
			}
			return writeReport(ctx, w, r, format, o)
		})
		if err != nil {
			return err
		}
		return verdict
	}
}

var formatOfExtension = map[string]string{".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html", ".htm": "html"}

func writeReport(ctx context.Context, w io.Writer, r *analyzer.Report, format string, o view.Options) error {
	switch format {
	case "json":
		return view.JSON(w, r)
	case "csv":
		return view.CSV(w, r, view.InOrder(r))
	case "markdown":
		return view.Markdown(ctx, w, r, o)
	case "html":
		if o.SelectedFrom > 0 {
			return html.WriteSelection(ctx, w, r, o.SelectedFrom)
		}
		return html.Write(ctx, w, r)
	}
	return view.Text(w, r, o)
}
