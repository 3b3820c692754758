package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Tools probe for what a node supports and for records that may not exist, so many errors are only notes.
var madError = Check{
	Name: "mad-error", Group: SettingUp, On: evidence.Management,
	Test: func(c *Case) Claim {
		e := c.Exchange
		k := when(e.Failed())
		if !asksForPath(e) {
			k.AtMost = Warning
		}
		return k.noteIf(e.Settled || routine(e))
	},
	Say: func(c *Case, t *Text) {
		e, q := c.Exchange, &c.Exchange.MADRequest
		t.variant = evidence.Asked(q) + evidence.Result(e)
		t.cite(c.Stall.First, "from %v", e.From)
		t.cite(c.Stall.Response, "%s", evidence.Result(e))
		if !asksForPath(e) || e.Settled || routine(e) {
			t.say("%s answered %s with an error: %s", evidence.Recipient(q), evidence.Asked(q), evidence.Result(e))
			t.next("read the subnet manager's log for this request")
			return
		}
		destination := packet.AddrOfLID(q.DLID)
		if q.DGID != (ib.GID{}) {
			destination = packet.AddrOfGID(q.DGID)
		}
		t.say("the subnet administrator gave %v no path to %v: %s", e.From, destination, evidence.Result(e))
		t.suspect(destination)
		t.next("check that the destination's port is active (`ibstat`) and shares a partition with the source; `saquery --src-to-dst SLID:DLID` asks again")
	},
}

func asksForPath(e *record.Exchange) bool {
	return e.Class == mad.ClassSA && e.Attribute == mad.AttrPathRecord
}

func routine(e *record.Exchange) bool {
	query := e.Method != mad.MethodSet
	switch e.Status {
	case mad.StatusBusy, mad.StatusRedirect:
		return true
	case mad.StatusBadVersion, mad.StatusBadMethod, mad.StatusBadAttribute:
		return query
	}
	return e.Class == mad.ClassSA && !asksForPath(e) && (query || e.Method == mad.MethodDelete)
}
