package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var captureDuplicates = Check{
	Name: "capture-duplicates", Group: TheCapture, On: evidence.Capture,
	Test: func(c *Case) Claim { return when(c.Counts().Duplicates.Count > 0) },
	Say: func(c *Case, t *Text) {
		copies := c.Counts().Duplicates
		t.count = int(copies.Count)
		t.say("the capture holds %s twice; such copies are no resends, and are left out", words.Count(copies.Count, "packet"))
		t.citeFrame(copies.First, "packet", "the first copy, just after its original")
		t.next("mirror each packet at one point only, or capture on one interface rather than `-i any`")
	},
}
