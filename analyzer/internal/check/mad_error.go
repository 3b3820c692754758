package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Tools probe for what a node supports and for records that may not exist, so many errors are only notes.
var madError = Check{
	Name: "mad-error", Group: TheFabric, On: evidence.Management,
	Test: func(c *Case) Claim {
		e, repeat := c.Exchange, c.RepeatsASet()
		k := when(e.Failed())
		if repeat.Truth == evidence.Unknown {
			k.Needs = append(k.Needs, repeat.Not())
		}
		if !evidence.AsksForPath(&e.MADRequest) {
			k.AtMost = Warning
		}
		return k.noteIf(e.Settled || routine(e) || repeat.Holds())
	},
	Say: func(c *Case, t *Text) {
		e, q := c.Exchange, &c.Exchange.MADRequest
		t.variant = evidence.Asked(q) + evidence.Result(e)
		if !c.Sender().IsZero() {
			t.cite(c.Stall.First, "from %s", nodeAt(c, c.Sender()))
		}
		t.cite(c.Stall.Response, "%s", evidence.Result(e))
		switch temporary := e.Status == mad.StatusBusy || e.Status == mad.StatusRedirect; {
		case evidence.Joins(q) && !temporary:
			sayJoinRefused(c, t)
		case evidence.AsksForPath(q) && !e.Settled && !routine(e):
			sayNoPath(c, t)
		default:
			t.say("%s answered %s with an error: %s", responder(c), evidence.Asked(q), evidence.Result(e))
			if c.RepeatsASet().Holds() {
				t.note("an earlier copy had probably set the port's state, and its response was lost")
			}
			t.next("read the subnet manager's log for this request")
		}
	},
}

func responder(c *Case) string {
	q := &c.Exchange.MADRequest
	if q.Routing == record.RoutedByLID {
		return nodeAt(c, q.To)
	}
	if n := c.Topology().Target(q); n != nil {
		return n.String()
	}
	return evidence.Recipient(c.Topology(), q)
}

func sayNoPath(c *Case, t *Text) {
	e := c.Exchange
	destination := evidence.Destination(&e.MADRequest)
	port := c.Topology().PortOf(destination)
	t.say("the subnet administrator gave %s no path to %s", nodeAt(c, e.From), nodeAt(c, destination))
	t.citeFrame(c.EarlierPath(), "PathRecord", "there was a path then")
	if o := c.Departure(port); o != nil {
		t.variant = port.String()
		t.say(", which had left the subnet %s before, when %v went down", lasted(c.Stall.First.Since(o.Began())), o.Port)
		citeOutage(o, t)
		t.suspectNode(port)
		t.suspectPorts(o.Port)
		t.next("see whether that host was reset or unplugged: `ibstat` there, or `ibportstate %s`", portArguments(o.Port))
		return
	}
	t.say(": %s", evidence.Result(e))
	t.suspect(destination)
	t.next("check that the destination's port is active (`ibstat`) and shares a partition with the source; `saquery --src-to-dst SLID:DLID` asks again")
}

func sayJoinRefused(c *Case, t *Text) {
	e := c.Exchange
	group, misfits := c.Misfits()
	t.variant += fmt.Sprint(e.MGID, misfits)
	t.say("%s could not join the multicast group %v: ", nodeAt(c, e.From), e.MGID)
	if p := c.Topology().PortOf(e.From); p != nil {
		t.suspectNode(p)
	} else {
		t.suspect(e.From)
	}
	switch {
	case len(misfits) > 0:
		var asked, has []string
		for _, m := range misfits {
			asked, has = append(asked, m.Field+" "+m.Asked), append(has, m.Has)
		}
		t.say("it asked for %s, and the group has %s", words.List(asked), words.List(has))
		t.citeFrame(group.Last, "MCMemberRecord", "the group, as the subnet administrator has it")
		t.next("have the host ask for what the group has, or change the group in the subnet manager's partitions.conf")
	case e.Status == mad.StatusSATooFewComponents && group == nil:
		t.say("it does not exist, and the request lacks the fields that would create it")
		t.note("IPoIB does this whenever it sends to a group that nobody listens to")
		t.next("if the group is needed, start its first full member, or declare it in the subnet manager's partitions.conf")
	default:
		t.say("%s", evidence.Result(e))
		if group != nil {
			t.note("the group has MTU %v, rate %v and P_Key %v", group.Value.MTU, group.Value.Rate, group.Value.PKey)
		}
		t.next("check that the host's link reaches the group's MTU and rate, and that it is in the partition; `saquery -g` lists the groups")
	}
}

func routine(e *record.Exchange) bool {
	query := e.Method != mad.MethodSet
	switch e.Status {
	case mad.StatusBusy, mad.StatusRedirect:
		return true
	case mad.StatusBadVersion, mad.StatusBadMethod, mad.StatusBadAttribute:
		return query
	}
	noSuchGroup := evidence.Joins(&e.MADRequest) && e.Status == mad.StatusSATooFewComponents
	return noSuchGroup || e.Class == mad.ClassSA && !evidence.AsksForPath(&e.MADRequest) && query
}
