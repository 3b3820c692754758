package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func captureDuplicates(v *track.Snapshot) *Finding {
	copies := total(v, func(c *track.Census) record.Counted { return c.Duplicates })
	if copies.Count == 0 {
		return nil
	}
	f := newFinding(CaptureDuplicates, Note, "the capture holds %s twice; such copies are no resends, and are left out", words.Count(copies.Count, "packet"))
	f.Occurrences = int(copies.Count)
	f.citeFrame(copies.First, "packet", "the first copy, just after its original")
	return f.next("mirror each packet at one point only, or capture on one interface rather than `-i any`")
}
