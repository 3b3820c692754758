package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// These phrases are shared by the checks of an InfiniBand subnet.

// suspectPorts names ports to look at, the likeliest first.
func (t *Text) suspectPorts(ports ...*record.Port) {
	for _, p := range ports {
		if p != nil {
			t.Suspects = append(t.Suspects, Suspect{Address: evidence.AddressOf(p), Name: p.Node.Label, Port: int(p.Number)})
		}
	}
}

// suspectNode names the node that has a port, and none of its cables.
func (t *Text) suspectNode(p *record.Port) {
	t.Suspects = append(t.Suspects, Suspect{Address: evidence.AddressOf(p), Name: p.Node.Label})
}

// nodeAt names the node that has an address, and else gives the address.
func nodeAt(c *Case, a packet.Addr) string {
	if p := c.Topology().PortOf(a); p != nil && (p.Node.Called != "" || p.Node == c.Topology().Local) {
		return p.Node.WithLID(p.LID)
	}
	return a.String()
}

// cable names one by its ends, as far as they are known.
func cable(p *record.Port) string {
	switch ends := evidence.CableEnds(p); {
	case len(ends) == 1 && p.Number == 0:
		return "the link of " + p.String()
	case len(ends) == 1:
		return "the link at " + p.String()
	case ends[1].Node.Type != mad.NodeSwitch && len(ends[1].Node.Ports) == 1:
		return fmt.Sprintf("the link between %v and %v", p, ends[1].Node)
	default:
		return fmt.Sprintf("the link between %v and %v", p, ends[1])
	}
}

// portByLID selects a port for perfquery, by numbers alone: a node's name has no place in a command.
func portByLID(p *record.Port) string {
	if lid, ok := evidence.AddressOf(p).LID(); ok {
		return fmt.Sprintf("%v %d", lid, p.Number)
	}
	return fmt.Sprintf("LID %d", p.Number)
}

// portArguments selects a port for ibportstate, which unlike perfquery also takes a directed route.
func portArguments(p *record.Port) string {
	if _, ok := evidence.AddressOf(p).LID(); !ok && p.Node.Route != "" {
		return fmt.Sprintf("-D %v %d", p.Node.Route, p.Number)
	}
	return portByLID(p)
}

// beginCable starts the finding about a cable, which is one of its own.
func beginCable(c *Case, t *Text) {
	t.variant = c.Site.Port.String()
	t.suspectPorts(c.Ends()...)
}

// noteCable adds the troubles of a cable that its headline does not have. They come in the order of their checks.
func noteCable(c *Case, t *Text, degraded, errors, loss bool) {
	if d, f := c.Degraded(); degraded && f.Holds() {
		t.note("it also ran at %v, where it could at %v", d.Reading.Value.Active, d.Best)
	}
	if rises := c.RisingErrors(); errors && len(rises) > 0 {
		t.note("its counters rose too: %s", listRises(rises))
	}
	if l, f := c.LosesMADs(); loss && f.Holds() {
		t.note("%s of the %s across it had to be sent again", words.Number(l.Resent.Count), words.Count(l.Asked, "management request"))
	}
}

func citeTrap(t *Text, n *record.Notice, format string, args ...any) {
	t.citeFrame(n.At, fmt.Sprintf("trap %d", uint16(n.Trap)), format, args...)
}

// citeOutage cites what shows that a cable went down.
func citeOutage(o *evidence.Outage, t *Text) {
	t.citeFrame(o.Trap, "trap 128", "%v says that a link has changed its state", o.Port.Node)
	name := "PortInfo"
	if o.Reported {
		name = "Report(Notice)"
	}
	t.citeFrame(o.Down, name, "%v has lost its link", o.Port)
	t.citeFrame(o.NextUp, name, "active again, %s later", lasted(o.NextUp.Since(o.Began())))
}

// sayPortDown words a connection's silence that began as a cable went down.
func sayPortDown(c *Case, o *evidence.Outage, t *Text) {
	t.variant = o.Port.String()
	t.say("%s went down, and %s does not answer %v", cable(o.Port), target(c), c.Sender())
	t.suspectPorts(evidence.CableEnds(o.Port)...)
	citeOutage(o, t)
	t.next("see whether the host was reset or lost power; if not, check that cable, and the port's counters with `perfquery %s`", portByLID(o.Port))
}
