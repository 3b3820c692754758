package evidence

import (
	"cmp"
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// AsksForPath reports whether a request is a path query.
func AsksForPath(q *record.MADRequest) bool {
	return q.Class == mad.ClassSA && q.Attribute == mad.AttrPathRecord
}

// Joins reports whether a request is to join a multicast group.
func Joins(q *record.MADRequest) bool {
	return q.Class == mad.ClassSA && q.Attribute == mad.AttrMCMemberRecord && q.Method == mad.MethodSet
}

// Destination returns where a path query wants to go.
func Destination(q *record.MADRequest) packet.Addr {
	if q.DGID != (ib.GID{}) {
		return packet.AddrOfGID(q.DGID)
	}
	return packet.AddrOfLID(q.DLID)
}

// EarlierPath returns the last answer that gave the asker a path to the same place, if there was one.
func (c *Case) EarlierPath() record.Moment {
	asker := c.Topology().PortOf(c.Exchange.From)
	if asker == nil {
		return record.Moment{}
	}
	ends := record.PathEnds{SGID: gidOf(c.Exchange.DGID, asker.GUID), DGID: c.Exchange.DGID}
	if last := c.Topology().Paths[ends].Last; last.Before(c.Stall.First.Moment) {
		return last
	}
	return record.Moment{}
}

// Misfit is a field in which a join differs from its group.
type Misfit struct{ Field, Asked, Has string }

// Misfits returns the group that a join names, if the capture shows it, and what the join demands that the group has not.
func (c *Case) Misfits() (group *record.MulticastGroup, misfits []Misfit) {
	e := c.Exchange
	if group = c.Topology().Groups[e.MGID]; group == nil {
		return nil, nil
	}
	asked, has := &e.Member, &group.Value
	selected := func(bit uint64, field string, s mad.Selector, order int, asked, has fmt.Stringer) {
		if e.Mask&(bit>>1) == 0 { // the selector's bit
			s = mad.SelectExactly
		}
		fits := [...]bool{mad.SelectGreaterThan: order > 0, mad.SelectLessThan: order < 0, mad.SelectExactly: order == 0, mad.SelectBest: true}[s]
		switch {
		case e.Mask&bit == 0 || fits:
		case s == mad.SelectExactly:
			misfits = append(misfits, Misfit{field, asked.String(), has.String()})
		default:
			misfits = append(misfits, Misfit{field, fmt.Sprint(s, " ", asked), has.String()})
		}
	}
	exact := func(bit uint64, field, format string, asked, has uint32) {
		if e.Mask&bit != 0 && asked != has {
			misfits = append(misfits, Misfit{field, fmt.Sprintf(format, asked), fmt.Sprintf(format, has)})
		}
	}
	const membership = 0x8000
	selected(mad.MemberMaskMTU, "MTU", asked.MTUSelector, cmp.Compare(has.MTU, asked.MTU), asked.MTU, has.MTU)
	selected(mad.MemberMaskRate, "rate", asked.RateSelector, cmp.Compare(has.Rate.Gbps(), asked.Rate.Gbps()), asked.Rate, has.Rate)
	exact(mad.MemberMaskQKey, "Q_Key", "%#x", asked.QKey, has.QKey)
	exact(mad.MemberMaskPKey, "P_Key", "%#x", uint32(asked.PKey|membership), uint32(has.PKey|membership))
	exact(mad.MemberMaskSL, "SL", "%d", uint32(asked.SL), uint32(has.SL))
	exact(mad.MemberMaskTrafficClass, "traffic class", "%d", uint32(asked.TrafficClass), uint32(has.TrafficClass))
	exact(mad.MemberMaskFlowLabel, "flow label", "%#x", asked.FlowLabel, has.FlowLabel)
	exact(mad.MemberMaskHopLimit, "hop limit", "%d", uint32(asked.HopLimit), uint32(has.HopLimit))
	return group, misfits
}

// RepeatsASet is whether a port refused a Set only because an earlier copy of it, whose response was lost, had taken effect.
func (c *Case) RepeatsASet() Fact {
	e := c.Exchange
	if !e.Class.IsSMP() || e.Method != mad.MethodSet || e.Attribute != mad.AttrPortInfo || e.Status != mad.StatusBadValue {
		return Is(false)
	}
	if e.Request.Count > 1 || c.fabric().crossesLoss(&e.MADRequest) {
		return Is(true)
	}
	return All(Is(len(c.At.Resent) > 0 || !c.fabric().whole), Unsure(TooFew))
}
