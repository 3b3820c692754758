package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

var captureOneWay = Check{
	Name: "capture-one-way", Group: TheCapture, On: evidence.Capture,
	Test: func(c *Case) Claim {
		conn, _ := c.OneWayOnly()
		return when(conn != nil)
	},
	Say: func(c *Case, t *Text) {
		conn, seen := c.OneWayOnly()
		t.say("the capture holds the traffic from %v to %v, and none of what came back", conn.Sides[seen].Addr, conn.Sides[seen.Peer()].Addr)
		t.citeFrame(conn.Sides[seen].Last, "packet", "the exchange goes on, so the other direction exists")
		t.note("refusals, complaints of loss and latencies in the missing direction cannot be seen")
		t.next("mirror both directions of the port; if a tap made a file of each, give both")
	},
}
