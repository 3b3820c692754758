package doctest

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func TestLinks(t *testing.T) {
	eachPage(t, func(t *testing.T, p *page) {
		for _, link := range p.brokenLinks(t) {
			t.Errorf("%s: the link to %s leads nowhere", p.path, link)
		}
	})
}

var htmlLink = regexp.MustCompile(`\b(?:href|src|srcset)="([^"]+)"`)

func (p *page) links() []string {
	var links []string
	inHTML := func(html []byte) {
		for _, match := range htmlLink.FindAllSubmatch(html, -1) {
			links = append(links, string(match[1]))
		}
	}
	walk(p.tree, func(n ast.Node) {
		switch n := n.(type) {
		case *ast.Link:
			links = append(links, string(n.Destination))
		case *ast.Image:
			links = append(links, string(n.Destination))
		case *ast.HTMLBlock:
			inHTML(n.Lines().Value(p.source))
		case *ast.RawHTML:
			inHTML(n.Segments.Value(p.source))
		}
	})
	return links
}

func (p *page) brokenLinks(t *testing.T) []string {
	return slices.DeleteFunc(p.links(), func(link string) bool { return p.resolves(t, link) })
}

func (p *page) resolves(t *testing.T, link string) bool {
	u, err := url.Parse(link)
	if err != nil || u.Scheme != "" {
		return err == nil
	}
	if u.Path == "" {
		return slices.Contains(p.anchors(), u.Fragment)
	}
	path := filepath.Join(filepath.Dir(p.path), filepath.FromSlash(u.Path))
	if _, err := os.Stat(path); err != nil {
		return false
	}
	return u.Fragment == "" || filepath.Ext(path) != ".md" || slices.Contains(readPage(t, path).anchors(), u.Fragment)
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchors names the headings as GitHub does.
func (p *page) anchors() []string {
	var anchors []string
	seen := map[string]int{}
	walk(p.tree, func(n ast.Node) {
		if n.Kind() != ast.KindHeading {
			return
		}
		var title strings.Builder
		walk(n, func(n ast.Node) {
			if text, ok := n.(*ast.Text); ok {
				title.Write(text.Value(p.source))
			}
		})
		anchor := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(title.String()), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	})
	return anchors
}

func TestBrokenLinksAreFound(t *testing.T) {
	p := parsePage(testenv.Path("docs", "page.md"), []byte(`# The *first*, a.b
# Twice
# Twice
[good](#the-first-ab) [good](#twice-1) [good](../go.mod) [good](commands.md#report) [good](https://example.com/a)
[bad](#twice-2) ![bad](absent.png) [bad](commands.md#absent) <img src="absent.svg">
`))
	want := []string{"#twice-2", "absent.png", "commands.md#absent", "absent.svg"}
	if got := p.brokenLinks(t); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
