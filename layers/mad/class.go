package mad

import "github.com/ibdump-analyze/ibdump-analyze/layers/ib"

const (
	classPortInfoLen    = 72
	informInfoLen       = 36
	informInfoRecordLen = 24 + informInfoLen
)

// ClassPortInfo is what a class's agent can do, and where it wants its requests
// and its traps to go (IBTA 13.4.8.1).
type ClassPortInfo struct {
	BaseVersion     uint8
	ClassVersion    uint8
	CapabilityMask  uint16
	CapabilityMask2 uint32
	ResponseTime    ib.Timeout
	Redirect        Destination
	Trap            Destination
}

func (p *ClassPortInfo) layout(c codec) {
	u8(c, 0, &p.BaseVersion)
	u8(c, 1, &p.ClassVersion)
	u16(c, 2, &p.CapabilityMask)
	field(c, 4, 4, 31, 5, &p.CapabilityMask2)
	bits(c, 7, 4, 0, &p.ResponseTime)
	p.Redirect.layout(c.from(8))
	p.Trap.layout(c.from(40))
}

// UnmarshalBinary decodes the start of data.
func (p *ClassPortInfo) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: ClassPortInfo", classPortInfoLen, p.layout)
}

// MarshalBinary returns the attribute's bytes.
func (p *ClassPortInfo) MarshalBinary() ([]byte, error) {
	return marshal(classPortInfoLen, p.layout), nil
}

// Destination is where the datagrams of a class are to be sent.
type Destination struct {
	GID          ib.GID
	TrafficClass uint8
	SL           uint8
	FlowLabel    uint32
	LID          ib.LID
	PKey         ib.PKey
	HopLimit     uint8 // reserved in a redirection
	QP           ib.QPN
	QKey         uint32
}

func (d *Destination) layout(c codec) {
	array(c, 0, d.GID[:])
	u8(c, 16, &d.TrafficClass)
	bits(c, 17, 7, 4, &d.SL)
	field(c, 17, 3, 19, 0, &d.FlowLabel)
	u16(c, 20, &d.LID)
	u16(c, 22, &d.PKey)
	u8(c, 24, &d.HopLimit)
	u24(c, 25, &d.QP)
	u32(c, 28, &d.QKey)
}

// InformInfo subscribes to notices, or ends a subscription (IBTA 13.4.8.3).
// All ones in LIDRangeBegin, Type, Trap or Producer stands for any.
type InformInfo struct {
	GID           ib.GID
	LIDRangeBegin ib.LID
	LIDRangeEnd   ib.LID
	Generic       bool
	Subscribe     bool
	Type          uint16
	Trap          Trap
	QP            ib.QPN
	ResponseTime  ib.Timeout
	Producer      uint32
}

func (n *InformInfo) layout(c codec) {
	array(c, 0, n.GID[:])
	u16(c, 16, &n.LIDRangeBegin)
	u16(c, 18, &n.LIDRangeEnd)
	flag(c, 22, 0, &n.Generic)
	flag(c, 23, 0, &n.Subscribe)
	u16(c, 24, &n.Type)
	u16(c, 26, &n.Trap)
	u24(c, 28, &n.QP)
	bits(c, 31, 4, 0, &n.ResponseTime)
	u24(c, 33, &n.Producer)
}

// UnmarshalBinary decodes the start of data.
func (n *InformInfo) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: InformInfo", informInfoLen, n.layout)
}

// MarshalBinary returns the attribute's bytes.
func (n *InformInfo) MarshalBinary() ([]byte, error) { return marshal(informInfoLen, n.layout), nil }

// InformInfoRecord is a subscription that the subnet administrator holds.
type InformInfoRecord struct {
	SubscriberGID ib.GID
	Enum          uint16
	InformInfo    InformInfo
}

func (r *InformInfoRecord) layout(c codec) {
	array(c, 0, r.SubscriberGID[:])
	u16(c, 16, &r.Enum)
	r.InformInfo.layout(c.from(24))
}

// UnmarshalBinary decodes the start of data.
func (r *InformInfoRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: InformInfoRecord", informInfoRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *InformInfoRecord) MarshalBinary() ([]byte, error) {
	return marshal(informInfoRecordLen, r.layout), nil
}
