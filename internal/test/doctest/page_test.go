package doctest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// page is a parsed Markdown file.
type page struct {
	path   string
	source []byte
	tree   ast.Node
}

func parsePage(path string, source []byte) *page {
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	return &page{path, source, parser.Parse(text.NewReader(source))}
}

func readPage(t *testing.T, path string) *page {
	t.Helper()
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return parsePage(path, source)
}

// eachPage runs a subtest for each page, named after its file.
func eachPage(t *testing.T, test func(*testing.T, *page)) {
	for _, pattern := range []string{testenv.Path("*.md"), testenv.Path("docs", "*.md")} {
		paths, err := filepath.Glob(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) { test(t, readPage(t, path)) })
		}
	}
}

func walk(root ast.Node, visit func(ast.Node)) {
	visit(root)
	for child := root.FirstChild(); child != nil; child = child.NextSibling() {
		walk(child, visit)
	}
}

// block is the inside of a fenced code block.
type block struct {
	text string
	// line is the number of its first line in the page.
	line int
	// start and end bound its lines in the page, with the indent that each has there.
	start, end int
	indent     string
}

func (p *page) blocks(language string) []block {
	var blocks []block
	walk(p.tree, func(n ast.Node) {
		code, ok := n.(*ast.FencedCodeBlock)
		if !ok || string(code.Language(p.source)) != language || code.Lines().Len() == 0 {
			return
		}
		first, last := code.Lines().At(0), code.Lines().At(code.Lines().Len()-1)
		start := bytes.LastIndexByte(p.source[:first.Start], '\n') + 1
		blocks = append(blocks, block{
			text:  string(code.Lines().Value(p.source)),
			line:  bytes.Count(p.source[:start], []byte("\n")) + 1,
			start: start, end: last.Stop,
			indent: string(p.source[start:first.Start]),
		})
	})
	return blocks
}

// replaced returns the page with the lines of each block exchanged for others.
func (p *page) replaced(blocks []block, lines [][]string) []byte {
	var out bytes.Buffer
	done := 0
	for i, b := range blocks {
		out.Write(p.source[done:b.start])
		for _, line := range lines[i] {
			out.WriteString(strings.TrimRight(b.indent+line, " ") + "\n")
		}
		done = b.end
	}
	out.Write(p.source[done:])
	return out.Bytes()
}
