package subnet

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// live returns the port that p has become.
func (g *graph) live(p *record.Port) *record.Port {
	last := p
	for g.successors[last] != nil {
		last = g.successors[last]
	}
	for p != last {
		p, g.successors[p] = g.successors[p], last
	}
	return last
}

// unify takes two ports with one address for one port, unless their nodes are
// known to differ. It returns what has become of the first.
func (g *graph) unify(p, q *record.Port) *record.Port {
	if q == nil || p == q || p.Number != q.Number && p.Number != 0 && q.Number != 0 {
		return p
	}
	if p.Node != q.Node && !g.mergeIfAlike(p.Node, q.Node) {
		return p
	}
	p, q = g.live(p), g.live(q)
	if p != q && p.Node.Type != mad.NodeSwitch {
		if p.Number == 0 {
			p, q = q, p
		}
		g.mergePorts(q, p)
	}
	return g.live(p)
}

// mergeIfAlike merges two nodes if one has no GUID and nothing tells them apart.
func (g *graph) mergeIfAlike(a, b *record.Node) bool {
	if a.GUID != 0 {
		a, b = b, a
	}
	if a.GUID != 0 || a.Type != 0 && b.Type != 0 && a.Type != b.Type {
		return false
	}
	g.merge(a, b)
	return true
}

// merge moves all that is known of a node without a GUID to another.
func (g *graph) merge(from, to *record.Node) {
	put(&g.absorbed, from, true)
	if g.Local == from {
		g.Local = to
	}
	to.Type = cmp.Or(to.Type, from.Type)
	if !to.Named.Seen() {
		to.Name, to.FormerName, to.Named = from.Name, from.FormerName, from.Named
	}
	to.Asked.Merge(from.Asked)
	moved := from.Ports
	from.Ports = nil
	for _, p := range moved {
		if twin := to.Port(p.Number); twin != nil {
			g.mergePorts(p, twin)
		} else {
			attach(to, p)
		}
	}
}

func (g *graph) mergePorts(from, to *record.Port) {
	put(&g.successors, from, to)
	from.Node.Ports = slices.DeleteFunc(from.Node.Ports, func(p *record.Port) bool { return p == from })
	if to.LID == 0 {
		to.LID, to.LMC = from.LID, from.LMC
	}
	to.GUID, to.CapabilityMask = cmp.Or(to.GUID, from.GUID), cmp.Or(to.CapabilityMask, from.CapabilityMask)
	to.FDR10, to.Downs = to.FDR10 || from.FDR10, max(to.Downs, from.Downs)
	to.Sent.Merge(from.Sent)
	for _, ip := range from.IPs {
		addIP(to, ip)
	}
	to.History, to.Errors = mergeReadings(&g.budget, from.History, to.History), mergeReadings(&g.budget, from.Errors, to.Errors)
	to.Downs = max(to.Downs, downs(to.History))

	for _, l := range slices.Clone(from.Links) {
		far := l.Other(from)
		twin := slices.IndexFunc(to.Links, func(other *record.Link) bool { return other.Other(to) == far })
		switch {
		case far == to:
			disconnect(l)
		case twin >= 0:
			kept := to.Links[twin]
			if kept.Identified = kept.Identified.Joined(l.Identified); kept.Carried.Before(l.Carried) {
				kept.Carried = l.Carried
			}
			disconnect(l)
		default:
			l.Ends[slices.Index(l.Ends[:], from)] = to
			to.Links = append(to.Links, l)
		}
	}
	slices.SortStableFunc(to.Links, func(a, b *record.Link) int { return cmp.Compare(a.Carried.Frame, b.Carried.Frame) })
	g.noteLinks(to)
	*from = record.Port{}
}

// settle merges the nodes at the far ends of a port's two latest cables, if those may
// be one cable whose far end was also met without its GUID. That can lead to more.
func (g *graph) settle() {
	for i := 0; i < len(g.unsettled); i++ {
		if p := g.live(g.unsettled[i]); len(p.Links) > 1 {
			if a, b := p.Peer(), p.Links[len(p.Links)-2].Other(p); a.Number == b.Number {
				g.mergeIfAlike(a.Node, b.Node)
			}
		}
	}
	g.unsettled = g.unsettled[:0]
}

func mergeReadings[T comparable](b *budget, x, y []record.Reading[T]) (merged []record.Reading[T]) {
	if len(x) == 0 {
		return y
	}
	all := slices.Concat(x, y)
	slices.SortFunc(all, func(a, b record.Reading[T]) int { return cmp.Compare(a.First.Frame, b.First.Frame) })
	b.longReadings -= max(0, len(x)-ownReadings) + max(0, len(y)-ownReadings)
	for _, r := range all {
		merged = appendReading(b, merged, r)
	}
	return merged
}

func downs(history []record.Reading[record.PortStatus]) (count int) {
	for i := 1; i < len(history); i++ {
		if history[i].Value.FellFrom(history[i-1].Value) {
			count++
		}
	}
	return count
}
