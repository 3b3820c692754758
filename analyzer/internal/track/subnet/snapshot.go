package subnet

import (
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// snapshot returns a copy that shares nothing with the graph.
func (g *graph) snapshot() record.Topology {
	t := record.Topology{
		Managers: slices.Clone(g.Managers), Controls: slices.Clone(g.Controls), Sweeps: slices.Clone(g.Sweeps),
		Traps: slices.Clone(g.Traps), Reports: slices.Clone(g.Reports), Paths: maps.Clone(g.Paths),
	}
	copies := make(map[*record.Port]*record.Port, g.portCount)
	for _, n := range g.Nodes {
		if g.absorbed[n] {
			continue
		}
		node := copyNode(n, copies)
		if t.Nodes = append(t.Nodes, node); n == g.Local {
			t.Local = node
		}
		if n.GUID != 0 {
			put(&t.NodeGUIDs, n.GUID, node)
		}
	}
	t.Links = copyLinks(t.Nodes, copies)

	copyOf := func(p *record.Port) *record.Port { return copies[g.live(p)] }
	t.LIDs, t.GUIDs, t.IPs = mapValues(g.LIDs, copyOf), mapValues(g.GUIDs, copyOf), mapValues(g.IPs, copyOf)
	for _, list := range [][]record.Notice{t.Traps, t.Reports} {
		for i := range list {
			list[i].Issuer = copyOf(list[i].Issuer)
		}
	}
	for i := range t.Managers {
		t.Managers[i].History = slices.Clone(t.Managers[i].History)
	}
	t.Groups = mapValues(g.Groups, func(group *record.MulticastGroup) *record.MulticastGroup {
		return &record.MulticastGroup{Reading: group.Reading, Members: maps.Clone(group.Members)}
	})
	return t
}

// copyNode leaves its ports on the graph's own links.
func copyNode(n *record.Node, copies map[*record.Port]*record.Port) *record.Node {
	node := new(*n)
	node.Ports = make([]*record.Port, len(n.Ports))
	for i, p := range n.Ports {
		port := new(*p)
		port.Node, port.IPs, port.Links = node, slices.Clone(p.IPs), slices.Clone(p.Links)
		port.History, port.Errors = slices.Clone(p.History), slices.Clone(p.Errors)
		node.Ports[i], copies[p] = port, port
	}
	return node
}

func copyLinks(nodes []*record.Node, ports map[*record.Port]*record.Port) (all []*record.Link) {
	copies := map[*record.Link]*record.Link{}
	for _, n := range nodes {
		for _, p := range n.Ports {
			for i, l := range p.Links {
				if copies[l] == nil {
					link := new(*l)
					link.Ends = [2]*record.Port{ports[l.Ends[0]], ports[l.Ends[1]]}
					copies[l], all = link, append(all, link)
				}
				p.Links[i] = copies[l]
			}
		}
	}
	return all
}

func mapValues[K comparable, V any](m map[K]V, change func(V) V) map[K]V {
	changed := maps.Clone(m)
	for key, value := range m {
		changed[key] = change(value)
	}
	return changed
}
