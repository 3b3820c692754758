package analyzer

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// clocks returns nil, which leaves times as they are, if there is no placement.
func (s *source) clocks() join.Clocks {
	if s.placed == nil {
		return nil
	}
	return s.placed.Clocks
}

// describePlacement adds to a report what is known about the captures together.
func (s *source) describePlacement(r *Report) {
	p := s.placed
	for i, copied := range s.copies {
		r.Captures[p.Layout.Copies[i].File].count(&copied.Files[0])
	}
	for i := range r.Captures {
		if c := &r.Captures[i]; c.Packets > 0 {
			ahead := s.inputs[i].ahead
			c.ClockOffset = p.Clocks[i].OffsetAt(c.Start.UnixNano()) + ahead
			c.Start, c.End = c.Start.Add(ahead), c.End.Add(ahead)
		}
	}
	var overflow uint64
	for _, v := range p.Layout.Vantages {
		overflow += v.Overflow
	}
	if overflow > 0 {
		r.Evictions = append(r.Evictions, Eviction{Table: "host pairs compared between captures", Limit: align.MaxDirections, Count: overflow})
	}
	r.Relations = relationsOf(p, r)
	for _, leg := range p.Legs.All {
		if leg.Sent > 0 {
			r.Paths = append(r.Paths, pathOf(p, leg))
		}
	}
}

func pathOf(p *join.Placement, leg *align.Leg) Path {
	path := Path{
		From: leg.Src.String(), To: leg.Dst.String(),
		FromCapture: p.Layout.Vantages[leg.Near].Files[0], ToCapture: p.Layout.Vantages[leg.Far].Files[0],
		Sent: leg.Sent, Arrived: leg.Arrived, Lost: leg.Lost, Reordered: leg.Reordered, NotCaptured: leg.NotCaptured, Unknown: leg.Unknown,
		Estimated: leg.Estimated, DelayVariation: leg.DelayVariation, Rewrites: []string{},
	}
	for _, rewrite := range leg.Rewrites {
		text := rewriteText(rewrite)
		if rewrite.Packets < leg.Arrived {
			text += " in " + words.Count(rewrite.Packets, "packet")
		}
		path.Rewrites = append(path.Rewrites, text)
	}
	path.Rewrites = slices.Compact(path.Rewrites)
	return path
}

func rewriteText(r align.Rewrite) string {
	value := strconv.Itoa
	switch r.Field {
	case align.Contents:
		return "payload changed"
	case align.ECN:
		value = func(bits int) string { return [...]string{"Not-ECT", "ECT(1)", "ECT(0)", "CE"}[bits] } //nolint:misspell // RFC 3168
	case align.VLAN:
		value = func(id int) string {
			if id == align.NoVLAN {
				return "none"
			}
			return strconv.Itoa(id)
		}
	}
	name := [...]string{
		align.DSCP: "DSCP", align.ECN: "ECN", align.VLAN: "VLAN", align.Priority: "VLAN priority",
		align.HopLimit: "TTL", align.SourcePort: "UDP source port",
	}[r.Field]
	return fmt.Sprintf("%s %s → %s", name, value(r.From), value(r.To))
}
