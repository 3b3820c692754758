package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Missed counts the packets of a connection that were on the wire and are not in the capture.
// Gaps under an open episode may be the network's, and UC has no answers to tell by.
func Missed(c *track.Connection) (missed record.Counted) {
	for i := range c.Sides {
		if t := c.Sides[i].Requests.Trouble; c.Transport != bth.UC && (t.Open == nil || !t.Open.Absent) && t.Refusal == nil {
			missed.Merge(t.Missed)
		}
	}
	return missed
}

func captureLoss(v *track.Snapshot) *Finding {
	var missed, unreliable record.Counted
	for _, c := range v.Connections {
		missed.Merge(Missed(c))
		if c.Transport == bth.UC {
			unreliable.Merge(c.Sides[track.Client].Requests.Trouble.Missed)
			unreliable.Merge(c.Sides[track.Server].Requests.Trouble.Missed)
		}
	}
	var f *Finding
	switch {
	case missed.Count > 0:
		f = newFinding(CaptureLoss, Note, "the sniffer missed at least %s; the network did not lose them", words.Count(missed.Count, "packet"))
		f.citeFrame(missed.First, "packet", "the first sign: a gap that drew no complaint and no resend")
		f.note("counts and rates are too low by that much")
		if unreliable.Count > 0 {
			f.note("%s more are missing from UC flows, where sniffer and network cannot be told apart", words.Number(unreliable.Count))
		}
	case unreliable.Count > 0:
		f = newFinding(CaptureLoss, Note, "%s missing from UC flows; with no ACKs, the capture cannot tell the sniffer's loss from the network's",
			words.Count(unreliable.Count, "packet")).likely()
		f.citeFrame(unreliable.First, "packet", "comes after the first gap")
	default:
		return nil
	}
	f.Occurrences = int(missed.Count + unreliable.Count)
	return f.next("for a complete capture, use a larger ring (`ibdump -b`, `tcpdump -B`) or a shorter snap length")
}
