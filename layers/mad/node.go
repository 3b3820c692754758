package mad

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

const (
	nodeInfoLen = 40
	smInfoLen   = 21
)

// NodeDescription is a node's name, usually its host's and its adapter's.
type NodeDescription string

// UnmarshalBinary decodes the start of data.
func (n *NodeDescription) UnmarshalBinary(data []byte) error {
	if len(data) < smpBlockLen {
		return wire.Short(nil, "mad: NodeDescription", smpBlockLen, len(data))
	}
	*n = NodeDescription(text(data[:smpBlockLen]))
	return nil
}

// MarshalBinary returns the attribute's bytes.
func (n *NodeDescription) MarshalBinary() ([]byte, error) {
	data := make([]byte, smpBlockLen)
	if err := wire.Fill(data, []byte(*n), "mad: NodeDescription"); err != nil {
		return nil, err
	}
	return data, nil
}

// NodeInfo identifies a node and the port through which it was asked.
type NodeInfo struct {
	BaseVersion     uint8
	ClassVersion    uint8
	Type            NodeType
	NumPorts        uint8
	SystemImageGUID ib.GUID
	NodeGUID        ib.GUID
	PortGUID        ib.GUID
	PartitionCap    uint16
	DeviceID        uint16
	Revision        uint32
	LocalPort       uint8
	VendorID        uint32
}

func (n *NodeInfo) layout(c codec) {
	u8(c, 0, &n.BaseVersion)
	u8(c, 1, &n.ClassVersion)
	u8(c, 2, &n.Type)
	u8(c, 3, &n.NumPorts)
	u64(c, 4, &n.SystemImageGUID)
	u64(c, 12, &n.NodeGUID)
	u64(c, 20, &n.PortGUID)
	u16(c, 28, &n.PartitionCap)
	u16(c, 30, &n.DeviceID)
	u32(c, 32, &n.Revision)
	u8(c, 36, &n.LocalPort)
	u24(c, 37, &n.VendorID)
}

// UnmarshalBinary decodes the start of data.
func (n *NodeInfo) UnmarshalBinary(data []byte) error {
	if len(data) < nodeInfoLen {
		return wire.Short(nil, "mad: NodeInfo", nodeInfoLen, len(data))
	}
	n.layout(reader(data))
	return nil
}

// MarshalBinary returns the attribute's bytes.
func (n *NodeInfo) MarshalBinary() ([]byte, error) { return marshal(nodeInfoLen, n.layout), nil }

// NodeType is the kind of a node.
type NodeType uint8

// The kinds of node.
const (
	NodeAdapter NodeType = iota + 1
	NodeSwitch
	NodeRouter
)

var nodeTypeNames = map[NodeType]string{
	NodeAdapter: "channel adapter",
	NodeSwitch:  "switch",
	NodeRouter:  "router",
}

// String returns the name, or the number of a value that has none.
func (t NodeType) String() string { return wire.Name(nodeTypeNames, t, "node type %d") }

// SMInfo describes a subnet manager.
type SMInfo struct {
	GUID          ib.GUID
	SMKey         uint64
	ActivityCount uint32
	Priority      uint8
	State         SMState
}

func (s *SMInfo) layout(c codec) {
	u64(c, 0, &s.GUID)
	u64(c, 8, &s.SMKey)
	u32(c, 16, &s.ActivityCount)
	bits(c, 20, 7, 4, &s.Priority)
	bits(c, 20, 3, 0, &s.State)
}

// UnmarshalBinary decodes the start of data.
func (s *SMInfo) UnmarshalBinary(data []byte) error {
	if len(data) < smInfoLen {
		return wire.Short(nil, "mad: SMInfo", smInfoLen, len(data))
	}
	s.layout(reader(data))
	return nil
}

// MarshalBinary returns the attribute's bytes.
func (s *SMInfo) MarshalBinary() ([]byte, error) { return marshal(smInfoLen, s.layout), nil }

// SMControl is the modifier of a Set of SMInfo: what one subnet manager tells another.
type SMControl uint8

// The controls.
const (
	SMControlHandover SMControl = iota + 1
	SMControlAcknowledge
	SMControlDisable
	SMControlStandby
	SMControlDiscover
)

var smControlNames = map[SMControl]string{
	SMControlHandover: "handover", SMControlAcknowledge: "acknowledge", SMControlDisable: "disable",
	SMControlStandby: "stand by", SMControlDiscover: "discover",
}

// String returns the name, or the number of a value that has none.
func (c SMControl) String() string { return wire.Name(smControlNames, c, "control %d") }

// SMState is the part that a subnet manager plays.
type SMState uint8

// The states.
const (
	SMNotActive SMState = iota
	SMDiscovering
	SMStandby
	SMMaster
)

var smStateNames = map[SMState]string{
	SMNotActive:   "not active",
	SMDiscovering: "discovering",
	SMStandby:     "standby",
	SMMaster:      "master",
}

// String returns the name, or the number of a value that has none.
func (s SMState) String() string { return wire.Name(smStateNames, s, "SM state %d") }
