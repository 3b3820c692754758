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
	AttrNodeDescription          Attribute = 0x10
	AttrNodeInfo                 Attribute = 0x11
	AttrSwitchInfo               Attribute = 0x12
	AttrGUIDInfo                 Attribute = 0x14
	AttrPortInfo                 Attribute = 0x15
	AttrPKeyTable                Attribute = 0x16
	AttrSLToVLTable              Attribute = 0x17
	AttrVLArbitrationTable       Attribute = 0x18
	AttrLinearForwardingTable    Attribute = 0x19
	AttrRandomForwardingTable    Attribute = 0x1A
	AttrMulticastForwardingTable Attribute = 0x1B
	AttrSMInfo                   Attribute = 0x20
	AttrMellanoxPortInfo         Attribute = 0xFF90
)

// The attributes of ClassSA that this package decodes.
const (
	AttrNodeRecord                Attribute = 0x11
	AttrPortInfoRecord            Attribute = 0x12
	AttrSLToVLRecord              Attribute = 0x13
	AttrSwitchInfoRecord          Attribute = 0x14
	AttrLinearForwardingRecord    Attribute = 0x15
	AttrRandomForwardingRecord    Attribute = 0x16
	AttrMulticastForwardingRecord Attribute = 0x17
	AttrSMInfoRecord              Attribute = 0x18
	AttrLinkRecord                Attribute = 0x20
	AttrGUIDInfoRecord            Attribute = 0x30
	AttrServiceRecord             Attribute = 0x31
	AttrPKeyTableRecord           Attribute = 0x33
	AttrPathRecord                Attribute = 0x35
	AttrVLArbitrationRecord       Attribute = 0x36
	AttrMCMemberRecord            Attribute = 0x38
	AttrInformInfoRecord          Attribute = 0xF3
)

// The attributes of ClassPerformance that this package decodes.
const (
	AttrPortCounters         Attribute = 0x12
	AttrPortCountersExtended Attribute = 0x1D
)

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
		AttrNodeDescription: "NodeDescription", AttrNodeInfo: "NodeInfo", AttrSwitchInfo: "SwitchInfo",
		AttrGUIDInfo: "GUIDInfo", AttrPortInfo: "PortInfo", AttrPKeyTable: "P_KeyTable",
		AttrSLToVLTable: "SLtoVLMappingTable", AttrVLArbitrationTable: "VLArbitrationTable",
		AttrLinearForwardingTable: "LinearForwardingTable", AttrRandomForwardingTable: "RandomForwardingTable",
		AttrMulticastForwardingTable: "MulticastForwardingTable", AttrSMInfo: "SMInfo", 0x30: "VendorDiag",
		0x31: "LedInfo", AttrMellanoxPortInfo: "MlnxExtPortInfo",
	},
	ClassSA: {
		AttrNodeRecord: "NodeRecord", AttrPortInfoRecord: "PortInfoRecord", AttrSLToVLRecord: "SLtoVLMappingTableRecord",
		AttrSwitchInfoRecord: "SwitchInfoRecord", AttrLinearForwardingRecord: "LinearForwardingTableRecord",
		AttrRandomForwardingRecord: "RandomForwardingTableRecord", AttrSMInfoRecord: "SMInfoRecord",
		AttrMulticastForwardingRecord: "MulticastForwardingTableRecord", AttrLinkRecord: "LinkRecord",
		AttrGUIDInfoRecord: "GUIDInfoRecord", AttrServiceRecord: "ServiceRecord", AttrPKeyTableRecord: "P_KeyTableRecord",
		AttrPathRecord: "PathRecord", AttrVLArbitrationRecord: "VLArbitrationTableRecord",
		AttrMCMemberRecord: "MCMemberRecord", 0x39: "TraceRecord", 0x3A: "MultiPathRecord",
		0x3B: "ServiceAssociationRecord", AttrInformInfoRecord: "InformInfoRecord",
	},
	ClassPerformance: {
		0x10: "PortSamplesControl", 0x11: "PortSamplesResult", AttrPortCounters: "PortCounters",
		AttrPortCountersExtended: "PortCountersExtended",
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
