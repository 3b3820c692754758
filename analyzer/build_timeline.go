package analyzer

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func timelineOf(t *record.Topology, clocks join.Clocks) []SubnetEvent {
	events := []SubnetEvent{}
	for _, e := range t.Timeline() {
		event := SubnetEvent{Capture: e.At.Frame.Capture(), Frame: e.At.Frame.Number(), Time: timeOf(clocks.Time(e.At))}
		switch {
		case e.Sweep != nil:
			event.Kind, event.Summary = describeSweep(e.Sweep)
		case e.Notice != nil:
			event.Kind, event.Summary = describeNotice(t, e.Notice)
		case e.Port != nil:
			event.Kind, event.Summary = "port", describePortChange(e.Port, e.Reading)
		case e.Control != nil:
			event.Kind, event.Summary = "manager", fmt.Sprintf("%s sends %q", t.NameOfGUID(e.Control.Sender), e.Control.Control)
			if to := t.Target(&e.Control.Request); to != nil {
				event.Summary += " to " + to.String()
			}
		default:
			status := e.Manager.History[e.Reading].Value
			event.Kind, event.Summary = "manager", fmt.Sprintf("%s is %v, with priority %d", t.NameOfGUID(e.Manager.GUID), status.State, status.Priority)
		}
		events = append(events, event)
	}
	return events
}

func describeSweep(s *record.Sweep) (kind, summary string) {
	size := words.Count(s.Requests, "request") + " in " + words.Duration(s.Last.Since(s.First))
	switch {
	case s.NodeInfos == 0:
		return "light-sweep", "light sweep: " + size
	case s.Sets == 0:
		return "sweep", "discovery: " + size
	}
	return "sweep", "heavy sweep: " + size + ", " + words.Number(s.Sets) + " of them to set something"
}

func describeNotice(t *record.Topology, n *record.Notice) (kind, summary string) {
	issuer := "LID " + n.IssuerLID.String()
	if n.Issuer != nil {
		issuer = n.Issuer.Node.WithLID(n.IssuerLID)
	}
	switch {
	case !n.Generic:
		return "trap", issuer + " sends a vendor's trap"
	case n.Trap >= mad.TrapGIDInService && n.Trap <= mad.TrapGroupDeleted:
		about := n.Event.GID.String()
		if p := t.PortOfGID(n.Event.GID); p != nil {
			about = p.Node.String()
		}
		return "report", fmt.Sprintf("%s reports %v: %s", issuer, n.Trap, about)
	}
	return "trap", fmt.Sprintf("%s sends trap %d: %v", issuer, uint16(n.Trap), n.Trap)
}

func describePortChange(p *record.Port, reading int) string {
	was, is := p.History[reading-1].Value, p.History[reading].Value
	port := p.String()
	if peer := p.Peer(); peer != nil {
		port += ", to " + peer.Node.Label + ","
	}
	switch {
	case is.State == mad.PortDown:
		return port + " is down"
	case is.FellFrom(was):
		return fmt.Sprintf("%s has been down, and is up again at %v", port, is.Active)
	case was.State == mad.PortDown:
		return fmt.Sprintf("%s is up at %v", port, is.Active)
	}
	return fmt.Sprintf("%s goes from %v to %v", port, was.Active, is.Active)
}
