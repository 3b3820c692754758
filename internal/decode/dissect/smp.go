package dissect

import "github.com/ibdump-analyze/ibdump-analyze/layers/mad"

// smpAttribute describes an attribute of subnet management, if it is a known one.
func smpAttribute(attribute mad.Attribute, at int, b []byte) (Field, bool) {
	switch attribute {
	case mad.AttrNodeDescription:
		return describe(at, b, nodeDescriptionLayer)
	case mad.AttrNodeInfo:
		return describe(at, b, nodeInfoLayer)
	case mad.AttrPortInfo:
		return describe(at, b, portInfoLayer)
	case mad.AttrSMInfo:
		return describe(at, b, smInfoLayer)
	case mad.AttrNotice:
		return describe(at, b, noticeLayer)
	case mad.AttrSwitchInfo:
		return describe(at, b, switchInfoLayer)
	case mad.AttrMellanoxPortInfo:
		return describe(at, b, mellanoxPortInfoLayer)
	case mad.AttrGUIDInfo:
		return describe(at, b, guidInfoLayer)
	case mad.AttrPKeyTable:
		return describe(at, b, pKeyTableLayer)
	case mad.AttrSLToVLTable:
		return describe(at, b, slToVLLayer)
	case mad.AttrVLArbitrationTable:
		return describe(at, b, vlArbitrationLayer)
	case mad.AttrLinearForwardingTable:
		return describe(at, b, linearForwardingLayer)
	case mad.AttrRandomForwardingTable:
		return describe(at, b, randomForwardingLayer)
	case mad.AttrMulticastForwardingTable:
		return describe(at, b, multicastForwardingLayer)
	}
	return Field{}, false
}

// describe decodes b into the type of attribute that layer takes.
func describe[T any, P interface {
	*T
	UnmarshalBinary([]byte) error
}](at int, b []byte, layer func(int, P) Field) (Field, bool) {
	attribute := P(new(T))
	if attribute.UnmarshalBinary(b) != nil {
		return Field{}, false
	}
	return layer(at, attribute), true
}

func nodeDescriptionLayer(at int, n *mad.NodeDescription) Field {
	return group("Node description", at, 64, field("Text", 0, 64, text(string(*n))))
}

func nodeInfoLayer(at int, n *mad.NodeInfo) Field {
	return group("Node info", at, 40,
		field("Base version", 0, 1, dec(n.BaseVersion)),
		field("Class version", 1, 1, dec(n.ClassVersion)),
		field("Type", 2, 1, code(n.Type)),
		field("Num ports", 3, 1, dec(n.NumPorts)),
		field("System image GUID", 4, 8, wide(n.SystemImageGUID)),
		field("Node GUID", 12, 8, wide(n.NodeGUID)),
		field("Port GUID", 20, 8, wide(n.PortGUID)),
		field("Partition cap", 28, 2, dec(n.PartitionCap)),
		field("Device ID", 30, 2, hexa(n.DeviceID)),
		field("Revision", 32, 4, hexa(n.Revision)),
		field("Local port", 36, 1, dec(n.LocalPort)),
		field("Vendor ID", 37, 3, hexa(n.VendorID)),
	)
}

func portInfoLayer(at int, p *mad.PortInfo) Field {
	return group("Port info", at, 64,
		field("M_Key", 0, 8, wide(p.MKey)),
		field("GID prefix", 8, 8, wide(p.GIDPrefix)),
		field("LID", 16, 2, dec(p.LID)),
		field("Master SM LID", 18, 2, dec(p.MasterSMLID)),
		field("Capability mask", 20, 4, hexa(p.CapabilityMask)),
		field("Diag code", 24, 2, dec(p.DiagCode)),
		field("M_Key lease period", 26, 2, dec(p.MKeyLeasePeriod)),
		field("Local port", 28, 1, dec(p.LocalPort)),
		field("Link width enabled", 29, 1, code(p.LinkWidthEnabled)),
		field("Link width supported", 30, 1, code(p.LinkWidthSupported)),
		field("Link width active", 31, 1, code(p.LinkWidthActive)),
		field("Link speed supported", 32, 1, code(p.LinkSpeedSupported)),
		field("State", 32, 1, code(p.State)),
		field("Physical state", 33, 1, code(p.PhysicalState)),
		field("Link down default state", 33, 1, code(p.LinkDownDefaultState)),
		field("M_Key protect bits", 34, 1, dec(p.MKeyProtectBits)),
		field("LMC", 34, 1, dec(p.LMC)),
		field("Link speed active", 35, 1, code(p.LinkSpeedActive)),
		field("Link speed enabled", 35, 1, code(p.LinkSpeedEnabled)),
		field("Neighbor MTU", 36, 1, code(p.NeighborMTU)),
		field("Master SM SL", 36, 1, dec(p.MasterSMSL)),
		field("VL cap", 37, 1, dec(p.VLCap)),
		field("Init type", 37, 1, dec(p.InitType)),
		field("VL high limit", 38, 1, dec(p.VLHighLimit)),
		field("VL arbitration high cap", 39, 1, dec(p.VLArbitrationHighCap)),
		field("VL arbitration low cap", 40, 1, dec(p.VLArbitrationLowCap)),
		field("Init type reply", 41, 1, dec(p.InitTypeReply)),
		field("MTU cap", 41, 1, code(p.MTUCap)),
		field("VL stall count", 42, 1, dec(p.VLStallCount)),
		field("HOQ life", 42, 1, dec(p.HOQLife)),
		field("Operational VLs", 43, 1, dec(p.OperationalVLs)),
		field("Enforce P_Key inbound", 43, 1, flag(p.EnforcePKeyInbound)),
		field("Enforce P_Key outbound", 43, 1, flag(p.EnforcePKeyOutbound)),
		field("Filter raw inbound", 43, 1, flag(p.FilterRawInbound)),
		field("Filter raw outbound", 43, 1, flag(p.FilterRawOutbound)),
		field("M_Key violations", 44, 2, dec(p.MKeyViolations)),
		field("P_Key violations", 46, 2, dec(p.PKeyViolations)),
		field("Q_Key violations", 48, 2, hexa(p.QKeyViolations)),
		field("GUID cap", 50, 1, dec(p.GUIDCap)),
		field("Client reregister", 51, 1, flag(p.ClientReregister)),
		field("Subnet timeout", 51, 1, timeout(p.SubnetTimeout)),
		field("Response time", 52, 1, timeout(p.ResponseTime)),
		field("Local phy errors", 53, 1, dec(p.LocalPhyErrors)),
		field("Overrun errors", 53, 1, dec(p.OverrunErrors)),
		field("Max credit hint", 54, 2, dec(p.MaxCreditHint)),
		field("Link round trip latency", 57, 3, dec(p.LinkRoundTripLatency)),
		field("Capability mask 2", 60, 2, hexa(p.CapabilityMask2)),
		field("Link speed ext active", 62, 1, code(p.LinkSpeedExtActive)),
		field("Link speed ext supported", 62, 1, code(p.LinkSpeedExtSupported)),
		field("Link speed ext enabled", 63, 1, code(p.LinkSpeedExtEnabled)),
	)
}

func smInfoLayer(at int, s *mad.SMInfo) Field {
	return group("SM info", at, 21,
		field("GUID", 0, 8, wide(s.GUID)),
		field("SM_Key", 8, 8, wide(s.SMKey)),
		field("Activity count", 16, 4, dec(s.ActivityCount)),
		field("Priority", 20, 1, dec(s.Priority)),
		field("State", 20, 1, code(s.State)),
	)
}

func switchInfoLayer(at int, s *mad.SwitchInfo) Field {
	return group("Switch info", at, 20,
		field("Linear FDB cap", 0, 2, dec(s.LinearFDBCap)),
		field("Random FDB cap", 2, 2, dec(s.RandomFDBCap)),
		field("Multicast FDB cap", 4, 2, dec(s.MulticastFDBCap)),
		field("Linear FDB top", 6, 2, dec(s.LinearFDBTop)),
		field("Default port", 8, 1, dec(s.DefaultPort)),
		field("Default multicast primary port", 9, 1, dec(s.DefaultMulticastPrimaryPort)),
		field("Default multicast not primary port", 10, 1, dec(s.DefaultMulticastNotPrimaryPort)),
		field("Life time", 11, 1, dec(s.LifeTime)),
		field("Port state change", 11, 1, flag(s.PortStateChange)),
		field("Optimized SL to VL", 11, 1, dec(s.OptimizedSLToVL)),
		field("LIDs per port", 12, 2, dec(s.LIDsPerPort)),
		field("Partition enforcement cap", 14, 2, dec(s.PartitionEnforcementCap)),
		field("Inbound enforcement cap", 16, 1, flag(s.InboundEnforcementCap)),
		field("Outbound enforcement cap", 16, 1, flag(s.OutboundEnforcementCap)),
		field("Filter raw inbound cap", 16, 1, flag(s.FilterRawInboundCap)),
		field("Filter raw outbound cap", 16, 1, flag(s.FilterRawOutboundCap)),
		field("Enhanced port 0", 16, 1, flag(s.EnhancedPort0)),
		field("Multicast FDB top", 18, 2, dec(s.MulticastFDBTop)),
	)
}

func mellanoxPortInfoLayer(at int, m *mad.MellanoxPortInfo) Field {
	return group("Mellanox port info", at, 16,
		field("FDR10 supported", 7, 1, flag(m.FDR10Supported)),
		field("FDR10 enabled", 11, 1, flag(m.FDR10Enabled)),
		field("FDR10 active", 15, 1, flag(m.FDR10Active)),
	)
}
