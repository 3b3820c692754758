package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Marks and CNPs are congestion control at work, and so only a note.
var congestion = Check{
	Name: "congestion", Group: Slowness, On: evidence.Connection,
	Test: func(c *Case) Claim {
		_, congested := c.Congested()
		return when(congested)
	},
	Say: func(c *Case, t *Text) {
		sender, _ := c.Congested()
		marked, cnps := c.Congestion(sender)
		var signs []string
		if marked.Count > 0 {
			signs = append(signs, words.Count(marked.Count, "packet")+" marked")
		}
		if cnps.Count > 0 {
			signs = append(signs, words.Count(cnps.Count, "CNP")+" sent back")
		}
		t.count = int(marked.Count + cnps.Count)
		t.say("the path from %v to %v is congested: %s", c.Sides[sender].Addr, c.Sides[sender.Peer()].Addr, words.List(signs))
		t.citeFrame(marked.First, "marked packet", "a switch has set congestion experienced")
		if t.citeFrame(cnps.First, "CNP", "tells the sender to slow down"); c.IWARP() {
			t.variant = "iWARP"
			t.note("TCP slows down in answer, which is congestion control at work")
			return
		}
		if cnps.Count == 0 {
			t.note("the capture has no CNP that would tell the sender to slow down")
		}
		t.next("if throughput is low, compare marks and CNPs in `rdma statistic show`: np_ecn_marked_roce_packets, np_cnp_sent and rp_cnp_handled on NVIDIA adapters, RxECNMrkd, cnpSent and cnpHandled on Intel's")
	},
}
