package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var madUnanswered = Check{
	Name: "mad-unanswered", Group: TheFabric, On: evidence.Management,
	Test: func(c *Case) Claim {
		e := c.Exchange
		k := claim(evidence.Is(!e.Response.Seen()), c.Persists())
		if asksNode(e) {
			k.Needs = append(k.Needs, c.SeesEveryMAD(), c.SawItFallSilent(c.DeadEnd())) // or a trap might name the cause
		} else if e.Class != mad.ClassSA {
			k.AtMost = Warning // the subnet works without these
		}
		return k.noteIf(e.Class != mad.ClassSA && (c.LeftMeanwhile(c.DeadEnd()).Seen() || c.OnlyAskedAnew()))
	},
	Say: func(c *Case, t *Text) {
		e, d := c.Exchange, c.DeadEnd()
		who := silentNode(c, d)
		t.variant = who
		if e.Routing == record.RoutedByLID {
			t.variant += e.Class.String()
		}
		if e.Attribute == mad.AttrSMInfo && e.Class.IsSMP() && c.AnswersOthers(d).Holds() {
			who = "the subnet manager on " + who
		}
		if len(d.Route) < len(e.Path) {
			t.say("%s neither answers nor passes on %s, sent %s", who, evidence.Asked(&e.MADRequest), times(c.Stall.Retries+1))
		} else {
			t.say("%s did not answer %s, sent %s", who, evidence.Asked(&e.MADRequest), times(c.Stall.Retries+1))
		}
		if e.Routing != record.RoutedByLID {
			t.say(" by directed route %v", record.Route(e.Path))
		}
		if d.Entry != nil {
			t.suspectNode(d.Entry)
		} else if e.Routing == record.RoutedByLID {
			t.suspect(e.To)
		}
		switch left := c.LeftMeanwhile(d); {
		case left.Seen():
			t.say(", as its link went down")
			t.citeFrame(left, "PortInfo", "%v has lost its link", d.Exit)
			t.suspectPorts(d.Exit)
			t.next("see whether that node was reset or unplugged")
		case asksNode(e):
			sayNodeSilent(c, d, t)
		case e.Class == mad.ClassSA:
			t.next("check that a subnet manager runs and is not overloaded: `sminfo`, then `saquery --src-to-dst SLID:DLID` for one path")
		default:
			t.next("check that %s is up and has an agent for this class: `perfquery LID`, or `ibping LID` with `ibping -S` running there", who)
		}
	},
}

func asksNode(e *record.Exchange) bool { return e.Class.IsSMP() && e.Method != mad.MethodTrap }

// silentNode names the node at a dead end, or else its place.
func silentNode(c *Case, d evidence.DeadEnd) string {
	switch {
	case c.Exchange.Routing == record.RoutedByLID:
		return nodeAt(c, c.Exchange.To)
	case d.Entry != nil && (d.Exit == nil || d.Entry.Node.GUID != 0 || d.Entry.Node.Called != "" || d.Entry.Node.LID() != 0):
		return d.Entry.Node.String()
	case d.Exit != nil:
		return "the node behind " + d.Exit.String()
	}
	return "the node at " + d.Route.String()
}

func sayNodeSilent(c *Case, d evidence.DeadEnd, t *Text) {
	e := c.Exchange
	if others := c.AnswersOthers(d); others.Holds() {
		t.cite(others.Witness, "the node answers other requests, so its link and its M_Key are in order")
		if e.Attribute != mad.AttrSMInfo {
			t.next("read that node's log: its management agent was away for a time, or does not serve this attribute")
			return
		}
		if sweep := c.TakesOver(); sweep != nil {
			t.say("; the capturing host took over %s later", lasted(sweep.First.Since(c.Stall.First.Moment)))
			t.citeFrame(sweep.First, "SMP", "its first sweep as master")
		}
		t.next("on that node, see whether the subnet manager has hung or died, and read its log")
		return
	}
	if t.suspectPorts(d.Exit); e.Attribute == mad.AttrNodeInfo && d.Entry == nil {
		t.say(", so it cannot be discovered")
	}
	if reading, up := c.LinkWasUp(d); up.Holds() {
		t.citeFrame(reading.Last, "PortInfo", "%v reads %v and %v, so the link is up", d.Exit, reading.Value.State, reading.Value.Physical)
		t.maybe("the node has hung, or its management agent is not running", "its link is up")
	} else {
		t.maybe("the node has hung, its link is down, or its management agent is not running", "no response came")
	}
	if !c.WayIsOpen(d).Holds() {
		t.maybe("a switch or a link earlier on the route has failed", "nothing shows that they still work")
	}
	if d.Entry == nil || d.Entry.Node.Asked.Answered.Count == 0 {
		t.maybe("the node's own stack failed to address its reply", "a reply without a valid return path or address handle never leaves it")
	} else {
		t.citeFrame(d.Entry.Node.Asked.Answered.Last, "response", "its last answer")
		noteHostsBehind(d.Entry.Node, t)
	}
	t.maybe("the M_Key is wrong", "a protected port drops such requests, and its trap 256 goes only to the manager that it knows")
	target := "-D nodeinfo " + d.Route.String()
	if lid, ok := e.To.LID(); ok && e.Class == mad.ClassSMP {
		target = fmt.Sprintf("nodeinfo %d", uint16(lid))
	}
	t.next("repeat the question with `smpquery %s`", target)
	t.next("at the node, read its log or `dmesg`; a capture there shows whether the request arrives and a reply leaves")
}

func noteHostsBehind(n *record.Node, t *Text) {
	const named = 6
	var hosts []string
	for _, p := range n.Ports {
		if far := p.Peer(); far != nil && far.Node.Type == mad.NodeAdapter && n.Type == mad.NodeSwitch {
			hosts = append(hosts, far.Node.Label)
		}
	}
	if count := len(hosts); count > named {
		t.note("it is the switch of %s, among them %s", words.Count(count, "host"), words.List(hosts[:named]))
	} else if count > 0 {
		t.note("it is the switch of %s", words.List(hosts))
	}
}
