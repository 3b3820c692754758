package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// replugging is less than it takes to move a cable, and to train its link.
const replugging = time.Second

// Twins is one port that answered on two cables.
type Twins struct {
	Port *record.Port
	// Links are in the order in which it first did.
	Links [2]*record.Link
	// AtOnce is whether both were there at one time, so that it cannot have been moved.
	AtOnce Fact
}

// Place returns the far end of one of the two cables.
func (t *Twins) Place(i int) *record.Port { return t.Links[i].Other(t.Port) }

// findTwins returns one for each node whose GUID two nodes seem to have. If one
// is a switch, only the nearest is returned, since routes through it are confused.
func findTwins(t *record.Topology) (all []*Twins) {
	var nearest *Twins
	for _, n := range t.Nodes {
		if n.GUID == 0 || n == t.Local {
			continue
		}
		for _, p := range n.Ports {
			twins := twinsAt(t, p)
			if twins == nil {
				continue
			}
			if all = append(all, twins); n.Type == mad.NodeSwitch && (nearest == nil || len(n.Route) < len(nearest.Port.Node.Route)) {
				nearest = twins
			}
			break
		}
	}
	if nearest != nil {
		return []*Twins{nearest}
	}
	return all
}

func twinsAt(t *record.Topology, p *record.Port) *Twins {
	if len(p.Links) < 2 {
		return nil
	}
	twins := &Twins{Port: p, Links: [2]*record.Link(p.Links[len(p.Links)-2:])}
	slices.SortFunc(twins.Links[:], func(a, b *record.Link) int { return cmp.Compare(a.Identified.First.Frame, b.Identified.First.Frame) })
	a, b, here, there := twins.Links[0].Identified, twins.Links[1].Identified, twins.Place(0), twins.Place(1)
	samePlace := here.Number == there.Number && (here.Node.GUID == 0 || there.Node.GUID == 0)
	if a.Count == 0 || b.Count == 0 || samePlace || fellBetween([]*record.Port{here, there}, a.First, record.Later(a.Last, b.Last)) {
		return nil
	}
	overlap := b.First.Since(a.Last) < replugging
	oneSweep := slices.ContainsFunc(t.Sweeps, func(s record.Sweep) bool { return s.First.Before(a.Last) && b.First.Since(s.Last) < Noticeable })
	if twins.AtOnce = Proven(overlap, NotOnWire); !overlap && !oneSweep {
		return nil
	}
	return twins
}

// Handover is a change of the master subnet manager.
type Handover struct {
	// From and To are nil if the capture does not tell.
	From, To *record.Port
	// At is the request that shows it or, if Control is 0, the answer in which the successor first reads master.
	At      record.Moment
	Control mad.SMControl
}

func handovers(t *record.Topology) (all []*Handover) {
	var last Handover
	for i := range t.Controls {
		control := &t.Controls[i]
		h := Handover{From: t.GUIDs[control.Sender], To: TargetPort(t, &control.Request), At: control.At, Control: control.Control}
		if h.Control == mad.SMControlAcknowledge {
			h.From, h.To = h.To, h.From
		}
		acknowledges := h.Control == mad.SMControlAcknowledge && last.Control != mad.SMControlHandover
		if h.Control == mad.SMControlHandover || acknowledges {
			all = append(all, &h)
		}
		last = h
	}
	if len(all) > 0 {
		return all
	}
	return takeovers(t)
}

// takeovers returns the times that one manager began to read master after another had ceased to.
func takeovers(t *record.Topology) (all []*Handover) {
	type reign struct {
		record.Copies
		port *record.Port
	}
	var reigns []reign
	for _, m := range t.Managers {
		for _, r := range m.History {
			if r.Value.State == mad.SMMaster {
				reigns = append(reigns, reign{r.Copies, t.GUIDs[m.GUID]})
			}
		}
	}
	slices.SortFunc(reigns, func(a, b reign) int { return cmp.Compare(a.First.Frame, b.First.Frame) })
	for i := 1; i < len(reigns); i++ {
		if was, is := reigns[i-1], reigns[i]; was.port != is.port && was.Last.Before(is.First) {
			all = append(all, &Handover{From: was.port, To: is.port, At: is.First})
		}
	}
	return all
}

// Priority returns the last that a port's manager gave.
func (c *Case) Priority(p *record.Port) (priority uint8, known bool) {
	for _, m := range c.Topology().Managers {
		if p != nil && c.Topology().GUIDs[m.GUID] == p {
			return m.History[len(m.History)-1].Value.Priority, true
		}
	}
	return 0, false
}
