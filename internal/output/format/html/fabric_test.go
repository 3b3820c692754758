package html

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// fatTree has 10,000 hosts on 250 leaves, each with a link to each of 40 spines. The link from leaf137 to spine33 is suspected.
func fatTree() *analyzer.Report {
	var s analyzer.Subnet
	node := func(kind, format string, n int) int {
		s.Nodes = append(s.Nodes, analyzer.Node{Kind: kind, Label: fmt.Sprintf(format, n)})
		return len(s.Nodes) - 1
	}
	connect := func(from, fromPort, to, toPort int) *analyzer.Link {
		s.Links = append(s.Links, analyzer.Link{From: analyzer.LinkEnd{Node: from, Port: fromPort}, To: &analyzer.LinkEnd{Node: to, Port: toPort}, State: "active"})
		return &s.Links[len(s.Links)-1]
	}
	const width = 40
	for i := range width {
		node("switch", "spine%d", i)
	}
	for i := range 250 {
		leaf := node("switch", "leaf%d", i)
		for j := range width {
			connect(leaf, 1+j, node("host", "gpu%d", i*width+j), 1)
			if up := connect(leaf, 1+width+j, j, 1+i); i == 137 && j == 33 {
				up.Suspect, up.Downs = "link-flapping", 3
			}
		}
	}
	s.Nodes[len(s.Nodes)-1].Local = true
	return &analyzer.Report{Subnets: []analyzer.Subnet{s}}
}

func TestALargeSubnetIsFoldedAroundItsSuspect(t *testing.T) {
	r := fatTree()
	page := render(t, r)
	p := parse(t, page)
	if len(page) > 100_000 || len(p.elements) > 1000 {
		t.Errorf("%d bytes and %d elements", len(page), len(p.elements))
	}
	p.wants(t, "31 more switches", `leaf137 \+ 40 hosts`, "gpu9999 captured here", "port 74 port 138",
		"leaf137 port 74 spine33 port 138 active, went down 3 times link-flapping")

	d := newTopology(&r.Subnets[0]).draw()
	at := func(label string) shape {
		return d.Nodes[slices.IndexFunc(d.Nodes, func(s shape) bool { return s.Label == label })]
	}
	spine, leaf := at("spine33"), at("leaf137")
	want := fmt.Sprintf("M%d %dL%d %d", spine.X, spine.Y+nodeHeight/2, leaf.X, leaf.Y-nodeHeight/2)
	if len(d.Wires) != 1 || !d.Wires[0].Suspect || d.Wires[0].Path != want || strings.Contains(d.Cables, want) {
		t.Errorf("got %+v, want only %s", d.Wires, want)
	}
}

func TestWithoutConnectionsTheFabricLeads(t *testing.T) {
	r := read(t, testenv.Path("testdata", "fabric", "host-silent.pcap.gz"))
	order := func() string {
		p := parse(t, render(t, r))
		p.checkLinks(t)
		return fmt.Sprint(slices.DeleteFunc(p.ids, func(id string) bool { return id != "fabric" && id != "findings" }))
	}
	if got := order(); got != "[fabric findings]" {
		t.Errorf("without connections: %s", got)
	}
	r.Connections = []analyzer.Connection{{ID: 1, Verdict: analyzer.VerdictHealthy}}
	if got := order(); got != "[findings fabric]" {
		t.Errorf("with one: %s", got)
	}
}

func TestASilentHostsLinkIsMarked(t *testing.T) {
	r := read(t, testenv.Path("testdata", "fabric", "host-silent.pcap.gz"))
	wires, culprit := newTopology(&r.Subnets[0]).draw().Wires, r.Findings[0].Suspects[0]
	if len(wires) != 1 || !wires[0].Suspect || !strings.Contains(wires[0].Tooltip(), fmt.Sprintf("%s port %d ", culprit.Name, culprit.Port)) {
		t.Errorf("%+v is suspected, and the wires are %+v", culprit, wires)
	}
}

func TestLongNamesKeepBothEnds(t *testing.T) {
	for label, want := range map[string]string{
		"leaf1": "[{0 leaf1 }]", "gpu-node-0017 mlx5_0": "[{-7 gpu-node-0017 } {7 mlx5_0 }]",
		"MF0;hall2-row11-rack04-leaf17:MQM9700/U1": "[{-7 MF0;hall2-row11 } {7 …f17:MQM9700/U1 }]",
	} {
		if got := fmt.Sprint(shape{Label: label}.Lines()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNodeNamesStayText(t *testing.T) {
	named := func(label string) parsed {
		r := fatTree()
		for i := range r.Subnets[0].Nodes {
			r.Subnets[0].Nodes[i].Label = label
		}
		return parse(t, render(t, r))
	}
	if !slices.Equal(named("plain").elements, named(`</title><b>`).elements) {
		t.Error("a name changed the page's structure")
	}
}

// Loops, islands, chains and links that lead nowhere: each node is counted once, and a suspect link always shows.
func TestAnySubnetCanBeDrawn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := analyzer.Subnet{Nodes: make([]analyzer.Node, rapid.IntRange(1, 60).Draw(t, "nodes"))}
		for i := range s.Nodes {
			s.Nodes[i].Kind = rapid.SampledFrom([]string{"switch", "host", "unknown"}).Draw(t, "kind")
		}
		end := rapid.Custom(func(t *rapid.T) analyzer.LinkEnd {
			return analyzer.LinkEnd{Node: rapid.IntRange(0, len(s.Nodes)-1).Draw(t, "node")}
		})
		for range rapid.IntRange(1, 100).Draw(t, "links") {
			s.Links = append(s.Links, analyzer.Link{
				From: end.Draw(t, "from"), To: rapid.Ptr(end, true).Draw(t, "to"),
				State: rapid.SampledFrom([]string{"active", "active", "active", "down"}).Draw(t, "state"),
			})
		}
		s.Links[len(s.Links)-1].Suspect = "mad-loss"
		layout, counted := newTopology(&s), 0
		for _, tier := range layout.tiers {
			if len(tier) > maxPerTier {
				t.Fatalf("a tier has %d places", len(tier))
			}
			for _, p := range tier {
				counted += len(p.nodes) + p.hosts
			}
		}
		if wires := layout.draw().Wires; counted != len(s.Nodes) || len(wires) == 0 || !wires[len(wires)-1].Suspect {
			t.Fatalf("%d of %d nodes, and the wires %+v", counted, len(s.Nodes), wires)
		}
	})
}
