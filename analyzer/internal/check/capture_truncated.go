package check

import (
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func captureTruncated(v *track.Snapshot) *Finding {
	cut := total(v, func(c *track.Census) record.Counted { return c.Truncated })
	if cut.Count == 0 {
		return nil
	}
	f := newFinding(CaptureTruncated, Note, "the capture cut %s short, and a cut packet's ICRC cannot be checked", words.Count(cut.Count, "packet"))
	f.Occurrences = int(cut.Count)
	f.citeFrame(cut.First, "packet", "the first")
	if onlyStreams(v) {
		return streamsTruncated(f, cut)
	}
	if cm := total(v, func(c *track.Census) record.Counted { return c.CutCM }); cm.Count > 0 {
		f.note("%s could not be read, so set-up faults and declared parameters may be missing", words.Count(cm.Count, "CM message"))
	}
	return f.next("a snap length of 384 keeps CM messages whole; the ICRC needs whole packets")
}

// onlyStreams reports whether all the RDMA of a vantage point is iWARP.
func onlyStreams(v *track.Snapshot) bool {
	return !slices.ContainsFunc(v.Files, func(c track.Census) bool { return c.RDMA() > c.IWARP })
}

// streamsTruncated words capture-truncated for iWARP.
func streamsTruncated(f *Finding, cut record.Counted) *Finding {
	f.Headline = fmt.Sprintf("the capture cut %s short, so MPA CRCs are not checked", words.Count(cut.Count, "packet"))
	f.note("messages that begin in the part that was cut off are not counted, and a Terminate among them is not seen")
	return f.next("capture whole packets (`tcpdump -s 0`): on iWARP a header can be anywhere in a segment")
}
