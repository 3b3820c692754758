package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var captureUnjudged = Check{
	Name: "capture-unjudged", Group: TheCapture, On: evidence.Capture,
	Test: func(c *Case) Claim { return when(c.Counts().Unjudged.Count > 0) },
	Say: func(c *Case, t *Text) {
		counts := c.Counts()
		t.count = int(counts.Unjudged.Count)
		t.say("%s of %s were not judged: they are of DC or another vendor's transport, whose rules are not public",
			words.Number(t.count), words.Count(counts.RDMA(), "RDMA packet"))
		t.citeFrame(counts.Unjudged.First, "packet", "the first")
		t.note("a fault in that traffic would not be found")
		t.next("to judge it, run the job over RC (UCX_TLS=rc) and capture again")
	},
}
