package analyzer

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// input is one capture, as far as it has been read.
type input struct {
	name string
	info capture.Info
	// regular is set for a file that can be read again, and size is then its length.
	regular bool
	size    int64
}

func replayable(inputs []input) bool {
	return !slices.ContainsFunc(inputs, func(in input) bool { return !in.regular })
}

func describeCaptures(inputs []input, vantages []*track.Snapshot) []Capture {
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
			if missed := check.Missed(c); missed.Count > 0 {
				captures[missed.First.Frame.Capture()].Missed += missed.Count
			}
		}
	}
	return captures
}

func acceptsBadICRC(v *track.Snapshot) bool {
	for _, route := range v.Routes {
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
	return c
}

func (c *Capture) count(census *track.Census) {
	if c.Packets = census.Packets; c.Packets == 0 {
		return
	}
	c.Start, c.End = timeOf(census.First.Time), timeOf(census.Last.Time)
	c.RDMAPackets, c.Malformed = census.RDMA(), census.Kinds[packet.KindMalformed]
	c.Truncated, c.Duplicates = census.Truncated.Count, census.Duplicates.Count
	c.ICRCChecked, c.ICRCBad = census.ICRCChecked, census.BadICRC.Count
	warn := func(n record.Counted, what string) {
		if n.Count > 0 {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s skipped, first in frame %d: %s", words.Count(n.Count, "packet"), n.First.Frame.Number(), what))
		}
	}
	for _, problem := range slices.Sorted(maps.Keys(census.Malformed)) {
		warn(census.Malformed[problem], "malformed: "+problem.String())
	}
	warn(census.Unjudged, "a vendor's or RD opcode, for which no rules are known")
	if n := census.Kinds[packet.KindUnknownLink]; n > 0 {
		c.Warnings = append(c.Warnings, words.Count(n, "packet")+" skipped: the link type is not supported")
	}
}
