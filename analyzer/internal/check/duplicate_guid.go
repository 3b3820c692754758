package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var duplicateGUID = Check{
	Name: "duplicate-guid", Group: TheFabric, On: evidence.Subnet,
	Test: func(c *Case) Claim {
		if twins := c.Site.Twins; twins != nil {
			return claim(evidence.Is(true), twins.AtOnce)
		}
		return when(false)
	},
	Say: func(c *Case, t *Text) {
		twins := c.Site.Twins
		n, here, there := twins.Port.Node, twins.Place(0), twins.Place(1)
		t.variant = n.GUID.String()
		t.say("two nodes have the GUID %v: one at %v, and one at %v", n.GUID, here, there)
		t.suspectPorts(here, there)
		t.citeFrame(twins.Links[0].Identified.First, "NodeInfo", "the GUID is at %v", here)
		t.citeFrame(twins.Links[1].Identified.First, "NodeInfo", "and at %v", there)
		if again := twins.Links[0].Identified.Last; twins.Links[1].Identified.First.Before(again) {
			t.citeFrame(again, "NodeInfo", "still at %v, so it was not moved", here)
		}
		if !twins.AtOnce.Holds() {
			t.maybe("its cable was moved during the sweep", "it answered in each place in turn")
		}
		if n.FormerName != "" {
			t.note("they call themselves %s and %s", n.FormerName, n.Name)
		}
		t.note("a subnet manager that meets this sweeps again and again, and may never bring the subnet up")
		if there.Node.Type == mad.NodeSwitch {
			t.next("unplug one of them, or disable its port with `ibportstate %s disable`", portArguments(there))
		} else {
			t.next("unplug one of them")
		}
		t.next("give it a GUID of its own: with `mstflint` for an adapter of NVIDIA's, or in the hypervisor for a virtual function")
	},
}
