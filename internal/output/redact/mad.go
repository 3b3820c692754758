package redact

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Offsets in a MAD. Most classes have their key where an SMP has its M_Key.
const (
	classAt     = 1
	attributeAt = 16
	keyAt       = mad.HeaderLen
	dataAt      = 64

	rmppTypeAt    = 25
	rmppFlagsAt   = 26
	rmppSegmentAt = 28
	saKeyAt       = 36
	saStrideAt    = 44
	saDataAt      = 56
)

// The attributes that stay. Any other loses its data.
var (
	classPortInfo   = keep(72, each(gid, 8, 40)...)
	informInfo      = keep(36, field{0, gid})
	nodeDescription = keep(64, field{0, nodeName})
	nodeInfo        = keep(40, each(guid, 4, 12, 20)...)
	guidInfo        = array(0, guid, 8)
	portInfo        = keep(64, field{0, password}, field{8, prefix})
	smInfo          = keep(21, field{0, guid}, field{8, password})
	table           = keep(64)

	smpAttributes = map[mad.Attribute]layout{
		mad.AttrNodeDescription: nodeDescription,
		mad.AttrNodeInfo:        nodeInfo,
		0x12:                    table, // SwitchInfo
		0x14:                    guidInfo,
		mad.AttrPortInfo:        portInfo,
		0x16:                    table, // P_Keys
		0x17:                    table, // SL to VL
		0x18:                    table, // VL arbitration
		0x19:                    table, // linear forwarding
		0x1A:                    table, // random forwarding
		0x1B:                    table, // multicast forwarding
		mad.AttrSMInfo:          smInfo,
		0x31:                    table, // LedInfo
		0x33:                    table, // PortInfoExtended
		0xFF90:                  table, // MlnxExtPortInfo
	}

	saRecords = map[mad.Attribute]layout{
		mad.AttrClassPortInfo:  classPortInfo,
		mad.AttrInformInfo:     informInfo,
		0x11:                   nodeDescription.behind(44, nodeInfo.behind(4).fields...),
		0x12:                   portInfo.behind(4),
		0x13:                   keep(16), // SL to VL
		0x14:                   keep(24), // SwitchInfo
		0x15:                   table.behind(8),
		0x16:                   table.behind(8),
		0x17:                   table.behind(8),
		0x18:                   smInfo.behind(4),
		0x20:                   keep(8), // a link
		0x30:                   guidInfo.behind(8),
		mad.AttrServiceRecord:  keep(112, field{0, serviceID}, field{8, gid}, field{32, password}, field{40, password}, field{48, serviceName}),
		0x33:                   table.behind(8),
		mad.AttrPathRecord:     keep(64, field{0, serviceID}, field{8, gid}, field{24, gid}),
		0x36:                   table.behind(8),
		mad.AttrMCMemberRecord: keep(52, each(gid, 0, 16)...),
		0xF3:                   informInfo.behind(24, field{0, gid}),
	}
)

func (r *redactor) mad(b []byte) {
	const firstVendorRMPP, lastVendorRMPP, vendorDataAt = 0x30, 0x4F, 40
	class, attribute := mad.Class(u8(b, classAt)), mad.Attribute(u16(b, attributeAt))
	switch {
	case class == mad.ClassCM && attribute != mad.AttrClassPortInfo:
		r.cm(attribute, from(b, mad.HeaderLen))
	case class == mad.ClassCM:
		r.apply(classPortInfo.behind(mad.HeaderLen), b)
	case class.IsSMP():
		r.smp(class, attribute, b)
	case class == mad.ClassSA:
		r.sa(attribute, b)
	case class == mad.ClassPerformance:
		r.performance(attribute, b)
	case class >= firstVendorRMPP && class <= lastVendorRMPP:
		r.apply(keep(vendorDataAt), b)
	default:
		r.apply(keep(keyAt+8, field{keyAt, password}), b)
	}
}

func (r *redactor) smp(class mad.Class, attribute mad.Attribute, b []byte) {
	const directedEnd, pathsAt = 36, 128
	r.apply(keep(directedEnd, field{keyAt, password}), upTo(b, dataAt))
	data := from(upTo(b, pathsAt), dataAt)
	if attribute == mad.AttrNotice {
		r.apply(notice(data), data)
	} else {
		r.apply(smpAttributes[attribute], data)
	}
	if class == mad.ClassSMPDirected {
		clear(from(b, mad.Len))
	} else {
		clear(from(b, pathsAt))
	}
}

func (r *redactor) performance(attribute mad.Attribute, b []byte) {
	const firstCounters = 0x10
	r.apply(keep(keyAt+8, field{keyAt, password}), upTo(b, dataAt))
	var l layout
	if attribute == mad.AttrClassPortInfo {
		l = classPortInfo
	} else if attribute >= firstCounters {
		l = keep(mad.Len - dataAt)
	}
	r.apply(l, from(b, dataAt))
}

// sa redacts each record, also one that began in the segment before.
func (r *redactor) sa(attribute mad.Attribute, b []byte) {
	const active, segmentLen = 1, mad.Len - saDataAt
	r.change(password, b, saKeyAt)
	data, l := from(b, saDataAt), saRecords[attribute]
	if attribute == mad.AttrNotice {
		l = notice(data)
	}
	stride, segment := u16(b, saStrideAt)*8, u32(b, rmppSegmentAt)
	switch {
	case u8(b, rmppFlagsAt)&active == 0, stride == 0 && segment == 1:
		r.apply(l, data)
	case u8(b, rmppTypeAt) != int(mad.RMPPData), stride == 0, segment == 0:
		clear(data)
	default:
		for offset := int(uint64(segment-1) * segmentLen % uint64(stride)); len(data) > 0; offset = 0 {
			r.applyFrom(l, upTo(data, stride-offset), offset)
			data = from(data, stride-offset)
		}
	}
}

// notice gives the layout that a notice's trap number implies.
func notice(b []byte) layout {
	const generic, trapAt, detailsAt, detailsLen, issuerAt = 0x80, 4, 10, 54, 64
	var details []field
	switch trap := u16(b, trapAt); {
	case u8(b, 0)&generic == 0:
		return keep(detailsAt)
	case trap >= 64 && trap <= 67: // a port or multicast group comes or goes
		details = each(gid, 6)
	case trap >= 128 && trap <= 131, trap == int(mad.TrapLocalChange):
		return keep(issuerAt+16, slices.Concat(each(unused, 24, 32, 40, 48, 56), each(gid, issuerAt))...)
	case trap == int(mad.TrapSystemImageGUID):
		details = each(guid, 6)
	case trap == int(mad.TrapBadMKey):
		details = each(password, 14)
	case trap == int(mad.TrapBadPKey), trap == int(mad.TrapBadQKey):
		details = each(gid, 18, 34)
	case trap == int(mad.TrapSwitchBadPKey):
		details = each(gid, 16, 32)
	default:
		return keep(detailsAt)
	}
	return keep(detailsLen+16, append(details, field{detailsLen, gid})...).behind(detailsAt)
}
