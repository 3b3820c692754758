package mad

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// PerformanceDataAt is where the attribute begins in the Payload of a MAD of
// ClassPerformance, after reserved bytes.
const PerformanceDataAt = 40

const portCountersExtendedLen = 72

// PortCounters is what follows the MAD header in a performance datagram with
// AttrPortCounters (IBTA 16.1.3.5). A counter stops at its largest value.
type PortCounters struct {
	Contents []byte

	PortSelect               uint8
	CounterSelect            uint16
	SymbolErrors             uint16
	LinkErrorRecoveries      uint8
	LinkDowned               uint8
	RcvErrors                uint16
	RcvRemotePhysicalErrors  uint16
	RcvSwitchRelayErrors     uint16
	XmitDiscards             uint16
	XmitConstraintErrors     uint8
	RcvConstraintErrors      uint8
	CounterSelect2           uint8
	LocalLinkIntegrityErrors uint8 // four bits
	ExcessiveBufferOverruns  uint8 // four bits
	QP1Dropped               uint16
	VL15Dropped              uint16
	XmitData, RcvData        uint32 // in four-byte words
	XmitPackets, RcvPackets  uint32
	XmitWait                 uint32
}

func (p *PortCounters) layout(c codec) {
	u8(c, 1, &p.PortSelect)
	u16(c, 2, &p.CounterSelect)
	u16(c, 4, &p.SymbolErrors)
	u8(c, 6, &p.LinkErrorRecoveries)
	u8(c, 7, &p.LinkDowned)
	u16(c, 8, &p.RcvErrors)
	u16(c, 10, &p.RcvRemotePhysicalErrors)
	u16(c, 12, &p.RcvSwitchRelayErrors)
	u16(c, 14, &p.XmitDiscards)
	u8(c, 16, &p.XmitConstraintErrors)
	u8(c, 17, &p.RcvConstraintErrors)
	u8(c, 18, &p.CounterSelect2)
	bits(c, 19, 7, 4, &p.LocalLinkIntegrityErrors)
	bits(c, 19, 3, 0, &p.ExcessiveBufferOverruns)
	u16(c, 20, &p.QP1Dropped)
	u16(c, 22, &p.VL15Dropped)
	u32(c, 24, &p.XmitData)
	u32(c, 28, &p.RcvData)
	u32(c, 32, &p.XmitPackets)
	u32(c, 36, &p.RcvPackets)
	u32(c, 40, &p.XmitWait)
}

// DecodeFromBytes decodes the bytes after the MAD header.
func (p *PortCounters) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	if len(data) < DataLen {
		return wire.Short(df, "mad: PortCounters", DataLen, len(data))
	}
	p.layout(reader(data[PerformanceDataAt:]))
	p.Contents = data[:DataLen]
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (p *PortCounters) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, DataLen)
	if err != nil {
		return err
	}
	p.layout(writer(d[PerformanceDataAt:]))
	return nil
}

// LayerType implements gopacket.Layer.
func (*PortCounters) LayerType() gopacket.LayerType { return LayerTypePortCounters }

// LayerContents implements gopacket.Layer.
func (p *PortCounters) LayerContents() []byte { return p.Contents }

// LayerPayload implements gopacket.Layer. It is empty, as the layer ends the packet.
func (*PortCounters) LayerPayload() []byte { return nil }

// CanDecode implements gopacket.DecodingLayer.
func (*PortCounters) CanDecode() gopacket.LayerClass { return LayerTypePortCounters }

// NextLayerType implements gopacket.DecodingLayer.
func (*PortCounters) NextLayerType() gopacket.LayerType { return gopacket.LayerTypeZero }

// PortCountersExtended has a port's traffic counters in 64 bits (IBTA 16.1.4.11).
// It is an attribute and no layer; see PerformanceDataAt.
type PortCountersExtended struct {
	PortSelect           uint8
	CounterSelect        uint16
	XmitData             uint64 // in four-byte words, as is RcvData
	RcvData              uint64
	XmitPackets          uint64
	RcvPackets           uint64
	UnicastXmitPackets   uint64
	UnicastRcvPackets    uint64
	MulticastXmitPackets uint64
	MulticastRcvPackets  uint64
}

func (p *PortCountersExtended) layout(c codec) {
	u8(c, 1, &p.PortSelect)
	u16(c, 2, &p.CounterSelect)
	u64(c, 8, &p.XmitData)
	u64(c, 16, &p.RcvData)
	u64(c, 24, &p.XmitPackets)
	u64(c, 32, &p.RcvPackets)
	u64(c, 40, &p.UnicastXmitPackets)
	u64(c, 48, &p.UnicastRcvPackets)
	u64(c, 56, &p.MulticastXmitPackets)
	u64(c, 64, &p.MulticastRcvPackets)
}

// UnmarshalBinary decodes the start of data.
func (p *PortCountersExtended) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: PortCountersExtended", portCountersExtendedLen, p.layout)
}

// MarshalBinary returns the attribute's bytes.
func (p *PortCountersExtended) MarshalBinary() ([]byte, error) {
	return marshal(portCountersExtendedLen, p.layout), nil
}
