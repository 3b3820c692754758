package join

import (
	"sync"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Placement is how several captures stand to each other. It does not change.
type Placement struct {
	Layout *align.Layout
	// Vantages go with those of the layout.
	Vantages []*record.Snapshot
	// Groups lists, at the index of each group's first vantage point, all of them.
	Groups [][]int
	Clocks Clocks
	Legs   *align.Legs

	// leaving and reaching hold a leg for each host that has one, and for each host and vantage point that sends to it.
	leaving, reaching map[place]*align.Leg
}

// place is a host as a group or a vantage point knows it.
type place struct {
	host packet.Addr
	in   int
}

// Place compares the vantage points of a layout.
func Place(layout *align.Layout, vantages []*record.Snapshot) *Placement {
	p := &Placement{Layout: layout, Vantages: vantages, Groups: make([][]int, len(vantages))}
	files := len(layout.Copies)
	for _, v := range layout.Vantages {
		files += len(v.Files)
	}
	p.Clocks = make(Clocks, files)
	for i, v := range layout.Vantages {
		p.Groups[v.Group] = append(p.Groups[v.Group], i)
		for _, file := range v.Files {
			p.Clocks[file] = v.Clock
		}
	}
	for _, c := range layout.Copies {
		p.Clocks[c.File] = c.Clock.Then(p.Clocks[c.Of])
	}
	p.Legs, p.leaving, p.reaching = layout.Compare(newKnownFlows(vantages)), map[place]*align.Leg{}, map[place]*align.Leg{}
	for _, leg := range p.Legs.All {
		if leg.Sided && leg.Arrived > 0 {
			p.leaving[place{leg.Src, layout.Vantages[leg.Near].Group}], p.reaching[place{leg.Dst, leg.Near}] = leg, leg
		}
	}
	return p
}

// leg returns the direction from src to dst in a group of vantage points, or nil. If nothing ever passed between
// the two, a leg that leads to dst from the same vantage point shows as well what would have been captured.
func (p *Placement) leg(group int, src, dst packet.Addr) *align.Leg {
	if leg := p.Legs.Find(group, src, dst); leg != nil {
		return leg
	}
	if other := p.leaving[place{src, group}]; other != nil {
		return p.reaching[place{dst, other.Near}]
	}
	return nil
}

// Clocks holds how each capture's clock stands to the report's. With none, all are the report's.
type Clocks []align.Clock

// Time returns a moment's time on the report's clock.
func (c Clocks) Time(m record.Moment) int64 {
	if c == nil {
		return m.Time
	}
	return c[m.Frame.Capture()].ToReference(m.Time)
}

// Uncertainty returns how far the time between two moments may be off.
func (c Clocks) Uncertainty(a, b record.Moment) time.Duration {
	return c[a.Frame.Capture()].Uncertainty + c[b.Frame.Capture()].Uncertainty
}

// knownFlows tells alignment what the trackers have worked out.
type knownFlows struct {
	streams map[flowKey]bool
	// partners is made on demand, since only missing packets call for it.
	partners func() map[flowKey]ib.QPN
}

func newKnownFlows(vantages []*record.Snapshot) *knownFlows {
	eachSide := func(visit func(*record.Connection, record.Role)) {
		for _, v := range vantages {
			for _, c := range v.Connections {
				visit(c, record.Client)
				visit(c, record.Server)
			}
		}
	}
	k := &knownFlows{streams: map[flowKey]bool{}}
	eachSide(func(c *record.Connection, r record.Role) {
		if c.Stream != nil {
			k.streams[flowKeyOf(c, r)] = true
		}
	})
	k.partners = sync.OnceValue(func() map[flowKey]ib.QPN {
		partners := map[flowKey]ib.QPN{}
		eachSide(func(c *record.Connection, r record.Role) {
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
