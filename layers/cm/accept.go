package cm

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// REP accepts a connection (IBTA 12.6.8). Its sender is the server.
type REP struct {
	base
	LocalCommID        uint32
	RemoteCommID       uint32
	LocalQKey          uint32
	LocalQPN           ib.QPN
	LocalEECN          uint32 // with XRC, the server's QPN
	StartingPSN        ib.PSN // between Linux hosts, the first PSN that the client sends
	VendorID           uint32 // for enhanced connection establishment (ECE); 0 if not offered
	ResponderResources uint8  // READs and atomics that the client may issue at once
	InitiatorDepth     uint8  // READs and atomics that the server may issue at once
	TargetACKDelay     ib.Timeout
	Failover           Failover
	FlowControl        bool
	RNRRetryCount      uint8 // for the client's queue pair; 7 means for ever
	SRQ                bool
	LocalCAGUID        ib.GUID
	PrivateData        []byte // 196 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *REP) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: REP", Len, len(d))
	}
	*m = REP{
		base:               base{d[:Len]},
		LocalCommID:        wire.U32(d, 0),
		RemoteCommID:       wire.U32(d, 4),
		LocalQKey:          wire.U32(d, 8),
		LocalQPN:           ib.QPN(wire.U24(d, 12)),
		LocalEECN:          wire.U24(d, 16),
		StartingPSN:        ib.PSN(wire.U24(d, 20)),
		VendorID:           uint32(d[15])<<16 | uint32(d[19])<<8 | uint32(d[23]),
		ResponderResources: d[24],
		InitiatorDepth:     d[25],
		TargetACKDelay:     ib.Timeout(wire.Bits(d[26], 7, 3)),
		Failover:           Failover(wire.Bits(d[26], 2, 1)),
		FlowControl:        wire.Bit(d[26], 0),
		RNRRetryCount:      wire.Bits(d[27], 7, 5),
		SRQ:                wire.Bit(d[27], 4),
		LocalCAGUID:        ib.GUID(wire.U64(d, 28)),
		PrivateData:        d[36:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *REP) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put32(d, 4, m.RemoteCommID)
	wire.Put32(d, 8, m.LocalQKey)
	wire.Put24(d, 12, uint32(m.LocalQPN))
	wire.Put24(d, 16, m.LocalEECN)
	wire.Put24(d, 20, uint32(m.StartingPSN))
	d[15], d[19], d[23] = byte(m.VendorID>>16), byte(m.VendorID>>8), byte(m.VendorID)
	d[24], d[25] = m.ResponderResources, m.InitiatorDepth
	d[26] = wire.Pack(m.TargetACKDelay, 7, 3) | wire.Pack(m.Failover, 2, 1) | wire.Flag(m.FlowControl, 0)
	d[27] = wire.Pack(m.RNRRetryCount, 7, 5) | wire.Flag(m.SRQ, 4)
	wire.Put64(d, 28, uint64(m.LocalCAGUID))
	return wire.Fill(d[36:], m.PrivateData, "cm: REP private data")
}

// RTU tells the server that the connection is ready to use (IBTA 12.6.9).
type RTU struct {
	base
	LocalCommID  uint32
	RemoteCommID uint32
	PrivateData  []byte // 224 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *RTU) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: RTU", Len, len(d))
	}
	*m = RTU{
		base:         base{d[:Len]},
		LocalCommID:  wire.U32(d, 0),
		RemoteCommID: wire.U32(d, 4),
		PrivateData:  d[8:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *RTU) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put32(d, 4, m.RemoteCommID)
	return wire.Fill(d[8:], m.PrivateData, "cm: RTU private data")
}

// MRA says that a message arrived and that its answer needs more time (IBTA 12.6.6).
type MRA struct {
	base
	LocalCommID    uint32
	RemoteCommID   uint32
	Subject        Subject
	ServiceTimeout ib.Timeout
	PrivateData    []byte // 222 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *MRA) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: MRA", Len, len(d))
	}
	*m = MRA{
		base:           base{d[:Len]},
		LocalCommID:    wire.U32(d, 0),
		RemoteCommID:   wire.U32(d, 4),
		Subject:        Subject(wire.Bits(d[8], 7, 6)),
		ServiceTimeout: ib.Timeout(wire.Bits(d[9], 7, 3)),
		PrivateData:    d[10:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *MRA) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put32(d, 4, m.RemoteCommID)
	d[8], d[9] = wire.Pack(m.Subject, 7, 6), wire.Pack(m.ServiceTimeout, 7, 3)
	return wire.Fill(d[10:], m.PrivateData, "cm: MRA private data")
}
