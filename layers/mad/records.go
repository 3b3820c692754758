package mad

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

const (
	pathRecordLen     = 64
	serviceRecordLen  = 176
	mcMemberRecordLen = 52
)

// Selector says how a query's MTU, rate or life time is to be compared.
type Selector uint8

// The selectors. SelectBest asks for the largest MTU or rate, or the shortest life time.
const (
	SelectGreaterThan Selector = iota
	SelectLessThan
	SelectExactly
	SelectBest
)

var selectorNames = map[Selector]string{
	SelectGreaterThan: "greater than",
	SelectLessThan:    "less than",
	SelectExactly:     "exactly",
	SelectBest:        "best available",
}

// String returns the name, or the number of a value that has none.
func (s Selector) String() string { return wire.Name(selectorNames, s, "selector %d") }

func selected[T ~uint8](c codec, at int, selector *Selector, v *T) {
	bits(c, at, 7, 6, selector)
	bits(c, at, 5, 0, v)
}

// The bits of SA.ComponentMask that say which path a PathRecord query is for.
const (
	PathMaskServiceID uint64 = 3 << 0
	PathMaskDGID      uint64 = 1 << 2
	PathMaskSGID      uint64 = 1 << 3
	PathMaskDLID      uint64 = 1 << 4
	PathMaskSLID      uint64 = 1 << 5
	PathMaskPKey      uint64 = 1 << 13
)

// PathRecord describes a route between two ports.
type PathRecord struct {
	ServiceID        uint64
	DGID, SGID       ib.GID
	DLID, SLID       ib.LID
	RawTraffic       bool
	FlowLabel        uint32
	HopLimit         uint8
	TrafficClass     uint8
	Reversible       bool
	NumPaths         uint8
	PKey             ib.PKey
	QoSClass         uint16
	SL               uint8
	MTUSelector      Selector
	MTU              ib.MTU
	RateSelector     Selector
	Rate             ib.Rate
	LifeTimeSelector Selector
	LifeTime         ib.Timeout // of a packet
	Preference       uint8
}

func (p *PathRecord) layout(c codec) {
	u64(c, 0, &p.ServiceID)
	array(c, 8, p.DGID[:])
	array(c, 24, p.SGID[:])
	u16(c, 40, &p.DLID)
	u16(c, 42, &p.SLID)
	flag(c, 44, 7, &p.RawTraffic)
	field(c, 44, 4, 27, 8, &p.FlowLabel)
	u8(c, 47, &p.HopLimit)
	u8(c, 48, &p.TrafficClass)
	flag(c, 49, 7, &p.Reversible)
	bits(c, 49, 6, 0, &p.NumPaths)
	u16(c, 50, &p.PKey)
	field(c, 52, 2, 15, 4, &p.QoSClass)
	bits(c, 53, 3, 0, &p.SL)
	selected(c, 54, &p.MTUSelector, &p.MTU)
	selected(c, 55, &p.RateSelector, &p.Rate)
	selected(c, 56, &p.LifeTimeSelector, &p.LifeTime)
	u8(c, 57, &p.Preference)
}

// UnmarshalBinary decodes the start of data.
func (p *PathRecord) UnmarshalBinary(data []byte) error {
	if len(data) < pathRecordLen {
		return wire.Short(nil, "mad: PathRecord", pathRecordLen, len(data))
	}
	p.layout(reader(data))
	return nil
}

// MarshalBinary returns the attribute's bytes.
func (p *PathRecord) MarshalBinary() ([]byte, error) { return marshal(pathRecordLen, p.layout), nil }

// ServiceRecord announces a service that a port offers.
type ServiceRecord struct {
	ID      uint64
	GID     ib.GID
	PKey    ib.PKey
	Lease   uint32 // in seconds; all ones is for ever
	Key     [16]byte
	RawName [64]byte // see Name
	Data    [64]byte // 16 bytes each of 8-, 16-, 32- and 64-bit items
}

// Name returns the service's name.
func (s *ServiceRecord) Name() string { return text(s.RawName[:]) }

func (s *ServiceRecord) layout(c codec) {
	u64(c, 0, &s.ID)
	array(c, 8, s.GID[:])
	u16(c, 24, &s.PKey)
	u32(c, 28, &s.Lease)
	array(c, 32, s.Key[:])
	array(c, 48, s.RawName[:])
	array(c, 112, s.Data[:])
}

// UnmarshalBinary decodes the start of data.
func (s *ServiceRecord) UnmarshalBinary(data []byte) error {
	if len(data) < serviceRecordLen {
		return wire.Short(nil, "mad: ServiceRecord", serviceRecordLen, len(data))
	}
	s.layout(reader(data))
	return nil
}

// MarshalBinary returns the attribute's bytes.
func (s *ServiceRecord) MarshalBinary() ([]byte, error) {
	return marshal(serviceRecordLen, s.layout), nil
}

// The bits of SA.ComponentMask that say which fields of an MCMemberRecord count.
const (
	MemberMaskMGID uint64 = 1 << iota
	MemberMaskPortGID
	MemberMaskQKey
	MemberMaskMLID
	MemberMaskMTUSelector
	MemberMaskMTU
	MemberMaskTrafficClass
	MemberMaskPKey
	MemberMaskRateSelector
	MemberMaskRate
	MemberMaskLifeTimeSelector
	MemberMaskLifeTime
	MemberMaskSL
	MemberMaskFlowLabel
	MemberMaskHopLimit
	MemberMaskScope
	MemberMaskJoinState
	MemberMaskProxyJoin
)

// MCMemberRecord describes a port's membership of a multicast group.
type MCMemberRecord struct {
	MGID             ib.GID
	PortGID          ib.GID
	QKey             uint32
	MLID             ib.LID
	MTUSelector      Selector
	MTU              ib.MTU
	TrafficClass     uint8
	PKey             ib.PKey
	RateSelector     Selector
	Rate             ib.Rate
	LifeTimeSelector Selector
	LifeTime         ib.Timeout // of a packet
	SL               uint8
	FlowLabel        uint32
	HopLimit         uint8
	Scope            uint8
	JoinState        uint8 // from bit 0 up: full member, non-member, send-only non-member, send-only full member
	ProxyJoin        bool
}

func (m *MCMemberRecord) layout(c codec) {
	array(c, 0, m.MGID[:])
	array(c, 16, m.PortGID[:])
	u32(c, 32, &m.QKey)
	u16(c, 36, &m.MLID)
	selected(c, 38, &m.MTUSelector, &m.MTU)
	u8(c, 39, &m.TrafficClass)
	u16(c, 40, &m.PKey)
	selected(c, 42, &m.RateSelector, &m.Rate)
	selected(c, 43, &m.LifeTimeSelector, &m.LifeTime)
	bits(c, 44, 7, 4, &m.SL)
	field(c, 44, 4, 27, 8, &m.FlowLabel)
	u8(c, 47, &m.HopLimit)
	bits(c, 48, 7, 4, &m.Scope)
	bits(c, 48, 3, 0, &m.JoinState)
	flag(c, 49, 7, &m.ProxyJoin)
}

// UnmarshalBinary decodes the start of data.
func (m *MCMemberRecord) UnmarshalBinary(data []byte) error {
	if len(data) < mcMemberRecordLen {
		return wire.Short(nil, "mad: MCMemberRecord", mcMemberRecordLen, len(data))
	}
	m.layout(reader(data))
	return nil
}

// MarshalBinary returns the attribute's bytes.
func (m *MCMemberRecord) MarshalBinary() ([]byte, error) {
	return marshal(mcMemberRecordLen, m.layout), nil
}
