package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

var smHandover = Check{
	Name: "sm-handover", Group: TheFabric, On: evidence.Subnet,
	Test: func(c *Case) Claim { return when(c.Site.Handover != nil) },
	Say: func(c *Case, t *Text) {
		h := c.Site.Handover
		if h.Control == 0 {
			t.say("%s took over as master from %s", manager(h.To), manager(h.From))
			t.citeFrame(h.At, "SMInfo", "reads master")
		} else {
			t.say("%s handed the subnet over to %s", manager(h.From), manager(h.To))
			t.citeFrame(h.At, "Set(SMInfo)", "%v", h.Control)
		}
		if was, known := c.Priority(h.From); known {
			if is, known := c.Priority(h.To); known {
				t.note("the old master has priority %d, and the new one %d", was, is)
			}
		}
		t.note("open connections go on; hosts join their multicast groups again, and path queries may wait meanwhile")
		t.next("if that was not planned, check that both have the same configuration, and see who started or stopped a manager")
	},
}

func manager(p *record.Port) string {
	if p == nil {
		return "another subnet manager"
	}
	return "the subnet manager on " + p.Node.WithLID(p.LID)
}
