package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

var readDepthExceeded = Check{
	Name: "read-depth-exceeded", Group: Refusals, On: evidence.Refusal,
	Test: func(c *Case) Claim {
		limit, exceeded := c.ReadLimit()
		declared, known := c.Handshake.ReadDepth(c.Role)
		return claim(exceeded, evidence.Proven(known && limit == declared, evidence.NotOnWire), c.RefusalIsPlain(), c.Whole())
	},
	Say: func(c *Case, t *Text) {
		limit, _ := c.ReadLimit()
		t.say("%v had %d READs or atomics open, and %v takes only %d at once", c.Sender(), c.Anomalies().FatalNAK.Request.OpenReads, c.Receiver(), limit)
		citeRefusal(c, t)
		switch declared, known := c.Handshake.ReadDepth(c.Role); {
		case !known:
			t.suspect(c.Sender(), c.Receiver())
			t.note("no handshake gives the limit; %d is the most that was accepted", limit)
		case declared > limit:
			t.suspect(c.Receiver())
			t.note("%d is the most that was accepted, so the receiver's QP or adapter takes fewer than it declared", limit)
			t.cite(c.Message(record.REP), "allows the %v %d", c.Role, declared)
		default:
			t.suspect(c.Sender())
			t.cite(c.Message(record.REP), "allows the %v %d", c.Role, declared)
		}
		t.next("keep max_rd_atomic on %v within max_dest_rd_atomic on %v; `ibv_devinfo -v | grep rd_atom` shows what the adapters allow", c.Sender(), c.Receiver())
	},
}
