package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

var psnMismatch = Check{
	Name: "psn-mismatch", Group: Refusals, On: evidence.Refusal | evidence.Silence,
	Test: func(c *Case) Claim {
		if duplicates := c.TakenForDuplicates(); duplicates.Holds() {
			return claim(evidence.Is(c.Anomalies().FatalNAK == nil), c.Paired())
		}
		return claim(c.ExpectsAnotherPSN())
	},
	Say: func(c *Case, t *Text) {
		a, ghost := c.Anomalies(), &c.Anomalies().GhostACK
		switch {
		case a.Reused.Seen():
			t.say("%v reused PSN %v, which its own READ had taken, so %v discards the request as a duplicate", c.Sender(), a.Reused.PSN, c.Receiver())
			t.suspect(c.Sender())
			t.citeSample(a.ReusedFrom, "asks for %s, and takes a PSN for each response packet", inBytes(a.ReusedFrom.Length))
			t.citeSample(a.Reused, "a new request with one of those PSNs")
			t.citeSample(ghost.First, "acknowledges a PSN that was never sent")
			t.next("the sender's stack miscounts PSNs after a READ; check that both sides use the same path MTU")
			return
		case c.TakenForDuplicates().Holds():
			t.say("%s takes the requests of %v for duplicates: they are acknowledged and never delivered", target(c), c.Sender())
			t.citeSample(ghost.Request, "a new request")
			t.citeSample(ghost.First, "acknowledges a PSN that was never sent; MSN %d", ghost.First.MSN())
			t.citeSample(ghost.LastRequest, "a further request")
			t.citeSample(ghost.Last, "the same PSN and MSN, %s more", times(ghost.Repeats))
		default:
			r := c.Requests()
			t.say("%s expects PSN %v, but %v started at %v", target(c), c.Stall.Signal.PSN(), c.Sender(), r.FirstPSN)
			t.citeFrame(r.First, "request, PSN "+r.FirstPSN.String(), "the first request")
		}
		t.suspect(c.Sender(), c.Receiver())
		t.next("`rdma res show qp`: sq-psn on %v must equal rq-psn on %v; check how the two exchange PSNs, and their byte order", c.Sender(), c.Receiver())
	},
}
