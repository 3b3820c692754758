package dissect

import "github.com/ibdump-analyze/ibdump-analyze/layers/mad"

// The subnet administrator's copies of what nodes told the subnet manager.

func nodeRecord(at int, r *mad.NodeRecord) Field {
	return group("NodeRecord", at, 108,
		field("LID", 0, 2, dec(r.LID)),
		nodeInfoLayer(4, &r.NodeInfo),
		nodeDescriptionLayer(44, new(r.Description())),
	)
}

func portInfoRecord(at int, r *mad.PortInfoRecord) Field {
	return group("PortInfoRecord", at, 68,
		field("LID", 0, 2, dec(r.LID)),
		field("Port", 2, 1, dec(r.Port)),
		field("Options", 3, 1, hexa(r.Options)),
		portInfoLayer(4, &r.PortInfo),
	)
}

func switchInfoRecord(at int, r *mad.SwitchInfoRecord) Field {
	return group("SwitchInfoRecord", at, 24,
		field("LID", 0, 2, dec(r.LID)),
		switchInfoLayer(4, &r.SwitchInfo),
	)
}

func smInfoRecord(at int, r *mad.SMInfoRecord) Field {
	return group("SMInfoRecord", at, 25,
		field("LID", 0, 2, dec(r.LID)),
		smInfoLayer(4, &r.SMInfo),
	)
}

func guidInfoRecord(at int, r *mad.GUIDInfoRecord) Field {
	return group("GUIDInfoRecord", at, 72,
		field("LID", 0, 2, dec(r.LID)),
		field("Block", 2, 1, dec(r.Block)),
		guidInfoLayer(8, &r.Table),
	)
}

func pKeyTableRecord(at int, r *mad.PKeyTableRecord) Field {
	return group("P_KeyTableRecord", at, 72,
		field("LID", 0, 2, dec(r.LID)),
		field("Block", 2, 2, dec(r.Block)),
		field("Port", 4, 1, dec(r.Port)),
		pKeyTableLayer(8, &r.Table),
	)
}

func slToVLRecord(at int, r *mad.SLToVLRecord) Field {
	return group("SLtoVLMappingTableRecord", at, 16,
		field("LID", 0, 2, dec(r.LID)),
		field("Input port", 2, 1, dec(r.InputPort)),
		field("Output port", 3, 1, dec(r.OutputPort)),
		slToVLLayer(8, &r.Table),
	)
}

func vlArbitrationRecord(at int, r *mad.VLArbitrationRecord) Field {
	return group("VLArbitrationTableRecord", at, 72,
		field("LID", 0, 2, dec(r.LID)),
		field("Output port", 2, 1, dec(r.OutputPort)),
		field("Block", 3, 1, dec(r.Block)),
		vlArbitrationLayer(8, &r.Table),
	)
}

func linearForwardingRecord(at int, r *mad.LinearForwardingRecord) Field {
	return group("LinearForwardingTableRecord", at, 72,
		field("LID", 0, 2, dec(r.LID)),
		field("Block", 2, 2, dec(r.Block)),
		linearForwardingLayer(8, &r.Table),
	)
}

func randomForwardingRecord(at int, r *mad.RandomForwardingRecord) Field {
	return group("RandomForwardingTableRecord", at, 72,
		field("LID", 0, 2, dec(r.LID)),
		field("Block", 2, 2, dec(r.Block)),
		randomForwardingLayer(8, &r.Table),
	)
}

func multicastForwardingRecord(at int, r *mad.MulticastForwardingRecord) Field {
	return group("MulticastForwardingTableRecord", at, 72,
		field("LID", 0, 2, dec(r.LID)),
		field("Position", 2, 1, dec(r.Position)),
		field("Block", 2, 2, dec(r.Block)),
		multicastForwardingLayer(8, &r.Table),
	)
}

func linkRecord(at int, r *mad.LinkRecord) Field {
	return group("LinkRecord", at, 6,
		field("From LID", 0, 2, dec(r.FromLID)),
		field("From port", 2, 1, dec(r.FromPort)),
		field("To port", 3, 1, dec(r.ToPort)),
		field("To LID", 4, 2, dec(r.ToLID)),
	)
}

func informInfoRecord(at int, r *mad.InformInfoRecord) Field {
	return group("InformInfoRecord", at, 60,
		field("Subscriber GID", 0, 16, str(r.SubscriberGID)),
		field("Enum", 16, 2, dec(r.Enum)),
		informInfoLayer(24, &r.InformInfo),
	)
}
