package format

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// In a label, Graphviz reads backslashes and entities.
var graphvizEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func graphvizLabel(lines ...string) string {
	var kept []string
	for _, line := range lines {
		if line != "" {
			kept = append(kept, graphvizEscapes.Replace(words.Safe(line)))
		}
	}
	return `"` + strings.Join(kept, `\n`) + `"`
}

// Graphviz writes the subnets of a report as one graph in the DOT language. Suspects are red, and links that are not active dashed.
func Graphviz(w io.Writer, r *analyzer.Report) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "graph fabric {\n  graph [rankdir=LR, ranksep=1.5];\n  edge [fontsize=9];")
	for i := range r.Subnets {
		graphSubnet(out, fmt.Sprintf("s%d", i), &r.Subnets[i])
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

func graphSubnet(out *bufio.Writer, prefix string, s *analyzer.Subnet) {
	const suspected = ", color=red, fontcolor=red, penwidth=2"
	for i := range s.Nodes {
		n := &s.Nodes[i]
		fmt.Fprintf(out, "  %sn%d [label=%s, tooltip=%s", prefix, i, graphvizLabel(n.Label, n.Suspect), graphvizLabel(view.NodeTitle(n)))
		if n.Kind == "switch" {
			fmt.Fprint(out, ", shape=box")
		}
		if n.Suspect != "" {
			fmt.Fprint(out, suspected)
		}
		fmt.Fprintln(out, "];")
	}
	for i := range s.Links {
		l := &s.Links[i]
		if l.To == nil {
			fmt.Fprintf(out, "  %su%d [label=\"?\", shape=plaintext];\n  %[1]sn%[3]d -- %[1]su%[2]d [", prefix, i, l.From.Node)
		} else {
			fmt.Fprintf(out, "  %sn%d -- %[1]sn%[3]d [headlabel=%d, ", prefix, l.From.Node, l.To.Node, l.To.Port)
		}
		if fmt.Fprintf(out, "taillabel=%d, ", l.From.Port); l.State == "active" {
			fmt.Fprint(out, "label=", graphvizLabel(view.LinkRate(l), l.Suspect))
		} else {
			fmt.Fprint(out, "label=", graphvizLabel(view.LinkRate(l), l.State, l.Suspect), ", style=dashed")
		}
		if l.Suspect != "" {
			fmt.Fprint(out, suspected)
		}
		fmt.Fprintln(out, "];")
	}
}
