package main

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/explain"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// proseWidth keeps lines readable on a wide terminal.
	proseWidth = 100
	// quotedQuery is how much of an unknown query is repeated in the error.
	quotedQuery = 60
)

func newExplainCommand(e *env) *cobra.Command {
	format := "text"
	cmd := &cobra.Command{
		Use:   "explain [CHECK | ERROR]",
		Short: "Explain a check, or an error from a log",
		Long: `Says how a check looks on the wire, what it is confused with, how to confirm it
and how to fix it. Without an argument it lists the checks.

It also takes a completion status, a CM event, a reject reason, a NAK or a whole
line of a log, and says what that means and which checks can lie behind it. Put
a line of a log in quotes.`,
		Example: `  ibdump-analyze explain receiver-not-ready
  ibdump-analyze explain IBV_WC_RETRY_EXC_ERR
  ibdump-analyze explain REJ 8
  ibdump-analyze explain 'Got completion with error 12, opcode 0, vendor err 129'`,
		ValidArgsFunction: completeCheck,
		RunE: func(_ *cobra.Command, args []string) error {
			value, text, err := explanation(strings.Join(args, " "), min(e.width(), proseWidth))
			if err != nil {
				return err
			}
			if e.ascii {
				text = words.ASCII(text)
			}
			return e.output(outfile.Standard, nil, func(w io.Writer) error {
				if format == "json" {
					return json.NewEncoder(w).Encode(value)
				}
				_, err := io.WriteString(w, text)
				return err
			})
		},
	}
	choiceFlag(cmd, cmd.Flags(), &format, "format", "what to write", "text", "json")
	return cmd
}

// explanation returns the answer as a value for JSON, and as text.
func explanation(query string, width int) (value any, text string, err error) {
	if query == "" {
		return map[string]any{"checks": explain.Pages()}, explain.Catalogue(width), nil
	}
	answer, query := explain.Query(query), words.Clip(query, quotedQuery)
	switch {
	case answer.Found():
		return answer, answer.Text(width), nil
	case len(answer.Suggestions) > 0:
		return nil, "", usagef("nothing is known about %q; similar: %s", query, strings.Join(answer.Suggestions, ", "))
	}
	return nil, "", usagef("nothing is known about %q; '%s explain' lists the checks", query, program)
}

func completeCheck(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, page := range explain.Pages() {
		if len(args) == 0 && strings.HasPrefix(page.Name, prefix) {
			names = append(names, cobra.CompletionWithDesc(page.Name, page.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
