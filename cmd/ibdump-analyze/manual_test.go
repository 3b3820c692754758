package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// TestCommandsPage keeps docs/commands.md equal to the help texts.
func TestCommandsPage(t *testing.T) {
	path, got := testenv.Path("docs", "commands.md"), commandsPage(newRootCommand(&env{}))
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("run: go test ./cmd/ibdump-analyze -run TestCommandsPage -update\n%v\n%s", err, diff)
	}
}

func TestEveryHelpHasExamples(t *testing.T) {
	for _, cmd := range documented(newRootCommand(&env{})) {
		if !strings.Contains(cmd.Example, program) || cmd.Short == "" {
			t.Errorf("%s lacks a summary or an example", cmd.Name())
		}
	}
}

func commandsPage(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n<!-- Generated: go test ./cmd/ibdump-analyze -run TestCommandsPage -update -->\n\n%s\n\n", root.Long)
	page.WriteString("| Command | What it does |\n|---|---|\n")
	for _, cmd := range documented(root) {
		fmt.Fprintf(&page, "| [`%s`](#%[1]s) | %s |\n", cmd.Name(), cmd.Short)
	}
	page.WriteString("\nEvery command takes:\n")
	flagTable(&page, root.PersistentFlags())
	for _, topic := range topics {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", topic.title, topic.text)
	}
	for _, cmd := range documented(root) {
		fmt.Fprintf(&page, "\n## %s\n\n    %s\n\n%s\n", cmd.Name(), strings.TrimSuffix(cmd.UseLine(), " [flags]"), description(cmd))
		flagTable(&page, cmd.NonInheritedFlags())
		fmt.Fprintf(&page, "\n```sh\n%s\n```\n", examples(cmd))
	}
	return page.String()
}

func flagTable(page *strings.Builder, flags *pflag.FlagSet) {
	header := "\n| Flag | Meaning |\n|---|---|\n"
	eachFlag(flags, func(name, meaning string) {
		fmt.Fprintf(page, "%s| `%s` | %s |\n", header, name, strings.ReplaceAll(meaning, "|", `\|`))
		header = ""
	})
}
