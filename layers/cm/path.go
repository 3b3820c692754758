package cm

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// Path is a route between the two ends of a connection.
type Path struct {
	LocalLID, RemoteLID ib.LID
	LocalGID, RemoteGID ib.GID
	FlowLabel           uint32
	Rate                ib.Rate
	TrafficClass        uint8
	HopLimit            uint8
	SL                  uint8
	SubnetLocal         bool
	ACKTimeout          ib.Timeout // for the queue pair of the message's receiver
}

// pathLayout has the offsets of the fields that a REQ and a LAP order differently.
type pathLayout struct{ rate, trafficClass, hopLimit int }

var (
	reqPath = pathLayout{rate: 39, trafficClass: 40, hopLimit: 41}
	lapPath = pathLayout{trafficClass: 39, hopLimit: 40, rate: 41}
)

func decodePath(d []byte, at pathLayout) Path {
	return Path{
		LocalLID:     ib.LID(wire.U16(d, 0)),
		RemoteLID:    ib.LID(wire.U16(d, 2)),
		LocalGID:     ib.GID(d[4:]),
		RemoteGID:    ib.GID(d[20:]),
		FlowLabel:    wire.U24(d, 36) >> 4,
		Rate:         ib.Rate(wire.Bits(d[at.rate], 5, 0)),
		TrafficClass: d[at.trafficClass],
		HopLimit:     d[at.hopLimit],
		SL:           wire.Bits(d[42], 7, 4),
		SubnetLocal:  wire.Bit(d[42], 3),
		ACKTimeout:   ib.Timeout(wire.Bits(d[43], 7, 3)),
	}
}

func (p *Path) encode(d []byte, at pathLayout) {
	wire.Put16(d, 0, uint16(p.LocalLID))
	wire.Put16(d, 2, uint16(p.RemoteLID))
	copy(d[4:], p.LocalGID[:])
	copy(d[20:], p.RemoteGID[:])
	wire.Put24(d, 36, p.FlowLabel<<4)
	d[at.rate], d[at.trafficClass], d[at.hopLimit] = wire.Pack(p.Rate, 5, 0), p.TrafficClass, p.HopLimit
	d[42] = wire.Pack(p.SL, 7, 4) | wire.Flag(p.SubnetLocal, 3)
	d[43] = wire.Pack(p.ACKTimeout, 7, 3)
}

// LAP asks to load an alternate path (IBTA 12.8.1).
type LAP struct {
	base
	LocalCommID     uint32
	RemoteCommID    uint32
	RemoteQPN       ib.QPN
	RemoteCMTimeout ib.Timeout
	Alternate       Path
	PrivateData     []byte // 168 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *LAP) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: LAP", Len, len(d))
	}
	*m = LAP{
		base:            base{d[:Len]},
		LocalCommID:     wire.U32(d, 0),
		RemoteCommID:    wire.U32(d, 4),
		RemoteQPN:       ib.QPN(wire.U24(d, 12)),
		RemoteCMTimeout: ib.Timeout(wire.Bits(d[15], 7, 3)),
		Alternate:       decodePath(d[20:], lapPath),
		PrivateData:     d[64:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *LAP) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put32(d, 4, m.RemoteCommID)
	wire.Put24(d, 12, uint32(m.RemoteQPN))
	d[15] = wire.Pack(m.RemoteCMTimeout, 7, 3)
	m.Alternate.encode(d[20:], lapPath)
	return wire.Fill(d[64:], m.PrivateData, "cm: LAP private data")
}

// APR answers a LAP (IBTA 12.8.2).
type APR struct {
	base
	LocalCommID  uint32
	RemoteCommID uint32
	Status       APRStatus
	Info         []byte // up to 72 bytes
	PrivateData  []byte // 148 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *APR) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: APR", Len, len(d))
	}
	*m = APR{
		base:         base{d[:Len]},
		LocalCommID:  wire.U32(d, 0),
		RemoteCommID: wire.U32(d, 4),
		Status:       APRStatus(d[9]),
		Info:         decodeInfo(d[12:], d[8]),
		PrivateData:  d[84:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *APR) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put32(d, 4, m.RemoteCommID)
	d[8], d[9] = byte(len(m.Info)), byte(m.Status)
	if err := wire.Fill(d[12:][:infoLen], m.Info, "cm: APR information"); err != nil {
		return err
	}
	return wire.Fill(d[84:], m.PrivateData, "cm: APR private data")
}
