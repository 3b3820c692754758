package dissect

import "github.com/ibdump-analyze/ibdump-analyze/layers/mad"

// The attributes that several classes have.

func noticeLayer(at int, n *mad.Notice) Field {
	fields := []Field{
		field("Generic", 0, 1, flag(n.Generic)),
		field("Type", 0, 1, code(n.Type)),
		field("Producer", 1, 3, dec(n.Producer)),
		field("Trap", 4, 2, trap(n)),
		field("Issuer LID", 6, 2, dec(n.IssuerLID)),
		field("Toggle", 8, 1, flag(n.Toggle)),
		field("Count", 8, 2, dec(n.Count)),
		field("Details", 10, 54, raw(n.Details[:])),
	}
	if e, ok := n.Event(); ok {
		fields = append(fields, group("Event", 10, len(n.Details), eventFields(n.Trap, e)...))
	}
	return group("Notice", at, 64, fields...)
}

// trap is a device ID in a vendor's notice, and then has no name.
func trap(n *mad.Notice) Value {
	if n.Generic {
		return code(n.Trap)
	}
	return dec(n.Trap)
}

func eventFields(t mad.Trap, e mad.Event) []Field {
	lid, gid := note("LID", dec(e.LID)), note("GID", str(e.GID))
	switch t {
	case mad.TrapGIDInService, mad.TrapGIDOutOfService, mad.TrapGroupCreated, mad.TrapGroupDeleted:
		return []Field{gid}
	case mad.TrapLinkIntegrity, mad.TrapBufferOverrun, mad.TrapFlowControlWatchdog:
		return []Field{lid, note("Port", dec(e.Port))}
	case mad.TrapLocalChange:
		return []Field{
			lid, note("Capability mask", hexa(e.CapabilityMask)), note("Other local changes", flag(e.OtherLocalChanges)),
			note("Link speed enabled changed", flag(e.LinkSpeedEnabledChanged)),
			note("Link width enabled changed", flag(e.LinkWidthEnabledChanged)),
			note("Node description changed", flag(e.NodeDescriptionChanged)),
		}
	case mad.TrapSystemImageGUID:
		return []Field{lid, note("System image GUID", wide(e.SystemImageGUID))}
	case mad.TrapBadMKey:
		return []Field{
			lid, note("M_Key", wide(e.MKey)), note("Method", hexa(e.Method).means(e.Method.String())),
			note("Attribute", hexa(e.Attribute).means(e.Attribute.Name(mad.ClassSMP))), note("Modifier", hexa(e.Modifier)),
			note("Directed", flag(e.Directed)), note("DrSLID", dec(e.DrSLID)), note("Hop count", dec(e.HopCount)),
			note("Path truncated", flag(e.PathTruncated)), note("Return path", raw(e.ReturnPath[:])),
		}
	case mad.TrapBadPKey, mad.TrapBadQKey:
		return badKeyFields(e)
	case mad.TrapSwitchBadPKey:
		return append(badKeyFields(e), note("Switch LID", dec(e.SwitchLID)), note("Port", dec(e.Port)), note("Valid", hexa(e.Valid)))
	}
	return []Field{lid}
}

func badKeyFields(e mad.Event) []Field {
	return []Field{
		note("LID", dec(e.LID)), note("GID", str(e.GID)), note("QP", hexa(e.QP)), note("Key", hexa(e.Key)), note("SL", dec(e.SL)),
		note("Dest LID", dec(e.DestLID)), note("Dest GID", str(e.DestGID)), note("Dest QP", hexa(e.DestQP)),
	}
}

func informInfoLayer(at int, n *mad.InformInfo) Field {
	return group("Inform info", at, 36,
		field("GID", 0, 16, str(n.GID)),
		field("LID range begin", 16, 2, dec(n.LIDRangeBegin)),
		field("LID range end", 18, 2, dec(n.LIDRangeEnd)),
		field("Generic", 22, 1, flag(n.Generic)),
		field("Subscribe", 23, 1, flag(n.Subscribe)),
		field("Type", 24, 2, dec(n.Type)),
		field("Trap", 26, 2, dec(n.Trap)),
		field("QP", 28, 3, hexa(n.QP)),
		field("Response time", 31, 1, timeout(n.ResponseTime)),
		field("Producer", 33, 3, dec(n.Producer)),
	)
}

func classPortInfoLayer(at int, p *mad.ClassPortInfo) Field {
	return group("Class port info", at, 72,
		field("Base version", 0, 1, dec(p.BaseVersion)),
		field("Class version", 1, 1, dec(p.ClassVersion)),
		field("Capability mask", 2, 2, hexa(p.CapabilityMask)),
		field("Capability mask 2", 4, 4, hexa(p.CapabilityMask2)),
		field("Response time", 7, 1, timeout(p.ResponseTime)),
		destinationGroup("Redirect", 8, &p.Redirect),
		destinationGroup("Trap", 40, &p.Trap),
	)
}

func destinationGroup(name string, at int, d *mad.Destination) Field {
	return group(name, at, 32,
		field("GID", 0, 16, str(d.GID)),
		field("Traffic class", 16, 1, dec(d.TrafficClass)),
		field("SL", 17, 1, dec(d.SL)),
		field("Flow label", 17, 3, hexa(d.FlowLabel)),
		field("LID", 20, 2, dec(d.LID)),
		field("P_Key", 22, 2, hexa(d.PKey)),
		field("Hop limit", 24, 1, dec(d.HopLimit)),
		field("QP", 25, 3, hexa(d.QP)),
		field("Q_Key", 28, 4, hexa(d.QKey)),
	)
}
