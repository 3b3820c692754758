package subnet

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// graph is a topology that grows. A capture may meet one node by several routes and
// by its LID before anything says that they are the same, so nodes are merged as
// that turns out. A port that was held across a change must pass through live.
//
// Its methods take and return nil for a node or port that is unknown, or over the limit.
type graph struct {
	record.Topology // without Links, which a snapshot collects from the ports
	budget
	portCount int
	// successors has, for each port that was merged away, the one that took its place.
	successors map[*record.Port]*record.Port
	absorbed   map[*record.Node]bool
	// unsettled are the ports that have gained a second cable since the last call of settle.
	unsettled []*record.Port
}

func (g *graph) newNode() *record.Node {
	if !g.admits(nodes, len(g.Nodes)) {
		return nil
	}
	n := new(record.Node)
	g.Nodes = append(g.Nodes, n)
	return n
}

func (g *graph) local() *record.Node {
	if g.Local == nil {
		g.Local = g.newNode()
	}
	return g.Local
}

// port returns a node's port, which it makes if need be.
func (g *graph) port(n *record.Node, number uint8) *record.Port {
	p := n.Port(number)
	if p == nil && n != nil && g.admits(ports, g.portCount) {
		p = &record.Port{Number: number}
		g.portCount++
		attach(n, p)
	}
	return p
}

func attach(n *record.Node, p *record.Port) {
	at, _ := slices.BinarySearchFunc(n.Ports, p, func(a, b *record.Port) int { return int(a.Number) - int(b.Number) })
	n.Ports, p.Node = slices.Insert(n.Ports, at, p), n
}

// addressed returns the port that holds the addresses of the one by which a node was reached.
func (g *graph) addressed(p *record.Port) *record.Port {
	if p != nil && p.Node.Type == mad.NodeSwitch {
		return g.port(p.Node, 0)
	}
	return p
}

// portOfLID returns the LID's holder, which is a new node if there is none.
func (g *graph) portOfLID(lid ib.LID) *record.Port {
	p := g.live(g.LIDs[lid])
	if p == nil && unicast(lid) {
		p = g.claimLID(g.port(g.newNode(), 0), lid, 0)
	}
	return p
}

func unicast(lid ib.LID) bool { return lid != 0 && !lid.IsMulticast() && lid != ib.PermissiveLID }

// claimLID gives a port a range of LIDs, and returns what has become of the port.
func (g *graph) claimLID(p *record.Port, base ib.LID, lmc uint8) *record.Port {
	if p == nil || !unicast(base) {
		return p
	}
	if p.LID != base || p.LMC != lmc {
		for lid := p.LID; lid-p.LID < 1<<p.LMC; lid++ {
			if g.live(g.LIDs[lid]) == p {
				delete(g.LIDs, lid)
			}
		}
	}
	for lid := base; lid-base < 1<<lmc && unicast(lid); lid++ {
		p = g.unify(p, g.live(g.LIDs[lid]))
		put(&g.LIDs, lid, p)
	}
	p.LID, p.LMC = base, lmc
	return p
}

// claimGUID gives a port its own GUID.
func (g *graph) claimGUID(p *record.Port, guid ib.GUID) {
	if p == nil || guid == 0 {
		return
	}
	p = g.unify(p, g.live(g.GUIDs[guid]))
	p.GUID = guid
	putWithin(&g.budget, addresses, &g.GUIDs, guid, p)
}

// associate notes that a GUID, which may be an alias, is reached at a LID, which
// may be any of a range. It returns their port.
func (g *graph) associate(lid ib.LID, guid ib.GUID) *record.Port {
	p := g.live(g.GUIDs[guid])
	switch {
	case !unicast(lid):
	case p == nil:
		if p = g.portOfLID(lid); p != nil && guid != 0 && putWithin(&g.budget, addresses, &g.GUIDs, guid, p) && p.GUID == 0 {
			p.GUID = guid
		}
	case p.LID == 0:
		p = g.claimLID(p, lid, 0)
	default:
		p = g.unify(p, g.live(g.LIDs[lid]))
		put(&g.LIDs, lid, p)
	}
	return p
}

// identify returns the port at which a NodeInfo was asked. What was thought to be
// there is the same node if it had no GUID so far.
func (g *graph) identify(there *record.Port, info *mad.NodeInfo) *record.Port {
	if info.NodeGUID == 0 {
		return nil
	}
	n := g.NodeGUIDs[info.NodeGUID]
	if there != nil && there.Node.GUID == 0 && (there.Number == 0 || there.Number == info.LocalPort) {
		if n == nil {
			n = there.Node
		} else {
			g.merge(there.Node, n)
		}
	}
	if n == nil {
		if n = g.newNode(); n == nil {
			return nil
		}
	}
	put(&g.NodeGUIDs, info.NodeGUID, n)
	n.GUID, n.SystemImageGUID, n.Type, n.PortCount = info.NodeGUID, info.SystemImageGUID, info.Type, info.NumPorts
	n.DeviceID, n.VendorID = info.DeviceID, info.VendorID
	p := g.port(n, info.LocalPort)
	if zero := n.Port(0); p != nil && zero != nil && zero != p && !n.MayForward() {
		g.mergePorts(zero, p)
	}
	g.claimGUID(g.addressed(g.live(p)), info.PortGUID)
	return g.live(p)
}

// connect makes the cable between two ports the latest of both.
func (g *graph) connect(a, b *record.Port) *record.Link {
	if a == nil || b == nil || a == b || a.Number == 0 || b.Number == 0 {
		return nil
	}
	i := slices.IndexFunc(a.Links, func(l *record.Link) bool { return l.Other(a) == b })
	if i >= 0 && a.Links[i].Latest() {
		return a.Links[i]
	}
	l := &record.Link{Ends: [2]*record.Port{a, b}}
	if i >= 0 {
		l = a.Links[i]
		disconnect(l)
	}
	for _, end := range l.Ends {
		end.Links = append(end.Links, l)
		g.noteLinks(end)
	}
	return l
}

// noteLinks follows any addition to a port's cables.
func (g *graph) noteLinks(p *record.Port) {
	if len(p.Links) > 1 {
		g.unsettled = append(g.unsettled, p)
	}
	for len(p.Links) > maxLinksOfPort {
		disconnect(p.Links[0])
	}
}

func disconnect(l *record.Link) {
	for _, end := range l.Ends {
		end.Links = slices.DeleteFunc(end.Links, func(other *record.Link) bool { return other == l })
	}
}
