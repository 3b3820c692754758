package analyzer

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// input is one capture, as far as it has been read.
type input struct {
	name string
	info capture.Info
	// regular is set for a file that can be read again, and size is then its length.
	regular bool
	size    int64
	steps   clockSteps
	// opposite is set for a tap's second direction, whose clock is so far ahead of the first's.
	opposite bool
	ahead    time.Duration
}

func replayable(inputs []input) bool {
	return !slices.ContainsFunc(inputs, func(in input) bool { return !in.regular })
}

func describeCaptures(inputs []input, vantages []*record.Snapshot) []Capture {
	captures := make([]Capture, len(inputs))
	for i := range inputs {
		captures[i] = inputs[i].describe()
	}
	for _, v := range vantages {
		for i := range v.Files {
			c := &captures[v.Files[i].Capture]
			if c.count(&v.Files[i]); c.ICRCBad > 0 && acceptsBadICRC(v) {
				c.Warnings = append(c.Warnings,
					"packets with a bad ICRC were acknowledged, so the mirror or sniffer altered them; real corruption cannot be told apart")
			}
		}
		for _, c := range v.Connections {
			if missed := evidence.MissedOf(c); missed.Count > 0 && c.Transport != bth.UC {
				captures[missed.First.Frame.Capture()].Missed += missed.Count
			}
		}
	}
	return captures
}

func acceptsBadICRC(v *record.Snapshot) bool {
	for _, route := range v.Pairs {
		if route.BadICRCAccepted {
			return true
		}
	}
	return false
}

func (in *input) describe() Capture {
	c := Capture{Name: words.Safe(in.name), Format: in.info.Format, Dropped: in.info.Dropped, Warnings: []string{}}
	if in.info.Compression != "" {
		c.Format += ", " + in.info.Compression
	}
	for _, d := range in.info.Damage {
		c.Warnings = append(c.Warnings, words.Safe(d.String()))
	}
	if more := in.info.MoreDamage; more > 0 {
		c.Warnings = append(c.Warnings, "the file is damaged in "+words.Count(more, "more place"))
	}
	if in.steps.count > 0 {
		c.Warnings = append(c.Warnings, in.steps.String())
	}
	return c
}

func (c *Capture) count(counts *record.CaptureCounts) {
	if c.Packets = counts.Packets; c.Packets == 0 {
		return
	}
	c.Start, c.End = timeOf(counts.First.Time), timeOf(counts.Last.Time)
	c.RDMAPackets, c.Malformed = counts.RDMA(), counts.Kinds[packet.KindMalformed]
	c.Truncated, c.Duplicates = counts.Truncated.Count, counts.Duplicates.Count
	c.Unjudged = counts.Unjudged.Count + counts.Unfollowed.Count
	c.ICRCChecked, c.ICRCBad = counts.ICRCChecked, counts.BadICRC.Count
	warn := func(n record.Counted, what string) {
		if n.Count > 0 {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s skipped, first in frame %d: %s", words.Count(n.Count, "packet"), n.First.Frame.Number(), what))
		}
	}
	for _, problem := range slices.Sorted(maps.Keys(counts.Malformed)) {
		warn(counts.Malformed[problem], "malformed: "+problem.String())
	}
	if n := counts.Kinds[packet.KindUnknownLink]; n > 0 {
		c.Warnings = append(c.Warnings, words.Count(n, "packet")+" skipped: the link type is not supported")
	}
}
