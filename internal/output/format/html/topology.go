package html

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// A drawing has the same size whatever the subnet's: nodes beyond these are folded.
const (
	maxTiers   = 6
	maxPerTier = 10
)

// topology is a subnet in tiers, as a fat tree is drawn: hosts at the bottom, and
// each switch as far up as it is from the nearest host.
type topology struct {
	*analyzer.Subnet
	// peers has the nodes at the far ends of each node's links.
	peers [][]int
	tiers [][]*place
	// placeOf is nil for a host that is only counted, in the place of its switch.
	placeOf []*place
}

// place stands for one node, for several that are folded, or for the unseen end of a link.
type place struct {
	nodes []int
	// hosts counts those that hang on it and have no place of their own.
	hosts int
	// rank orders a tier so that few lines cross.
	rank float64
	x, y int
}

func isSwitch(n *analyzer.Node) bool { return n.Kind == "switch" }

func troubled(l *analyzer.Link) bool {
	return l.Suspect != "" || l.Downs > 0 || l.State == "down" || l.State == "moved"
}

func newTopology(s *analyzer.Subnet) *topology {
	t := &topology{Subnet: s, peers: make([][]int, len(s.Nodes)), placeOf: make([]*place, len(s.Nodes)), tiers: make([][]*place, maxTiers)}
	for _, l := range s.Links {
		if l.To != nil {
			t.peers[l.From.Node] = append(t.peers[l.From.Node], l.To.Node)
			t.peers[l.To.Node] = append(t.peers[l.To.Node], l.From.Node)
		}
	}
	byTier, interest := make([][]int, maxTiers), t.interest()
	for node, height := range t.heights() {
		tier := min(height, maxTiers-1)
		byTier[tier] = append(byTier[tier], node)
	}
	for tier, nodes := range slices.Backward(byTier) {
		slices.SortFunc(nodes, func(a, b int) int { return cmp.Or(interest[b]-interest[a], t.compareLabels(a, b)) })
		t.fill(tier, nodes, interest)
	}
	return t
}

// compareLabels puts leaf2 before leaf10.
func (t *topology) compareLabels(a, b int) int {
	x, y := t.Nodes[a].Label, t.Nodes[b].Label
	return cmp.Or(len(x)-len(y), strings.Compare(x, y))
}

// heights gives each node's distance from the nearest host. Where none is in reach, a switch counts as a leaf.
func (t *topology) heights() []int {
	heights, reached := make([]int, len(t.Nodes)), make([]bool, len(t.Nodes))
	spread := func(queue []int) {
		for ; len(queue) > 0; queue = queue[1:] {
			for _, peer := range t.peers[queue[0]] {
				if !reached[peer] {
					reached[peer], heights[peer] = true, heights[queue[0]]+1
					queue = append(queue, peer)
				}
			}
		}
	}
	var hosts []int
	for i := range t.Nodes {
		if !isSwitch(&t.Nodes[i]) {
			reached[i], hosts = true, append(hosts, i)
		}
	}
	spread(hosts)
	for i := range t.Nodes {
		if !reached[i] {
			reached[i], heights[i] = true, 1
			spread([]int{i})
		}
	}
	return heights
}

// How much a node deserves a place of its own.
const (
	ordinary = iota
	besideOneOfInterest
	local
	onTroubledLink
	suspected
)

func (t *topology) interest() []int {
	interest := make([]int, len(t.Nodes))
	raise := func(node, to int) { interest[node] = max(interest[node], to) }
	for i, n := range t.Nodes {
		if n.Suspect != "" {
			raise(i, suspected)
		} else if n.Local {
			raise(i, local)
		}
	}
	for _, l := range t.Links {
		for _, end := range []*analyzer.LinkEnd{&l.From, l.To} {
			switch {
			case end == nil:
			case l.Suspect != "":
				raise(end.Node, suspected)
			case troubled(&l):
				raise(end.Node, onTroubledLink)
			}
		}
	}
	for i := range t.Nodes {
		if !isSwitch(&t.Nodes[i]) && interest[i] >= local {
			for _, peer := range t.peers[i] {
				raise(peer, besideOneOfInterest)
			}
		}
	}
	return interest
}

// fill gives places to a tier's nodes, which come in order of interest, once the tiers above have theirs.
func (t *topology) fill(tier int, nodes, interest []int) {
	own := len(nodes)
	if own > maxPerTier {
		own = maxPerTier - 1
		if firstOrdinary := slices.IndexFunc(nodes, func(n int) bool { return interest[n] < local }); tier == 0 && firstOrdinary >= 0 {
			own = min(own, firstOrdinary)
		}
	}
	slices.SortFunc(nodes[:own], t.compareLabels)
	for _, node := range nodes[:own] {
		t.placeOf[node] = &place{nodes: []int{node}, rank: t.rankBelow(node, tier)}
		t.tiers[tier] = append(t.tiers[tier], t.placeOf[node])
	}
	slices.SortStableFunc(t.tiers[tier], func(a, b *place) int { return cmp.Compare(a.rank, b.rank) })
	rest := &place{}
	for _, node := range nodes[own:] {
		if peers := t.peers[node]; tier == 0 && interest[node] < local && len(peers) > 0 && isSwitch(&t.Nodes[peers[0]]) {
			t.placeOf[peers[0]].hosts++
		} else {
			t.placeOf[node], rest.nodes = rest, append(rest.nodes, node)
		}
	}
	if len(rest.nodes) > 0 {
		t.tiers[tier] = append(t.tiers[tier], rest)
	}
}

// rankBelow is the mean position of a node's peers in the tier above.
func (t *topology) rankBelow(node, tier int) float64 {
	if tier+1 == maxTiers {
		return 0
	}
	sum, n := 0, 0
	for _, peer := range t.peers[node] {
		if position := slices.Index(t.tiers[tier+1], t.placeOf[peer]); position >= 0 {
			sum, n = sum+position, n+1
		}
	}
	return float64(sum) / float64(max(n, 1))
}
