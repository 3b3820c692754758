package check

import (
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
)

var linkDegraded = Check{
	Name: "link-degraded", Group: TheFabric, On: evidence.Subnet,
	Test: func(c *Case) Claim {
		d, degraded := c.Degraded()
		return claim(degraded, d.BothEndsRead())
	},
	Say: func(c *Case, t *Text) {
		d, _ := c.Degraded()
		width, speed := d.Reading.Value.Active.Names(d.Port.FDR10)
		rate := strings.TrimSpace(width + " " + speed)
		beginCable(c, t)
		t.say("%s trained to %s, though ", cable(c.Site.Port), rate)
		t.citeFrame(d.Reading.First, "PortInfo", "%v: %s is active", d.Port, rate)
		if d.BothEndsRead().Holds() {
			t.say("both ends enable %v", d.Best)
			t.citeFrame(d.Other.First, "PortInfo", "%v enables %v", d.Port.Peer(), d.Other.Value.Allowed().Best())
		} else {
			t.say("%v enables %v", d.Port, d.Best.Width)
			t.maybe("the other end is set to a single lane", "its PortInfo is not in the capture")
		}
		if last := d.Port.LastUp(); last.Value.Active != d.Reading.Value.Active {
			t.citeFrame(last.First, "PortInfo", "later it reads %v", last.Value.Active)
		}
		noteCable(c, t, false, true, true)
		if d.Slow() {
			t.next("check that the cable is rated for that speed")
		}
		t.next("reseat the cable, or train the link again with `ibportstate %s reset`; if it stays so, replace the cable", portArguments(c.Site.Port))
	},
}
