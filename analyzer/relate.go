package analyzer

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// placement is how several captures stand to each other. It does not change.
// A report of one capture, or of some that are still being read, has none.
type placement struct {
	layout  *align.Layout
	assumed align.Assumption
	// vantages and copies go with those of the layout.
	vantages, copies []*track.Snapshot
	// groups lists, at the index of each group's first vantage point, all of them.
	groups    [][]int
	clocks    check.Clocks
	legs      *align.Legs
	crossings map[*align.Leg]*check.Crossing
}

func newPlacement(layout *align.Layout, assumed align.Assumption, vantages, copies []*track.Snapshot) *placement {
	p := &placement{layout: layout, assumed: assumed, vantages: vantages, copies: copies, groups: make([][]int, len(vantages))}
	files := len(copies)
	for _, v := range layout.Vantages {
		files += len(v.Files)
	}
	p.clocks = make(check.Clocks, files)
	for i, v := range layout.Vantages {
		p.groups[v.Group] = append(p.groups[v.Group], i)
		for _, file := range v.Files {
			p.clocks[file] = v.Clock
		}
	}
	for _, c := range layout.Copies {
		p.clocks[c.File] = c.Clock.Then(p.clocks[c.Of])
	}
	p.legs = layout.Compare(newKnownFlows(vantages))
	p.crossings = make(map[*align.Leg]*check.Crossing, len(p.legs.All))
	for _, leg := range p.legs.All {
		p.crossings[leg] = &check.Crossing{Leg: leg, NearAt: vantages[leg.Near], FarAt: vantages[leg.Far]}
	}
	return p
}

// crossing returns what a group of vantage points saw of one direction, or nil.
func (p *placement) crossing(group int, src, dst packet.Addr) *check.Crossing {
	return p.crossings[p.legs.Find(group, src, dst)]
}

// clocks returns nil, which leaves times as they are, if there is no placement.
func (s *source) clocks() check.Clocks {
	if s.placed == nil {
		return nil
	}
	return s.placed.clocks
}

// knownFlows tells alignment what the trackers have worked out.
type knownFlows struct {
	streams map[flowKey]bool
	// partners is made on demand, since only missing packets call for it.
	partners func() map[flowKey]ib.QPN
}

func newKnownFlows(vantages []*track.Snapshot) *knownFlows {
	eachSide := func(visit func(*track.Connection, track.Role)) {
		for _, v := range vantages {
			for _, c := range v.Connections {
				visit(c, track.Client)
				visit(c, track.Server)
			}
		}
	}
	k := &knownFlows{streams: map[flowKey]bool{}}
	eachSide(func(c *track.Connection, r track.Role) {
		if c.Stream != nil {
			k.streams[flowKeyOf(c, r)] = true
		}
	})
	k.partners = sync.OnceValue(func() map[flowKey]ib.QPN {
		partners := map[flowKey]ib.QPN{}
		eachSide(func(c *track.Connection, r track.Role) {
			if qp := c.Sides[r].QP; qp != 0 {
				partners[flowKeyOf(c, r)] = qp
			}
		})
		return partners
	})
	return k
}

func (k *knownFlows) Partner(src, dst packet.Addr, qp ib.QPN) (ib.QPN, bool) {
	partner, ok := k.partners()[flowKey{src: src, dst: dst, qp: qp}]
	return partner, ok
}

func (k *knownFlows) IsIWARP(src, dst packet.Addr, srcPort, dstPort uint16) bool {
	return k.streams[flowKey{src: src, dst: dst, ports: [2]uint16{srcPort, dstPort}}]
}

// describe adds to a report what is known about the captures together.
func (p *placement) describe(r *Report) {
	for i, copied := range p.copies {
		r.Captures[p.layout.Copies[i].File].count(&copied.Files[0])
	}
	for i := range r.Captures {
		if c := &r.Captures[i]; c.Packets > 0 {
			c.ClockOffset = p.clocks[i].OffsetAt(c.Start.UnixNano())
		}
	}
	var overflow uint64
	for _, v := range p.layout.Vantages {
		overflow += v.Overflow
	}
	if overflow > 0 {
		r.Evictions = append(r.Evictions, Eviction{Table: "host pairs compared between captures", Limit: align.MaxDirections, Count: overflow})
	}
	r.Relations = p.relations(r)
	for _, leg := range p.legs.All {
		if leg.Sent > 0 {
			r.Paths = append(r.Paths, p.pathOf(leg))
		}
	}
}

func (p *placement) pathOf(leg *align.Leg) Path {
	path := Path{
		From: leg.Src.String(), To: leg.Dst.String(),
		FromCapture: p.layout.Vantages[leg.Near].Files[0], ToCapture: p.layout.Vantages[leg.Far].Files[0],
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
