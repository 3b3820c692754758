package cm

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// REQ asks for a connection (IBTA 12.6.5). Its sender is the client.
type REQ struct {
	base
	LocalCommID        uint32
	VendorID           uint32 // for enhanced connection establishment (ECE); 0 if not offered
	ServiceID          ServiceID
	LocalCAGUID        ib.GUID
	LocalQKey          uint32
	LocalQPN           ib.QPN
	ResponderResources uint8 // READs and atomics that the client will accept at once
	LocalEECN          uint32
	InitiatorDepth     uint8 // READs and atomics that the client will issue at once
	RemoteEECN         uint32
	RemoteCMTimeout    ib.Timeout // paces the client's resends of this message
	Transport          Transport
	FlowControl        bool
	StartingPSN        ib.PSN     // between Linux hosts, the first PSN that the server sends
	LocalCMTimeout     ib.Timeout // paces the server's resends of its REP
	RetryCount         uint8      // for both queue pairs
	PKey               ib.PKey
	MTU                ib.MTU
	RDCExists          bool
	RNRRetryCount      uint8 // for the server's queue pair; 7 means for ever
	MaxCMRetries       uint8
	SRQ                bool
	ExtendedTransport  uint8
	Primary            Path
	Alternate          Path   // see HasAlternate
	SAPSupported       bool   // the client can take a suggested alternate path
	PrivateData        []byte // 92 bytes; see IPHeader
}

// IsXRC reports whether the client asks for an extended reliable connection.
func (m *REQ) IsXRC() bool { return m.Transport == TransportExtended && m.ExtendedTransport == 1 }

// HasAlternate reports whether the client offers an alternate path.
func (m *REQ) HasAlternate() bool { return m.Alternate.LocalLID != 0 }

// IPHeader returns the RDMA-CM's header and the application's private data
// after it. Without such a header it returns all the private data, and false.
func (m *REQ) IPHeader() (h IPHeader, rest []byte, ok bool) {
	return splitPrivateData(m.ServiceID, m.PrivateData)
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *REQ) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: REQ", Len, len(d))
	}
	*m = REQ{
		base:               base{d[:Len]},
		LocalCommID:        wire.U32(d, 0),
		VendorID:           wire.U24(d, 5),
		ServiceID:          ServiceID(wire.U64(d, 8)),
		LocalCAGUID:        ib.GUID(wire.U64(d, 16)),
		LocalQKey:          wire.U32(d, 28),
		LocalQPN:           ib.QPN(wire.U24(d, 32)),
		ResponderResources: d[35],
		LocalEECN:          wire.U24(d, 36),
		InitiatorDepth:     d[39],
		RemoteEECN:         wire.U24(d, 40),
		RemoteCMTimeout:    ib.Timeout(wire.Bits(d[43], 7, 3)),
		Transport:          Transport(wire.Bits(d[43], 2, 1)),
		FlowControl:        wire.Bit(d[43], 0),
		StartingPSN:        ib.PSN(wire.U24(d, 44)),
		LocalCMTimeout:     ib.Timeout(wire.Bits(d[47], 7, 3)),
		RetryCount:         wire.Bits(d[47], 2, 0),
		PKey:               ib.PKey(wire.U16(d, 48)),
		MTU:                ib.MTU(wire.Bits(d[50], 7, 4)),
		RDCExists:          wire.Bit(d[50], 3),
		RNRRetryCount:      wire.Bits(d[50], 2, 0),
		MaxCMRetries:       wire.Bits(d[51], 7, 4),
		SRQ:                wire.Bit(d[51], 3),
		ExtendedTransport:  wire.Bits(d[51], 2, 0),
		Primary:            decodePath(d[52:], reqPath),
		Alternate:          decodePath(d[96:], reqPath),
		SAPSupported:       wire.Bit(d[139], 2),
		PrivateData:        d[140:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *REQ) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put24(d, 5, m.VendorID)
	wire.Put64(d, 8, uint64(m.ServiceID))
	wire.Put64(d, 16, uint64(m.LocalCAGUID))
	wire.Put32(d, 28, m.LocalQKey)
	wire.Put24(d, 32, uint32(m.LocalQPN))
	d[35] = m.ResponderResources
	wire.Put24(d, 36, m.LocalEECN)
	d[39] = m.InitiatorDepth
	wire.Put24(d, 40, m.RemoteEECN)
	d[43] = wire.Pack(m.RemoteCMTimeout, 7, 3) | wire.Pack(m.Transport, 2, 1) | wire.Flag(m.FlowControl, 0)
	wire.Put24(d, 44, uint32(m.StartingPSN))
	d[47] = wire.Pack(m.LocalCMTimeout, 7, 3) | wire.Pack(m.RetryCount, 2, 0)
	wire.Put16(d, 48, uint16(m.PKey))
	d[50] = wire.Pack(m.MTU, 7, 4) | wire.Flag(m.RDCExists, 3) | wire.Pack(m.RNRRetryCount, 2, 0)
	d[51] = wire.Pack(m.MaxCMRetries, 7, 4) | wire.Flag(m.SRQ, 3) | wire.Pack(m.ExtendedTransport, 2, 0)
	m.Primary.encode(d[52:], reqPath)
	m.Alternate.encode(d[96:], reqPath)
	d[139] |= wire.Flag(m.SAPSupported, 2)
	return wire.Fill(d[140:], m.PrivateData, "cm: REQ private data")
}
