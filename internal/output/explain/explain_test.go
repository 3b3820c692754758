package explain

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var update = flag.Bool("update", false, "rewrite docs/checks.md")

func TestEveryCheckHasAWholePage(t *testing.T) {
	for _, name := range Names() {
		page, ok := Lookup(name)
		if !ok || page.Summary == "" || strings.Contains(page.Summary, "\n") {
			t.Errorf("%s: want a one-line summary, have %q", name, page.Summary)
		}
		var titles []string
		for _, section := range page.Sections {
			if section.Markdown != "" && strings.Count(section.Markdown, "```")%2 == 0 {
				titles = append(titles, section.Title)
			}
		}
		if diff := cmp.Diff([]string{"On the wire", "Look-alikes", "Confirm it", "Fix"}, titles); diff != "" {
			t.Errorf("%s: sections (-want +got):\n%s", name, diff)
		}
	}
}

var checkReference = regexp.MustCompile("`([a-z]+(?:-[a-z]+)+|reordering|congestion)`")

func TestPagesReferOnlyToChecksThatExist(t *testing.T) {
	for _, name := range Names() {
		page, _ := Lookup(name)
		for _, match := range checkReference.FindAllStringSubmatch(page.Text(1000), -1) {
			if other := match[1]; !slices.Contains(Names(), other) && !strings.HasSuffix(other, "q-psn") {
				t.Errorf("%s refers to %s", name, other)
			}
		}
	}
}

func TestIWARPPagesGiveNoInfiniBandAdvice(t *testing.T) {
	for _, name := range []string{"iwarp-terminate", "iwarp-framing-error"} {
		page, _ := Lookup(name)
		if found := regexp.MustCompile(`(?i)\b(rnr|psn|nak|gid|lid|pfc|4791)\b`).FindString(page.Text(80)); found != "" {
			t.Errorf("%s mentions %s", name, found)
		}
	}
}

func TestProseFitsTheWidthAndLosesNoWord(t *testing.T) {
	for _, name := range Names() {
		page, _ := Lookup(name)
		narrow := page.Text(50)
		if !slices.Equal(strings.Fields(narrow), strings.Fields(page.Text(1000))) {
			t.Errorf("%s: wrapping changed the words", name)
		}
		source := catalogue()[slices.Index(Names(), name)].Markdown
		for line := range strings.SplitSeq(narrow, "\n") {
			isCommand := strings.Contains(source, "\n"+strings.TrimPrefix(line, "    "))
			if utf8.RuneCountInString(line) > 50 && !isCommand {
				t.Errorf("%s: too wide: %q", name, line)
			}
		}
	}
	for _, width := range []int{40, 80} {
		for line := range strings.SplitSeq(Catalogue(width), "\n") {
			if utf8.RuneCountInString(line) > width {
				t.Errorf("catalogue at %d: too wide: %q", width, line)
			}
		}
	}
}

const manualIntroduction = `# Checks

<!-- Generated from the pages in analyzer/internal/check by: go test ./internal/output/explain -update -->

Every finding names one of these checks. ` + "`ibdump-analyze explain CHECK`" + ` prints the same text, and also takes an
error from a log, such as ` + "`status 12`" + ` or a whole NCCL or NVMe line.

Words in capitals, such as PEER and DEVICE, stand for your own values. Counter names are those of mlx5, and other
drivers have their own. The commands have not been run on RDMA hardware.

A finding is marked likely if the packets only point to it. [Start here](start.md#reading-a-report) says what each severity means.
`

func manual() string {
	var index, body strings.Builder
	for _, group := range Groups() {
		fmt.Fprintf(&index, "| **%s** | |\n", group.Title)
		fmt.Fprintf(&body, "\n## %s\n", group.Title)
		for _, name := range group.Checks {
			page, _ := Lookup(name)
			fmt.Fprintf(&index, "| [`%s`](#%[1]s) | %s |\n", name, page.Summary)
			fmt.Fprintf(&body, "\n### %s\n\n%s\n", name, page.Summary)
			for _, section := range page.Sections {
				fmt.Fprintf(&body, "\n#### %s\n\n%s\n", section.Title, linked(section.Markdown))
			}
		}
	}
	return manualIntroduction + "\n| Check | What it says |\n|---|---|\n" + index.String() + body.String()
}

func linked(markdown string) string {
	return checkReference.ReplaceAllStringFunc(markdown, func(quoted string) string {
		if name := strings.Trim(quoted, "`"); slices.Contains(Names(), name) {
			return "[" + quoted + "](#" + name + ")"
		}
		return quoted
	})
}

func TestManualIsCurrent(t *testing.T) {
	path := testenv.Path("docs", "checks.md")
	if *update {
		if err := os.WriteFile(path, []byte(manual()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	have, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(manual(), strings.ReplaceAll(string(have), "\r\n", "\n")); diff != "" {
		t.Errorf("docs/checks.md is stale; run go test ./internal/output/explain -update (-want +have):\n%s", diff)
	}
}
