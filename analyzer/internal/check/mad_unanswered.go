package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var madUnanswered = Check{
	Name: "mad-unanswered", Group: SettingUp, On: evidence.Management,
	Test: func(c *Case) Claim {
		e := c.Exchange
		k := claim(evidence.Is(!e.Response.Seen()), c.Persists())
		if !e.Class.IsSMP() && e.Class != mad.ClassSA || e.Method == mad.MethodTrap {
			k.AtMost = Warning // the subnet works without these
		}
		return k
	},
	Say: func(c *Case, t *Text) {
		q := &c.Exchange.MADRequest
		t.variant = q.Class.String()
		t.say("%s did not answer %s, sent %s", evidence.Recipient(q), evidence.Asked(q), times(c.Stall.Retries+1))
		if q.Class != mad.ClassSMPDirected {
			t.suspect(q.To)
		}
		switch {
		case q.Class.IsSMP() && q.Method != mad.MethodTrap:
			if q.Attribute == mad.AttrNodeInfo {
				t.say(", so the subnet manager cannot discover that node")
			}
			t.maybe("the node's link is down, or its management agent is not running", "no response came")
			t.maybe("the node's own stack failed to address its reply", "a reply without a valid return path or address handle never leaves it")
			t.maybe("the M_Key is wrong", "a protected port drops such requests without a word")
			target := "-D nodeinfo " + evidence.DirectedRoute(q)
			if lid, ok := q.To.LID(); ok && q.Class == mad.ClassSMP {
				target = fmt.Sprintf("nodeinfo %d", uint16(lid))
			}
			t.next("capture at the node to see whether the request arrives and a reply leaves; read its `dmesg`")
			t.next("repeat the question with `smpquery %s`", target)
		case q.Class == mad.ClassSA:
			t.next("check that a subnet manager runs and is not overloaded: `sminfo`, then `saquery --src-to-dst SLID:DLID` for one path")
		default:
			t.next("check that %s is up and has an agent for this class: `perfquery LID`, or `ibping LID` with `ibping -S` running there", evidence.Recipient(q))
		}
	},
}
