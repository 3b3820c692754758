package cm

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// DREQ asks to end a connection (IBTA 12.6.10).
type DREQ struct {
	base
	LocalCommID  uint32
	RemoteCommID uint32
	RemoteQPN    ib.QPN
	PrivateData  []byte // 220 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *DREQ) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: DREQ", Len, len(d))
	}
	*m = DREQ{
		base:         base{d[:Len]},
		LocalCommID:  wire.U32(d, 0),
		RemoteCommID: wire.U32(d, 4),
		RemoteQPN:    ib.QPN(wire.U24(d, 8)),
		PrivateData:  d[12:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *DREQ) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put32(d, 4, m.RemoteCommID)
	wire.Put24(d, 8, uint32(m.RemoteQPN))
	return wire.Fill(d[12:], m.PrivateData, "cm: DREQ private data")
}

// DREP answers a DREQ (IBTA 12.6.11).
type DREP struct {
	base
	LocalCommID  uint32
	RemoteCommID uint32
	PrivateData  []byte // 224 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *DREP) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: DREP", Len, len(d))
	}
	*m = DREP{
		base:         base{d[:Len]},
		LocalCommID:  wire.U32(d, 0),
		RemoteCommID: wire.U32(d, 4),
		PrivateData:  d[8:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *DREP) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put32(d, 4, m.RemoteCommID)
	return wire.Fill(d[8:], m.PrivateData, "cm: DREP private data")
}
