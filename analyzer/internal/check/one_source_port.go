package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

var oneSourcePort = Check{
	Name: "one-source-port", Group: Slowness, On: evidence.Hosts,
	Test: func(c *Case) Claim {
		const several = 8 // QPs that a job would open in order to use several paths
		_, qps := c.SharedSourcePort()
		return when(qps >= several)
	},
	Say: func(c *Case, t *Text) {
		side, qps := c.SharedSourcePort()
		t.say("all %d busy QPs from %v to %v use UDP source port %d, so they share one path", qps, c.Sender(), c.Receiver(), side.Wire.SrcPort)
		t.suspect(c.Sender())
		t.citeFrame(side.Last, "packet", "from port %d, like all the others", side.Wire.SrcPort)
		t.note("bonds and switches spread traffic by that port, so one member or uplink carries everything")
		t.next("if throughput is low, give each QP its own flow label (ah_attr.grh.flow_label), from which the port is derived, or update the library that sets it")
	},
}
