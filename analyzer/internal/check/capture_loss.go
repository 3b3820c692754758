package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var captureLoss = Check{
	Name: "capture-loss", Group: TheCapture, On: evidence.Capture,
	Test: func(c *Case) Claim {
		l := c.Losses()
		return claim(evidence.Is(l.Unseen.Count+l.Unreliable.Count+l.Dropped > 0), evidence.Proven(l.Unseen.Count+l.Dropped > 0, evidence.NotOnWire))
	},
	Say: func(c *Case, t *Text) {
		l := c.Losses()
		switch t.count = int(max(l.Unseen.Count+l.Unreliable.Count, l.Dropped)); {
		case l.Unseen.Count > 0:
			t.say("the sniffer missed at least %s; the network did not lose them", words.Count(l.Unseen.Count, "packet"))
			t.citeFrame(l.Unseen.First, "packet", "the first sign: a gap that drew no complaint and no resend")
			if l.Unreliable.Count > 0 {
				t.note("%s more are missing from UC flows, where sniffer and network cannot be told apart", words.Number(l.Unreliable.Count))
			}
		case l.Unreliable.Count > 0:
			t.say("%s missing from UC flows; with no ACKs, the capture cannot tell the sniffer's loss from the network's", words.Count(l.Unreliable.Count, "packet"))
			t.citeFrame(l.Unreliable.First, "packet", "comes after the first gap")
		default:
			t.say("the sniffer says that it dropped %s, so a packet that is not in the capture may have been on the wire", words.Count(l.Dropped, "packet"))
		}
		t.next("for a complete capture, use a shorter snap length or a larger ring: `ibdump-analyze live --buffer`, `ibdump -b`, or `tcpdump -B` on a network interface")
	},
}
