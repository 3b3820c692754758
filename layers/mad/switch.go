package mad

import "github.com/ibdump-analyze/ibdump-analyze/layers/ib"

const switchInfoLen = 20

// SwitchInfo is a switch's capacities and settings (IBTA 14.2.5.4).
type SwitchInfo struct {
	LinearFDBCap                   uint16
	RandomFDBCap                   uint16
	MulticastFDBCap                uint16
	LinearFDBTop                   ib.LID
	DefaultPort                    uint8
	DefaultMulticastPrimaryPort    uint8
	DefaultMulticastNotPrimaryPort uint8
	LifeTime                       ib.Timeout
	PortStateChange                bool // a port went down or came up; a Set with it clears it
	OptimizedSLToVL                uint8
	LIDsPerPort                    uint16
	PartitionEnforcementCap        uint16
	InboundEnforcementCap          bool
	OutboundEnforcementCap         bool
	FilterRawInboundCap            bool
	FilterRawOutboundCap           bool
	EnhancedPort0                  bool
	MulticastFDBTop                ib.LID
}

func (s *SwitchInfo) layout(c codec) {
	u16(c, 0, &s.LinearFDBCap)
	u16(c, 2, &s.RandomFDBCap)
	u16(c, 4, &s.MulticastFDBCap)
	u16(c, 6, &s.LinearFDBTop)
	u8(c, 8, &s.DefaultPort)
	u8(c, 9, &s.DefaultMulticastPrimaryPort)
	u8(c, 10, &s.DefaultMulticastNotPrimaryPort)
	bits(c, 11, 7, 3, &s.LifeTime)
	flag(c, 11, 2, &s.PortStateChange)
	bits(c, 11, 1, 0, &s.OptimizedSLToVL)
	u16(c, 12, &s.LIDsPerPort)
	u16(c, 14, &s.PartitionEnforcementCap)
	flag(c, 16, 7, &s.InboundEnforcementCap)
	flag(c, 16, 6, &s.OutboundEnforcementCap)
	flag(c, 16, 5, &s.FilterRawInboundCap)
	flag(c, 16, 4, &s.FilterRawOutboundCap)
	flag(c, 16, 3, &s.EnhancedPort0)
	u16(c, 18, &s.MulticastFDBTop)
}

// UnmarshalBinary decodes the start of data.
func (s *SwitchInfo) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: SwitchInfo", switchInfoLen, s.layout)
}

// MarshalBinary returns the attribute's bytes.
func (s *SwitchInfo) MarshalBinary() ([]byte, error) { return marshal(switchInfoLen, s.layout), nil }
