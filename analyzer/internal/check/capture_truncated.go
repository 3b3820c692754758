package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var captureTruncated = Check{
	Name: "capture-truncated", Group: TheCapture, On: evidence.Capture,
	Test: func(c *Case) Claim { return when(c.Counts().Truncated.Count > 0) },
	Say: func(c *Case, t *Text) {
		counts := c.Counts()
		t.count = int(counts.Truncated.Count)
		t.citeFrame(counts.Truncated.First, "packet", "the first")
		if t.say("the capture cut %s short", words.Count(t.count, "packet")); counts.RDMA() == counts.IWARP {
			t.say(", so MPA CRCs are not checked")
			t.note("messages that begin in the part that was cut off are not counted, and a Terminate among them is not seen")
			t.next("capture whole packets (`tcpdump -s 0`): on iWARP a header can be anywhere in a segment")
			return
		}
		if t.say(", and a cut packet's ICRC cannot be checked"); counts.Unfollowed.Count > 0 {
			t.note("%s could not be followed at all, so faults and declared parameters may be missing", words.Count(counts.Unfollowed.Count, "packet"))
		}
		t.next("a snap length of 384 keeps CM messages whole; the ICRC needs whole packets")
	},
}
