package dissect

import "github.com/ibdump-analyze/ibdump-analyze/layers/mad"

// saRecord describes a record of subnet administration, if it is a known one.
func saRecord(attribute mad.Attribute, at int, b []byte) (Field, bool) {
	switch attribute {
	case mad.AttrPathRecord:
		return describe(at, b, pathRecord)
	case mad.AttrServiceRecord:
		return describe(at, b, serviceRecord)
	case mad.AttrMCMemberRecord:
		return describe(at, b, memberRecord)
	case mad.AttrNotice:
		return describe(at, b, noticeLayer)
	case mad.AttrInformInfo:
		return describe(at, b, informInfoLayer)
	case mad.AttrClassPortInfo:
		return describe(at, b, classPortInfoLayer)
	case mad.AttrNodeRecord:
		return describe(at, b, nodeRecord)
	case mad.AttrPortInfoRecord:
		return describe(at, b, portInfoRecord)
	case mad.AttrSwitchInfoRecord:
		return describe(at, b, switchInfoRecord)
	case mad.AttrSMInfoRecord:
		return describe(at, b, smInfoRecord)
	case mad.AttrGUIDInfoRecord:
		return describe(at, b, guidInfoRecord)
	case mad.AttrPKeyTableRecord:
		return describe(at, b, pKeyTableRecord)
	case mad.AttrSLToVLRecord:
		return describe(at, b, slToVLRecord)
	case mad.AttrVLArbitrationRecord:
		return describe(at, b, vlArbitrationRecord)
	case mad.AttrLinearForwardingRecord:
		return describe(at, b, linearForwardingRecord)
	case mad.AttrRandomForwardingRecord:
		return describe(at, b, randomForwardingRecord)
	case mad.AttrMulticastForwardingRecord:
		return describe(at, b, multicastForwardingRecord)
	case mad.AttrLinkRecord:
		return describe(at, b, linkRecord)
	case mad.AttrInformInfoRecord:
		return describe(at, b, informInfoRecord)
	}
	return Field{}, false
}

func pathRecord(at int, p *mad.PathRecord) Field {
	return group("PathRecord", at, 64,
		field("Service ID", 0, 8, wide(p.ServiceID)),
		field("DGID", 8, 16, str(p.DGID)),
		field("SGID", 24, 16, str(p.SGID)),
		field("DLID", 40, 2, dec(p.DLID)),
		field("SLID", 42, 2, dec(p.SLID)),
		field("Raw traffic", 44, 1, flag(p.RawTraffic)),
		field("Flow label", 44, 4, hexa(p.FlowLabel)),
		field("Hop limit", 47, 1, dec(p.HopLimit)),
		field("Traffic class", 48, 1, dec(p.TrafficClass)),
		field("Reversible", 49, 1, flag(p.Reversible)),
		field("Num paths", 49, 1, dec(p.NumPaths)),
		field("P_Key", 50, 2, hexa(p.PKey)),
		field("QoS class", 52, 2, dec(p.QoSClass)),
		field("SL", 53, 1, dec(p.SL)),
		field("MTU selector", 54, 1, code(p.MTUSelector)),
		field("MTU", 54, 1, code(p.MTU)),
		field("Rate selector", 55, 1, code(p.RateSelector)),
		field("Rate", 55, 1, code(p.Rate)),
		field("Life time selector", 56, 1, code(p.LifeTimeSelector)),
		field("Life time", 56, 1, timeout(p.LifeTime)),
		field("Preference", 57, 1, dec(p.Preference)),
	)
}

func serviceRecord(at int, s *mad.ServiceRecord) Field {
	return group("ServiceRecord", at, 176,
		field("ID", 0, 8, wide(s.ID)),
		field("GID", 8, 16, str(s.GID)),
		field("P_Key", 24, 2, hexa(s.PKey)),
		field("Lease", 28, 4, dec(s.Lease)),
		field("Key", 32, 16, raw(s.Key[:])),
		field("Name", 48, 64, text(s.Name())),
		field("Data", 112, 64, raw(s.Data[:])),
	)
}

func memberRecord(at int, m *mad.MCMemberRecord) Field {
	return group("MCMemberRecord", at, 52,
		field("MGID", 0, 16, str(m.MGID)),
		field("Port GID", 16, 16, str(m.PortGID)),
		field("Q_Key", 32, 4, hexa(m.QKey)),
		field("MLID", 36, 2, dec(m.MLID)),
		field("MTU selector", 38, 1, code(m.MTUSelector)),
		field("MTU", 38, 1, code(m.MTU)),
		field("Traffic class", 39, 1, dec(m.TrafficClass)),
		field("P_Key", 40, 2, hexa(m.PKey)),
		field("Rate selector", 42, 1, code(m.RateSelector)),
		field("Rate", 42, 1, code(m.Rate)),
		field("Life time selector", 43, 1, code(m.LifeTimeSelector)),
		field("Life time", 43, 1, timeout(m.LifeTime)),
		field("SL", 44, 1, dec(m.SL)),
		field("Flow label", 44, 4, hexa(m.FlowLabel)),
		field("Hop limit", 47, 1, dec(m.HopLimit)),
		field("Scope", 48, 1, dec(m.Scope)),
		field("Join state", 48, 1, hexa(m.JoinState)),
		field("Proxy join", 49, 1, flag(m.ProxyJoin)),
	)
}
