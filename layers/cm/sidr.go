package cm

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// SIDRREQ asks which UD queue pair offers a service (IBTA 12.11.1).
type SIDRREQ struct {
	base
	RequestID   uint32
	PKey        ib.PKey
	ServiceID   ServiceID
	PrivateData []byte // 216 bytes; see IPHeader
}

// IPHeader is like REQ.IPHeader.
func (m *SIDRREQ) IPHeader() (h IPHeader, rest []byte, ok bool) {
	return splitPrivateData(m.ServiceID, m.PrivateData)
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *SIDRREQ) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: SIDR_REQ", Len, len(d))
	}
	*m = SIDRREQ{
		base:        base{d[:Len]},
		RequestID:   wire.U32(d, 0),
		PKey:        ib.PKey(wire.U16(d, 4)),
		ServiceID:   ServiceID(wire.U64(d, 8)),
		PrivateData: d[16:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *SIDRREQ) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.RequestID)
	wire.Put16(d, 4, uint16(m.PKey))
	wire.Put64(d, 8, uint64(m.ServiceID))
	return wire.Fill(d[16:], m.PrivateData, "cm: SIDR_REQ private data")
}

// SIDRREP answers a SIDRREQ (IBTA 12.11.2).
type SIDRREP struct {
	base
	RequestID   uint32
	Status      SIDRStatus
	VendorID    uint32 // for enhanced connection establishment (ECE); 0 if not offered
	QPN         ib.QPN
	ServiceID   ServiceID
	QKey        uint32
	Info        []byte // up to 72 bytes
	PrivateData []byte // 136 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *SIDRREP) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: SIDR_REP", Len, len(d))
	}
	*m = SIDRREP{
		base:        base{d[:Len]},
		RequestID:   wire.U32(d, 0),
		Status:      SIDRStatus(d[4]),
		VendorID:    uint32(wire.U16(d, 6))<<8 | uint32(d[11]),
		QPN:         ib.QPN(wire.U24(d, 8)),
		ServiceID:   ServiceID(wire.U64(d, 12)),
		QKey:        wire.U32(d, 20),
		Info:        decodeInfo(d[24:], d[5]),
		PrivateData: d[96:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *SIDRREP) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.RequestID)
	d[4], d[5] = byte(m.Status), byte(len(m.Info))
	d[6], d[7], d[11] = byte(m.VendorID>>16), byte(m.VendorID>>8), byte(m.VendorID)
	wire.Put24(d, 8, uint32(m.QPN))
	wire.Put64(d, 12, uint64(m.ServiceID))
	wire.Put32(d, 20, m.QKey)
	if err := wire.Fill(d[24:][:infoLen], m.Info, "cm: SIDR_REP information"); err != nil {
		return err
	}
	return wire.Fill(d[96:], m.PrivateData, "cm: SIDR_REP private data")
}
