package format

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

func markdown(t *testing.T, r *analyzer.Report, p page) string {
	t.Helper()
	var out strings.Builder
	if err := writeMarkdown(&out, r, []page{p}, forTracker, view.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGoldenMarkdown(t *testing.T) {
	golden(t, "refused.md", markdown(t, refused(), pageOf(refused())))
}

// tags renders a document that is full of one text as GitHub would, and returns its HTML tags.
func tags(t *testing.T, text string) []string {
	t.Helper()
	r, p := poison(text)
	var out strings.Builder
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := renderer.Convert([]byte(markdown(t, r, p)), &out); err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`<[^>]*>`).FindAllString(out.String(), -1)
}

func TestNoMarkupFromTheWire(t *testing.T) {
	want := tags(t, "harmless")
	for _, text := range []string{
		"<script>alert(1)</script>", "![a](http://example.com/b.png)", "www.example.com", "a@example.com", "*a* **b** _c_ __d__ ~~e~~",
		"a | b", `a \| b\`, "`a`", "```", "a\n```\n# b", "# a", "> a", "- a", "+ a", "1. a", "1.", "---", "[ ] a", "    a", "&lt;", "_ _ _",
	} {
		if got := tags(t, text); !slices.Equal(got, want) {
			t.Errorf("%q changes the document:\ngot  %v\nwant %v", text, got, want)
		}
	}
}

func TestNoFormulaInACell(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "a; =1": "a;' =1", "-1": "'-1", "@a": "'@a", "\t=1": `\t=1`, "a;=1": "a;'=1", "a=1.pcap": "a=1.pcap",
	} {
		r, p := poison(text)
		row := csvRow(r, p.connection, &p.detail)
		if len(row) != len(csvHeader) || row[0] != want || row[slices.Index(csvHeader, "service")] != want {
			t.Errorf("%q gives %q", text, row)
		}
	}
}

func TestGoldenCSV(t *testing.T) {
	p := pageOf(refused())
	var lines strings.Builder
	for i, cell := range csvRow(refused(), p.connection, &p.detail) {
		lines.WriteString(csvHeader[i] + ": " + cell + "\n")
	}
	golden(t, "csv-row.txt", lines.String())
}
