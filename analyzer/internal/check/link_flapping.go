package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var linkFlapping = Check{
	Name: "link-flapping", Group: TheFabric, On: evidence.Subnet,
	Test: func(c *Case) Claim {
		flaps, flapping := c.Flapping()
		return claim(flapping, c.FellByItself(flaps))
	},
	Say: func(c *Case, t *Text) {
		const cited = 4
		flaps, _ := c.Flapping()
		p := flaps.Port
		beginCable(c, t)
		t.count = flaps.Count
		t.say("%s went down %s", cable(c.Site.Port), times(flaps.Count))
		if flaps.ByCounter {
			t.citeFrame(flaps.First, "PortCounters", "LinkDownedCounter of %v has risen by %d", p, flaps.Count)
		} else {
			falls := p.Falls()
			t.say(" in %s", lasted(falls[len(falls)-1].First.Since(flaps.First)))
			for _, r := range falls[:min(len(falls), cited)] {
				t.citeFrame(r.First, "PortInfo", "%v reads %v", p, r.Value.State)
			}
		}
		if traps := c.Traps(p.Node, mad.TrapLinkState); len(traps) > 0 {
			t.note("%v sent %s about its links; each makes the subnet manager sweep and route anew", p.Node, words.Count(len(traps), "trap"))
		}
		if !c.FellByItself(flaps).Holds() {
			t.maybe("a subnet manager or a tool keeps resetting the port", "it never reads Down, and the capture has no trap of it")
		}
		noteCable(c, t, true, true, true)
		t.next("unless a node there was being restarted, reseat the cable, and then replace it; `perfquery %s` shows the port's errors", portByLID(c.Site.Port))
		if c.Site.Port.Node.Type == mad.NodeSwitch {
			t.next("until then, `ibportstate %s disable` stops the sweeps, and cuts off whatever has no other link", portArguments(c.Site.Port))
		}
	},
}
