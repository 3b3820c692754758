package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

// topics are the parts of the manual that belong to no one command.
var topics = []struct{ title, text string }{
	{"Selecting", `--host, --qp, --port and --conn may be repeated, or given lists with commas. The
values of one flag are alternatives, and all flags must match. The whole capture
is analysed regardless, so a connection keeps its ID and its verdict.

--since and --until take a time of day (14:03:22.5), a date (2025-03-01 14:03),
a Unix time, or an offset from the first packet (90, 1.5s, 2m). Reports give
times in UTC, and so are these unless they carry a zone, as in 15:03:22+01:00.`},
	{"Output", `Results go to standard output, and progress and warnings to standard error. A
file appears only once it is complete, and never in place of an input.

Text fits the terminal, or COLUMNS, or else 100 columns. Colour is off for pipes,
for TERM=dumb and if NO_COLOR is set. TMPDIR holds the temporary files that
"annotate" needs for a pipe, and long ladders for several captures.`},
}

func newManCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:     "man",
		Short:   "Write the manual page",
		Example: "  ibdump-analyze man | man -l -\n  ibdump-analyze man > ~/.local/share/man/man1/ibdump-analyze.1",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return e.output(outfile.Standard, nil, func(w io.Writer) error {
				_, err := io.WriteString(w, manPage(cmd.Root()))
				return err
			})
		},
	}
}

func manPage(root *cobra.Command) string {
	var page strings.Builder
	options := func(flags *pflag.FlagSet) {
		eachFlag(flags, func(name, meaning string) { fmt.Fprintf(&page, ".TP\n\\fB%s\\fR\n%s\n", roff(name), roff(meaning)) })
	}
	fmt.Fprintf(&page, ".TH %s 1\n.SH NAME\n%s \\- %s\n", strings.ToUpper(program), program, root.Short)
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\n[COMMAND] FILE... [flags]\n.SH DESCRIPTION\n%s\n", program, roff(root.Long))
	options(root.PersistentFlags())
	page.WriteString(".SH COMMANDS\n")
	for _, cmd := range documented(root) {
		fmt.Fprintf(&page, ".SS %s\n%s\n", roff(cmd.Use), roff(description(cmd)))
		options(cmd.NonInheritedFlags())
		fmt.Fprintf(&page, ".PP\n.nf\n%s\n.fi\n", roff(examples(cmd)))
	}
	for _, topic := range topics {
		fmt.Fprintf(&page, ".SH %s\n%s\n", strings.ToUpper(topic.title), roff(topic.text))
	}
	return page.String()
}

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "\n.", "\n\\&.", "\n\n", "\n.PP\n")

func roff(text string) string { return roffEscapes.Replace(text) }

func documented(root *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(root.Commands()), func(cmd *cobra.Command) bool { return !cmd.IsAvailableCommand() })
}

func description(cmd *cobra.Command) string {
	return strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+"."))
}

func examples(cmd *cobra.Command) string {
	return strings.TrimSpace(strings.ReplaceAll(cmd.Example, "\n  ", "\n"))
}

func eachFlag(flags *pflag.FlagSet, visit func(name, meaning string)) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden || f.Name == "help" {
			return
		}
		value, meaning := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			meaning += " (default " + f.DefValue + ")"
		}
		visit(name, meaning)
	})
}
