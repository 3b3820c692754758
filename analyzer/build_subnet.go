package analyzer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var nodeKinds = map[mad.NodeType]string{mad.NodeAdapter: "host", mad.NodeSwitch: "switch", mad.NodeRouter: "router"}

// describeSubnets adds what each vantage point saw outside connections. It comes after the findings.
func (r *Report) describeSubnets() {
	clocks := r.source.clocks()
	for _, v := range r.source.vantages {
		if v.Managed() {
			r.Subnets = append(r.Subnets, subnetOf(v, r.Findings, clocks))
		}
		for _, f := range v.Datagrams {
			first := f.Packets.First
			r.Datagrams = append(r.Datagrams, DatagramFlow{
				Capture: first.Frame.Capture(), Frame: first.Frame.Number(),
				From: Endpoint{Address: f.From.String(), QP: uint32(f.FromQP)}, To: Endpoint{Address: f.To.String(), QP: uint32(f.ToQP)},
				Start: timeOf(clocks.Time(first)), End: timeOf(clocks.Time(f.Packets.Last)), Packets: uint64(f.Packets.Count), Bytes: f.Bytes,
			})
		}
	}
}

// suspicions has the worst check that suspects each port, or with port 0 each node, by the node's label.
type suspicions map[Suspect]string

func suspicionsOf(findings []Finding) suspicions {
	s := suspicions{}
	for _, f := range slices.Backward(findings) {
		for _, suspect := range f.Suspects {
			if f.Severity != SeverityNote {
				s[Suspect{Name: suspect.Name, Port: suspect.Port}] = f.Check
			}
		}
	}
	return s
}

func (s suspicions) of(p *record.Port) string {
	return s[Suspect{Name: p.Node.Label, Port: int(p.Number)}]
}

func subnetOf(v *record.Snapshot, findings []Finding, clocks join.Clocks) Subnet {
	t, suspected := &v.Topology, suspicionsOf(findings)
	s := Subnet{
		Capture: v.Files[0].Capture, Requests: v.Requests, Nodes: make([]Node, len(t.Nodes)), Links: make([]Link, 0, len(t.Links)),
		Managers: managersOf(t), Timeline: timelineOf(t, clocks),
	}
	index := make(map[*record.Node]int, len(t.Nodes))
	for i, n := range t.Nodes {
		index[n], s.Nodes[i] = i, nodeOf(n)
		s.Nodes[i].Local, s.Nodes[i].Suspect = n == t.Local, suspected[Suspect{Name: n.Label}]
		if n == t.Local && n.Type == 0 {
			s.Nodes[i].Kind = nodeKinds[mad.NodeAdapter]
		}
	}
	end := func(p *record.Port) LinkEnd { return LinkEnd{index[p.Node], int(p.Number)} }
	for _, l := range t.Links {
		a, b := l.Ends[0], l.Ends[1]
		link := linkAt(a, b)
		link.From, link.To, link.Suspect = end(a), new(end(b)), cmp.Or(suspected.of(a), suspected.of(b))
		switch {
		case !l.Latest():
			link.State = "moved"
		case l.DownSince().Seen():
			link.State = "down"
		}
		s.Links = append(s.Links, link)
	}
	for i, n := range t.Nodes {
		for _, p := range n.Ports {
			down := p.Status().Value.State == mad.PortDown
			switch {
			case p.Number == 0 || p.Link() != nil:
			case p.LastUp().Count > 0 || suspected.of(p) != "":
				link := linkAt(p)
				if link.From, link.Suspect = end(p), suspected.of(p); down {
					link.State = "down"
				}
				s.Links = append(s.Links, link)
			case down:
				s.Nodes[i].IdlePorts = append(s.Nodes[i].IdlePorts, int(p.Number))
			}
		}
	}
	return s
}

func nodeOf(n *record.Node) Node {
	node := Node{Label: n.Label, Kind: cmp.Or(nodeKinds[n.Type], "unknown"), Name: n.SafeName()}
	if n.GUID != 0 {
		node.GUID = n.GUID.String()
	}
	for _, p := range n.Ports {
		if p.LID != 0 {
			node.LIDs = append(node.LIDs, uint16(p.LID))
		}
		for _, ip := range p.IPs {
			node.IPs = append(node.IPs, ip.String())
		}
	}
	return node
}

var linkStates = map[mad.PortState]string{mad.PortInitializing: "initializing", mad.PortArmed: "armed", mad.PortActive: "active"}

// linkAt describes a link by the end that was last read while it was up.
func linkAt(ends ...*record.Port) (link Link) {
	var latest record.Reading[record.PortStatus]
	for _, p := range ends {
		link.Downs = max(link.Downs, p.Downs)
		if r := p.LastUp(); r.Count > 0 && (latest.Count == 0 || latest.Last.Before(r.Last)) {
			latest = r
			link.Width, link.Speed = r.Value.Active.Names(p.FDR10)
		}
	}
	link.State = cmp.Or(linkStates[latest.Value.State], "unknown")
	return link
}

func managersOf(t *record.Topology) []Manager {
	managers := []Manager{}
	for _, m := range t.Managers {
		last := m.History[len(m.History)-1]
		manager := Manager{Label: m.GUID.String(), GUID: m.GUID.String(), State: last.Value.State.String(), Priority: int(last.Value.Priority)}
		if p := t.GUIDs[m.GUID]; p != nil {
			manager.Label = p.Node.Label
			// Deeds outdate words: a manager that takes over from a hung one tells nobody.
			switch outdated := t.Master != nil && last.Last.Before(t.MasterAt); {
			case outdated && p == t.Master:
				manager.State = mad.SMMaster.String()
			case outdated && last.Value.State == mad.SMMaster:
				manager.State = "replaced"
			}
		}
		managers = append(managers, manager)
	}
	// A master need never be asked for its SMInfo.
	if t.Master != nil && !slices.ContainsFunc(managers, func(m Manager) bool { return m.Label == t.Master.Node.Label }) {
		managers = append(managers, Manager{Label: t.Master.Node.Label, State: mad.SMMaster.String()})
	}
	slices.SortFunc(managers, func(a, b Manager) int { return strings.Compare(a.Label, b.Label) })
	return managers
}
