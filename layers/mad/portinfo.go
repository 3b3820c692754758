package mad

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// PortInfo is a port's state and settings. In a Set, zero often means "leave as it is".
type PortInfo struct {
	MKey                  uint64
	GIDPrefix             uint64
	LID                   ib.LID
	MasterSMLID           ib.LID
	CapabilityMask        uint32
	DiagCode              uint16
	MKeyLeasePeriod       uint16
	LocalPort             uint8
	LinkWidthEnabled      LinkWidth
	LinkWidthSupported    LinkWidth
	LinkWidthActive       LinkWidth
	LinkSpeedSupported    LinkSpeed
	State                 PortState
	PhysicalState         PhysicalState
	LinkDownDefaultState  PhysicalState
	MKeyProtectBits       uint8
	LMC                   uint8
	LinkSpeedActive       LinkSpeed // superseded by LinkSpeedExtActive if that is not 0
	LinkSpeedEnabled      LinkSpeed
	NeighborMTU           ib.MTU
	MasterSMSL            uint8
	VLCap                 uint8
	InitType              uint8
	VLHighLimit           uint8
	VLArbitrationHighCap  uint8
	VLArbitrationLowCap   uint8
	InitTypeReply         uint8
	MTUCap                ib.MTU
	VLStallCount          uint8
	HOQLife               uint8
	OperationalVLs        uint8
	EnforcePKeyInbound    bool
	EnforcePKeyOutbound   bool
	FilterRawInbound      bool
	FilterRawOutbound     bool
	MKeyViolations        uint16
	PKeyViolations        uint16
	QKeyViolations        uint16
	GUIDCap               uint8
	ClientReregister      bool
	SubnetTimeout         ib.Timeout
	ResponseTime          ib.Timeout
	LocalPhyErrors        uint8
	OverrunErrors         uint8
	MaxCreditHint         uint16
	LinkRoundTripLatency  uint32
	CapabilityMask2       uint16
	LinkSpeedExtActive    LinkSpeedExt
	LinkSpeedExtSupported LinkSpeedExt
	LinkSpeedExtEnabled   LinkSpeedExt
}

func (p *PortInfo) layout(c codec) {
	u64(c, 0, &p.MKey)
	u64(c, 8, &p.GIDPrefix)
	u16(c, 16, &p.LID)
	u16(c, 18, &p.MasterSMLID)
	u32(c, 20, &p.CapabilityMask)
	u16(c, 24, &p.DiagCode)
	u16(c, 26, &p.MKeyLeasePeriod)
	u8(c, 28, &p.LocalPort)
	u8(c, 29, &p.LinkWidthEnabled)
	u8(c, 30, &p.LinkWidthSupported)
	u8(c, 31, &p.LinkWidthActive)
	bits(c, 32, 7, 4, &p.LinkSpeedSupported)
	bits(c, 32, 3, 0, &p.State)
	bits(c, 33, 7, 4, &p.PhysicalState)
	bits(c, 33, 3, 0, &p.LinkDownDefaultState)
	bits(c, 34, 7, 6, &p.MKeyProtectBits)
	bits(c, 34, 2, 0, &p.LMC)
	bits(c, 35, 7, 4, &p.LinkSpeedActive)
	bits(c, 35, 3, 0, &p.LinkSpeedEnabled)
	bits(c, 36, 7, 4, &p.NeighborMTU)
	bits(c, 36, 3, 0, &p.MasterSMSL)
	bits(c, 37, 7, 4, &p.VLCap)
	bits(c, 37, 3, 0, &p.InitType)
	u8(c, 38, &p.VLHighLimit)
	u8(c, 39, &p.VLArbitrationHighCap)
	u8(c, 40, &p.VLArbitrationLowCap)
	bits(c, 41, 7, 4, &p.InitTypeReply)
	bits(c, 41, 3, 0, &p.MTUCap)
	bits(c, 42, 7, 5, &p.VLStallCount)
	bits(c, 42, 4, 0, &p.HOQLife)
	bits(c, 43, 7, 4, &p.OperationalVLs)
	flag(c, 43, 3, &p.EnforcePKeyInbound)
	flag(c, 43, 2, &p.EnforcePKeyOutbound)
	flag(c, 43, 1, &p.FilterRawInbound)
	flag(c, 43, 0, &p.FilterRawOutbound)
	u16(c, 44, &p.MKeyViolations)
	u16(c, 46, &p.PKeyViolations)
	u16(c, 48, &p.QKeyViolations)
	u8(c, 50, &p.GUIDCap)
	flag(c, 51, 7, &p.ClientReregister)
	bits(c, 51, 4, 0, &p.SubnetTimeout)
	bits(c, 52, 4, 0, &p.ResponseTime)
	bits(c, 53, 7, 4, &p.LocalPhyErrors)
	bits(c, 53, 3, 0, &p.OverrunErrors)
	u16(c, 54, &p.MaxCreditHint)
	u24(c, 57, &p.LinkRoundTripLatency)
	u16(c, 60, &p.CapabilityMask2)
	bits(c, 62, 7, 4, &p.LinkSpeedExtActive)
	bits(c, 62, 3, 0, &p.LinkSpeedExtSupported)
	bits(c, 63, 4, 0, &p.LinkSpeedExtEnabled)
}

// UnmarshalBinary decodes the start of data.
func (p *PortInfo) UnmarshalBinary(data []byte) error {
	if len(data) < smpBlockLen {
		return wire.Short(nil, "mad: PortInfo", smpBlockLen, len(data))
	}
	p.layout(reader(data))
	return nil
}

// MarshalBinary returns the attribute's bytes.
func (p *PortInfo) MarshalBinary() ([]byte, error) { return marshal(smpBlockLen, p.layout), nil }
