package dissect

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// describeAttribute adds the few fields for which one reads a management datagram.
func (m *management) describeAttribute(info *phrases) {
	var (
		smp mad.SMP
		sa  mad.SA
	)
	switch h := &m.header; {
	case !m.whole():
	case h.Class.IsSMP() && decodes(&smp, m.body()):
		describeSMP(info, h, smp.Data)
	case h.Class == mad.ClassSA && decodes(&sa, m.body()):
		describeSA(info, h, &sa)
	case h.Class == mad.ClassPerformance && (h.Attribute == mad.AttrPortCounters || h.Attribute == mad.AttrPortCountersExtended):
		info.addf("port %d", m.body()[mad.PerformanceDataAt+1])
	}
}

func describeSMP(info *phrases, h *mad.MAD, data []byte) {
	var (
		name    mad.NodeDescription
		node    mad.NodeInfo
		sw      mad.SwitchInfo
		manager mad.SMInfo
	)
	answers := h.Method == mad.MethodGetResp && h.Result() == 0
	switch a := h.Attribute; {
	case a == mad.AttrNotice && h.Method != mad.MethodGet:
		describeNotice(info, data)
	case a == mad.AttrPortInfo:
		describePort(info, h, data)
	case a == mad.AttrLinearForwardingTable:
		info.addf("block %d", h.Modifier)
	case a == mad.AttrSMInfo && h.Method == mad.MethodSet:
		info.add(mad.SMControl(h.Modifier).String())
	case !answers:
	case a == mad.AttrNodeDescription && name.UnmarshalBinary(data) == nil:
		info.addf(`"%s"`, name)
	case a == mad.AttrNodeInfo && node.UnmarshalBinary(data) == nil:
		info.addf("%v %v, port %d", node.Type, node.NodeGUID, node.LocalPort)
	case a == mad.AttrSwitchInfo && sw.UnmarshalBinary(data) == nil:
		info.addIf(sw.PortStateChange, "a port changed state")
	case a == mad.AttrSMInfo && manager.UnmarshalBinary(data) == nil:
		info.addf("%v, priority %d", manager.State, manager.Priority)
	}
}

func describePort(info *phrases, h *mad.MAD, data []byte) {
	info.addf("port %d", uint8(h.Modifier))
	var p mad.PortInfo
	if h.Method == mad.MethodGet || h.Result() != 0 || p.UnmarshalBinary(data) != nil {
		return
	}
	info.addIf(p.State != mad.PortNoChange, p.State.String())
	info.addIf(p.PhysicalState != mad.PhysicalNoChange, p.PhysicalState.String())
}

func describeNotice(info *phrases, data []byte) {
	var n mad.Notice
	if n.UnmarshalBinary(data) != nil || !n.Generic {
		return
	}
	e, known := n.Event()
	if !known {
		info.addf("trap %d", n.Trap)
		return
	}
	info.addf("trap %d (%v)", n.Trap, n.Trap)
	switch n.Trap {
	case mad.TrapGIDInService, mad.TrapGIDOutOfService, mad.TrapGroupCreated, mad.TrapGroupDeleted:
		info.add(e.GID.String())
	case mad.TrapLinkIntegrity, mad.TrapBufferOverrun, mad.TrapFlowControlWatchdog:
		info.addf("port %d", e.Port)
	}
}

func describeSA(info *phrases, h *mad.MAD, s *mad.SA) {
	var (
		path   mad.PathRecord
		member mad.MCMemberRecord
	)
	switch r := &s.RMPP; {
	case r.Active && r.Type == mad.RMPPData:
		info.addf("RMPP segment %d", r.Segment)
		info.addIf(r.Last, "last")
	case r.Active && r.Type == mad.RMPPACK:
		info.addf("RMPP ACK of segment %d", r.Segment)
	case r.Active:
		info.addf("RMPP %v (%v)", r.Type, r.Status)
	case h.Attribute == mad.AttrNotice && h.Method == mad.MethodReport:
		describeNotice(info, s.Data)
	case h.Attribute == mad.AttrPathRecord && s.ComponentMask&mad.PathMaskDGID != 0 && path.UnmarshalBinary(s.Data) == nil:
		info.add("to " + path.DGID.String())
	case h.Attribute == mad.AttrMCMemberRecord && s.ComponentMask&mad.MemberMaskMGID != 0 && member.UnmarshalBinary(s.Data) == nil:
		info.add("group " + member.MGID.String())
	}
}
