package mad

import "github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"

// Attribute says what a datagram is about. Each class numbers its own.
type Attribute uint16

// Attributes that are the same in all classes that have them.
const (
	AttrClassPortInfo Attribute = 0x01
	AttrNotice        Attribute = 0x02
	AttrInformInfo    Attribute = 0x03
)

// The attributes of subnet management that this package decodes.
const (
	AttrNodeDescription Attribute = 0x10
	AttrNodeInfo        Attribute = 0x11
	AttrPortInfo        Attribute = 0x15
	AttrSMInfo          Attribute = 0x20
)

// The attributes of ClassSA that this package decodes.
const (
	AttrServiceRecord  Attribute = 0x31
	AttrPathRecord     Attribute = 0x35
	AttrMCMemberRecord Attribute = 0x38
)

// AttrPortCounters belongs to ClassPerformance.
const AttrPortCounters Attribute = 0x12

// The CM's messages are numbered in the same order as their layer types.
const (
	firstCMMessage Attribute = 0x10
	lastCMMessage  Attribute = 0x1A
)

var commonAttributes = map[Attribute]string{
	AttrClassPortInfo: "ClassPortInfo", AttrNotice: "Notice", AttrInformInfo: "InformInfo",
}

var classAttributes = map[Class]map[Attribute]string{
	ClassSMP: {
		AttrNodeDescription: "NodeDescription", AttrNodeInfo: "NodeInfo", 0x12: "SwitchInfo", 0x14: "GUIDInfo",
		AttrPortInfo: "PortInfo", 0x16: "P_KeyTable", 0x17: "SLtoVLMappingTable", 0x18: "VLArbitrationTable",
		0x19: "LinearForwardingTable", 0x1A: "RandomForwardingTable", 0x1B: "MulticastForwardingTable",
		AttrSMInfo: "SMInfo", 0x30: "VendorDiag", 0x31: "LedInfo",
	},
	ClassSA: {
		0x11: "NodeRecord", 0x12: "PortInfoRecord", 0x13: "SLtoVLMappingTableRecord", 0x14: "SwitchInfoRecord",
		0x15: "LinearForwardingTableRecord", 0x16: "RandomForwardingTableRecord",
		0x17: "MulticastForwardingTableRecord", 0x18: "SMInfoRecord", 0x20: "LinkRecord", 0x30: "GUIDInfoRecord",
		AttrServiceRecord: "ServiceRecord", 0x33: "P_KeyTableRecord", AttrPathRecord: "PathRecord",
		0x36: "VLArbitrationTableRecord", AttrMCMemberRecord: "MCMemberRecord", 0x39: "TraceRecord",
		0x3A: "MultiPathRecord", 0x3B: "ServiceAssociationRecord", 0xF3: "InformInfoRecord",
	},
	ClassPerformance: {
		0x10: "PortSamplesControl", 0x11: "PortSamplesResult", AttrPortCounters: "PortCounters",
		0x1D: "PortCountersExtended",
	},
	ClassCM: {
		0x10: "REQ", 0x11: "MRA", 0x12: "REJ", 0x13: "REP", 0x14: "RTU", 0x15: "DREQ", 0x16: "DREP",
		0x17: "SIDR_REQ", 0x18: "SIDR_REP", 0x19: "LAP", 0x1A: "APR",
	},
}

// Name returns what the attribute is called in a class.
func (a Attribute) Name(c Class) string {
	if c.IsSMP() {
		c = ClassSMP
	}
	if name, ok := commonAttributes[a]; ok {
		return name
	}
	return wire.Name(classAttributes[c], a, "attribute 0x%04x")
}
