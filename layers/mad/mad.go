// Package mad has the gopacket layers for InfiniBand management datagrams: their
// common header, subnet management, subnet administration and port counters
// (IBTA volume 1, chapters 13 to 16). Connection management is in package cm.
//
// An attribute such as PortInfo or PathRecord is a plain value and no layer,
// because one datagram may hold none or several. Decode it from the Data of an
// SMP or SA with UnmarshalBinary. Text from the wire is returned as it came.
package mad

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// The layer types of this package.
const (
	LayerType             = wire.MAD
	LayerTypeSMP          = wire.SMP
	LayerTypeSA           = wire.SA
	LayerTypePortCounters = wire.PortCounters
)

// Sizes in bytes.
const (
	Len       = 256
	HeaderLen = 24
	DataLen   = Len - HeaderLen
)

// QKey is the Q_Key of every datagram to queue pair 1.
const QKey = 0x80010000

// MAD is the header that all management datagrams share.
type MAD struct {
	Contents []byte
	Payload  []byte

	BaseVersion   uint8
	Class         Class
	ClassVersion  uint8
	Method        Method
	Status        Status // with a directed route, the top bit is the direction; see Result
	ClassSpecific uint16
	TransactionID uint64
	Attribute     Attribute
	Modifier      uint32 // in a CM message, the ECE options
}

// LayerType implements gopacket.Layer.
func (m *MAD) LayerType() gopacket.LayerType { return LayerType }

// LayerContents implements gopacket.Layer.
func (m *MAD) LayerContents() []byte { return m.Contents }

// LayerPayload implements gopacket.Layer.
func (m *MAD) LayerPayload() []byte { return m.Payload }

// CanDecode implements gopacket.DecodingLayer.
func (m *MAD) CanDecode() gopacket.LayerClass { return LayerType }

// NextLayerType implements gopacket.DecodingLayer.
func (m *MAD) NextLayerType() gopacket.LayerType {
	switch {
	case m.Class == ClassCM && m.Attribute >= firstCMMessage && m.Attribute <= lastCMMessage:
		return wire.REQ + gopacket.LayerType(m.Attribute-firstCMMessage)
	case m.Class.IsSMP():
		return LayerTypeSMP
	case m.Class == ClassSA:
		return LayerTypeSA
	case m.Class == ClassPerformance && m.Attribute == AttrPortCounters:
		return LayerTypePortCounters
	}
	return gopacket.LayerTypePayload
}

// AttributeName returns the name that the attribute has in the datagram's class.
func (m *MAD) AttributeName() string { return m.Attribute.Name(m.Class) }

// Result returns the status without the direction bit of a directed route. Zero is success.
func (m *MAD) Result() Status {
	if m.Class == ClassSMPDirected {
		return m.Status &^ statusReturning
	}
	return m.Status
}

// Route returns how far a datagram of ClassSMPDirected has come along its path.
func (m *MAD) Route() (hopPointer, hopCount uint8, returning bool) {
	return uint8(m.ClassSpecific >> 8), uint8(m.ClassSpecific), m.Status&statusReturning != 0
}

// DecodeFromBytes decodes data and keeps slices of it.
func (m *MAD) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	if len(data) < HeaderLen {
		return wire.Short(df, "mad: header", HeaderLen, len(data))
	}
	*m = MAD{
		Contents:      data[:HeaderLen],
		Payload:       data[HeaderLen:],
		BaseVersion:   data[0],
		Class:         Class(data[1]),
		ClassVersion:  data[2],
		Method:        Method(data[3]),
		Status:        Status(wire.U16(data, 4)),
		ClassSpecific: wire.U16(data, 6),
		TransactionID: wire.U64(data, 8),
		Attribute:     Attribute(wire.U16(data, 16)),
		Modifier:      wire.U32(data, 20),
	}
	return nil
}

// SerializeTo puts the header before the buffer's contents. FixLengths fills
// the datagram up to Len with zeros.
func (m *MAD) SerializeTo(buf gopacket.SerializeBuffer, opts gopacket.SerializeOptions) error {
	if missing := DataLen - len(buf.Bytes()); opts.FixLengths && missing > 0 {
		fill, err := buf.AppendBytes(missing)
		if err != nil {
			return err
		}
		clear(fill)
	}
	d, err := wire.Prepend(buf, HeaderLen)
	if err != nil {
		return err
	}
	d[0], d[1], d[2], d[3] = m.BaseVersion, byte(m.Class), m.ClassVersion, byte(m.Method)
	wire.Put16(d, 4, uint16(m.Status))
	wire.Put16(d, 6, m.ClassSpecific)
	wire.Put64(d, 8, m.TransactionID)
	wire.Put16(d, 16, uint16(m.Attribute))
	wire.Put32(d, 20, m.Modifier)
	return nil
}
