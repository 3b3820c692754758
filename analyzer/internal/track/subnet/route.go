package subnet

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

const (
	maxHops = record.MaxHops
	// maxAdapterPorts tells an adapter's port numbers from most of a switch's.
	maxAdapterPorts = 4
)

// routing tells from the hop pointer on which of a directed route's cables the
// capture was taken. Captures are taken at adapters, so a route of one hop that
// leaves by a high port comes from a switch's own subnet manager.
func routing(h *mad.MAD, smp *mad.SMP) record.Routing {
	switch pointer, hops, _ := h.Route(); {
	case hops == 0 || hops > maxHops || smp.DrSLID != ib.PermissiveLID || smp.DrDLID != ib.PermissiveLID:
		return record.RoutedElsewhere
	case hops == 1 && smp.InitialPath[1] > maxAdapterPorts, hops > 1 && pointer >= hops:
		return record.RoutedInward
	case pointer <= 1:
		return record.RoutedOutward
	}
	return record.RoutedElsewhere
}

// trace takes in the cables that a response to a directed route crossed, and returns
// the port by which the request entered its target. info is set if it is a NodeInfo.
func (g *graph) trace(m message, info *mad.NodeInfo) *record.Port {
	_, hops, _ := m.Route()
	switch routing(m.MAD, m.smp) {
	case record.RoutedOutward:
		return g.walk(m.smp.InitialPath[1:][:hops], m.smp.ReturnPath[1:][:hops], m.at, info)
	case record.RoutedInward:
		var exits, entries [maxHops]byte
		copy(exits[:], m.smp.ReturnPath[1:][:hops])
		copy(entries[:], m.smp.InitialPath[1:][:hops])
		slices.Reverse(exits[:hops])
		slices.Reverse(entries[:hops])
		if info != nil {
			exits[0] = info.LocalPort
		}
		g.walk(exits[:hops], entries[:hops], m.at, nil)
		p := g.port(g.local(), exits[0])
		if info != nil {
			p = g.identify(p, info)
		}
		return p
	default:
		if info != nil {
			return g.identify(nil, info)
		}
		return nil
	}
}

// walk goes from the local node by the exits. Each entry is the port at the other
// end of that hop's cable, or 0; it stands for a node that has not been met.
func (g *graph) walk(exits, entries []byte, at record.Moment, last *mad.NodeInfo) (entry *record.Port) {
	n := g.local()
	for hop, number := range exits {
		var exit *record.Port
		if number != 0 && (hop == 0 || n != nil && n.MayForward()) {
			if exit = g.port(n, number); hop > 0 {
				n.Type = mad.NodeSwitch
			}
		}
		identifies := last != nil && hop == len(exits)-1
		switch entry = exit.Peer(); {
		case identifies:
			entry = g.identify(entry, last)
		case entry != nil && (entries[hop] == 0 || entries[hop] == entry.Number):
		case exit != nil && entries[hop] != 0:
			entry = g.port(g.newNode(), entries[hop])
		default:
			entry = nil
		}
		if l := g.connect(g.live(exit), entry); l != nil {
			if l.Carried = at; identifies {
				l.Identified = l.Identified.Joined(once(at))
			}
		}
		if n = nil; entry != nil {
			n = entry.Node
		}
	}
	return entry
}

// expect makes the ports by which a request leaves known nodes, in case nothing answers.
func (g *graph) expect(path string) {
	for n, hop := g.local(), 0; hop < len(path) && path[hop] != 0; hop++ {
		entry := g.port(n, path[hop]).Peer()
		if entry == nil || !entry.Node.MayForward() {
			return
		}
		n = entry.Node
	}
}

// tally counts what became of a request, at its target and along its route.
func tally(t *record.Topology, e *record.Exchange, target *record.Node) {
	var outcome record.MADTraffic
	switch counted := (record.Counted{Count: 1, First: e.Request.First}); {
	case e.Response.Seen():
		if outcome.Answered = once(e.Response); e.Request.Count > 1 {
			outcome.Resent = counted
		}
	case e.Request.Count > 1:
		outcome.Unanswered = counted
	default:
		outcome.Open = counted
	}
	if target != nil && (e.Class.IsSMP() || e.Class == mad.ClassPerformance) && e.Method != mad.MethodTrap {
		target.Asked.Merge(outcome)
	}
	if e.Routing == record.RoutedOutward {
		for exit := range t.Exits(e.Path) {
			exit.Sent.Merge(outcome)
		}
	}
}
