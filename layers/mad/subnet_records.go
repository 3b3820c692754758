package mad

import "github.com/ibdump-analyze/ibdump-analyze/layers/ib"

// These records are the subnet administrator's copies of what nodes told the
// subnet manager (IBTA 15.2.5): whose it is, and then the attribute.

const (
	nodeRecordLen       = 4 + nodeInfoLen + smpBlockLen
	portInfoRecordLen   = 4 + smpBlockLen
	switchInfoRecordLen = 4 + switchInfoLen
	smInfoRecordLen     = 4 + smInfoLen
	linkRecordLen       = 6
)

// NodeRecord describes a switch, or one port of another node.
type NodeRecord struct {
	LID            ib.LID
	NodeInfo       NodeInfo
	RawDescription [64]byte // see Description
}

func (r *NodeRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	r.NodeInfo.layout(c.from(4))
	array(c, 44, r.RawDescription[:])
}

// UnmarshalBinary decodes the start of data.
func (r *NodeRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: NodeRecord", nodeRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *NodeRecord) MarshalBinary() ([]byte, error) { return marshal(nodeRecordLen, r.layout), nil }

// Description returns the node's name.
func (r *NodeRecord) Description() NodeDescription { return NodeDescription(text(r.RawDescription[:])) }

// PortInfoRecord describes a port. All ports of a switch have the LID of its port 0.
type PortInfoRecord struct {
	LID      ib.LID
	Port     uint8
	Options  uint8
	PortInfo PortInfo
}

func (r *PortInfoRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	u8(c, 2, &r.Port)
	u8(c, 3, &r.Options)
	r.PortInfo.layout(c.from(4))
}

// UnmarshalBinary decodes the start of data.
func (r *PortInfoRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: PortInfoRecord", portInfoRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *PortInfoRecord) MarshalBinary() ([]byte, error) {
	return marshal(portInfoRecordLen, r.layout), nil
}

// SwitchInfoRecord describes a switch.
type SwitchInfoRecord struct {
	LID        ib.LID
	SwitchInfo SwitchInfo
}

func (r *SwitchInfoRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	r.SwitchInfo.layout(c.from(4))
}

// UnmarshalBinary decodes the start of data.
func (r *SwitchInfoRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: SwitchInfoRecord", switchInfoRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *SwitchInfoRecord) MarshalBinary() ([]byte, error) {
	return marshal(switchInfoRecordLen, r.layout), nil
}

// SMInfoRecord describes a subnet manager.
type SMInfoRecord struct {
	LID    ib.LID
	SMInfo SMInfo
}

func (r *SMInfoRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	r.SMInfo.layout(c.from(4))
}

// UnmarshalBinary decodes the start of data.
func (r *SMInfoRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: SMInfoRecord", smInfoRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *SMInfoRecord) MarshalBinary() ([]byte, error) {
	return marshal(smInfoRecordLen, r.layout), nil
}

// LinkRecord describes one direction of a cable.
type LinkRecord struct {
	FromLID  ib.LID
	FromPort uint8
	ToPort   uint8
	ToLID    ib.LID
}

func (r *LinkRecord) layout(c codec) {
	u16(c, 0, &r.FromLID)
	u8(c, 2, &r.FromPort)
	u8(c, 3, &r.ToPort)
	u16(c, 4, &r.ToLID)
}

// UnmarshalBinary decodes the start of data.
func (r *LinkRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: LinkRecord", linkRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *LinkRecord) MarshalBinary() ([]byte, error) { return marshal(linkRecordLen, r.layout), nil }
