package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/merge"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/explain"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// proseWidth keeps lines readable on a wide terminal.
	proseWidth = 100
	// quotedQuery is how much of an unknown query is repeated in the error.
	quotedQuery = 60
	// pipePatience is how long a bare "explain" waits for a log, since ssh and
	// scripts leave a pipe open that nothing writes to.
	pipePatience = 2 * time.Second
)

// explainer is the explain command's flags and arguments.
type explainer struct {
	*env
	analysis analysisFlags
	*logFlags
	format   string
	query    string
	captures []string
}

func newExplainCommand(e *env) *cobra.Command {
	x := explainer{env: e, format: "text"}
	cmd := &cobra.Command{
		Use:   "explain [CHECK | ERROR] [FILE...]",
		Short: "Explain a check, an error, or a whole log",
		Long: `Says how a check looks on the wire, what it is confused with, how to confirm it
and how to fix it. Without an argument it lists the checks.

It also takes a completion status, a CM event, a reject reason, a NAK or a whole
line of a log, and says what that means and which checks can lie behind it. Put
a line of a log in quotes.

Given whole logs, with --log or on standard input, it says which error came
first, which are only its echoes, and where to capture. Given captures too, it
ties each error to its connection and finding, or says that they do not hold it.`,
		Example: `  ibdump-analyze explain receiver-not-ready
  ibdump-analyze explain IBV_WC_RETRY_EXC_ERR
  ibdump-analyze explain REJ 8
  ibdump-analyze explain 'Got completion with error 12, opcode 0, vendor err 129' sniffer.pcap
  ibdump-analyze explain --log job.log --log dmesg.txt captures/
  dmesg -T | ibdump-analyze explain -`,
		ValidArgsFunction: completeCheck,
		RunE:              func(cmd *cobra.Command, args []string) error { return x.run(cmd.Context(), args) },
	}
	x.analysis.register(cmd)
	x.logFlags = &x.analysis.known
	choiceFlag(cmd, cmd.Flags(), &x.format, "format", "what to write", "text", "json")
	return cmd
}

func (x *explainer) run(ctx context.Context, args []string) error {
	if err := x.sortArguments(args); err != nil {
		return err
	}
	width := min(x.width(), proseWidth)
	if x.query == "" && len(x.logs) == 0 {
		return x.write(map[string]any{"checks": explain.Pages()}, explain.Catalogue(width))
	}
	if err := x.read(x.env, x.captures); err != nil {
		return err
	}
	if x.query != "" {
		if err := known(x.query); err != nil {
			return err
		}
	}
	answer := func(_ context.Context, r *analyzer.Report) error {
		a := explain.Logs(x.log, r)
		if x.query != "" {
			a = explain.QueryIn(x.query, x.log, r)
		}
		return x.write(a, a.Text(width))
	}
	if len(x.captures) == 0 {
		return answer(ctx, nil)
	}
	captures, err := x.inputsOrReports(x.captures)
	if err != nil {
		return err
	}
	return x.analyze(ctx, captures, x.analysis.options(), func(ctx context.Context, r *analyzer.Report) error {
		x.warnCaveats(r)
		return answer(ctx, r)
	})
}

// sortArguments tells the words of the query from the captures and logs that follow them.
func (x *explainer) sortArguments(args []string) error {
	n := len(args)
	for n > 0 && (isFileArgument(args[n-1], n > 1) || len(x.logs) > 0) {
		n--
	}
	x.query, x.captures = strings.Join(args[:n], " "), x.analysis.reads
	for _, name := range args[n:] {
		if isLog(name) || name == outfile.Standard && x.query == "" && len(x.logs) == 0 {
			x.logs = append(x.logs, name)
		} else {
			x.captures = append(x.captures, name)
		}
	}
	switch {
	case x.query != "" && len(x.logs) > 0:
		return usagef("give either a line or a log: %q and %s", words.Clip(x.query, quotedQuery), x.logs[0])
	case x.query != "" || len(x.logs) > 0:
	case !slices.Contains(x.captures, outfile.Standard) && x.logIsPiped():
		x.logs = []string{outfile.Standard}
	case len(x.captures) > 0:
		return usagef("give an error or --log FILE to look for; '%s report' says all that a capture holds", program)
	}
	return nil
}

// isFileArgument takes what exists for a file, and what ends like one, so that
// a slip in its name is reported. A first word that is not spelled like a path
// is a check's name or a code, whatever lies in the current folder.
func isFileArgument(arg string, follows bool) bool {
	if _, err := os.Stat(arg); err == nil {
		return strings.ContainsAny(arg, `./\`) || follows && strings.Trim(arg, "0123456789") != ""
	}
	ending := strings.ToLower(filepath.Ext(arg))
	return arg == outfile.Standard || !strings.Contains(arg, " ") &&
		(strings.Contains(ending, "cap") || slices.Contains([]string{".erf", ".gz", ".zst", ".log", ".out", ".txt"}, ending))
}

// isLog reports whether a file is neither a capture nor a saved report, by its content and by its name.
func isLog(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || strings.Contains(filepath.Ext(name), "cap") {
		return false
	}
	if merge.IsReport(name) {
		return false
	}
	r, err := capture.Open(name)
	if err == nil {
		_ = r.Close()
	}
	return errors.Is(err, capture.ErrFormat) || errors.Is(err, capture.ErrEmpty)
}

// logIsPiped reports whether standard input brings something.
func (x *explainer) logIsPiped() bool {
	if x.stdin == nil || isTerminal(x.stdin) {
		return false
	}
	input, brings := bufio.NewReader(x.stdin), make(chan bool, 1)
	go func() {
		_, err := input.Peek(1)
		brings <- err == nil
	}()
	patience := time.After(pipePatience)
	if len(x.captures) > 0 {
		patience = nil
	}
	select {
	case yes := <-brings:
		x.stdin = input
		return yes
	case <-patience:
		x.warnf(`nothing came on standard input; "explain -" waits for it`)
		return false
	}
}

// known refuses a query before any capture is read for it.
func known(query string) error {
	answer, query := explain.Query(query), words.Clip(query, quotedQuery)
	switch {
	case answer.Found():
		return nil
	case len(answer.Suggestions) > 0:
		return usagef("nothing is known about %q; similar: %s", query, strings.Join(answer.Suggestions, ", "))
	}
	return usagef("nothing is known about %q; '%s explain' lists the checks", query, program)
}

// write writes the value as JSON, or else the text.
func (x *explainer) write(value any, text string) error {
	if x.ascii {
		text = words.ASCII(text)
	}
	return x.output(outfile.Standard, nil, func(w io.Writer) error {
		if x.format == "json" {
			return json.NewEncoder(w).Encode(value)
		}
		_, err := io.WriteString(w, text)
		return err
	})
}

func completeCheck(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var names []cobra.Completion
	for _, page := range explain.Pages() {
		if strings.HasPrefix(page.Name, prefix) {
			names = append(names, cobra.CompletionWithDesc(page.Name, page.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
