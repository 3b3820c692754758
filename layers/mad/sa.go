package mad

import (
	"iter"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

const (
	rmppLen     = 12
	saHeaderLen = 20
	saDataAt    = rmppLen + saHeaderLen
	saDataLen   = DataLen - saDataAt
)

// SA is what follows the MAD header in subnet administration (IBTA 15.2.1).
type SA struct {
	Contents []byte

	RMPP            RMPP
	SMKey           uint64
	AttributeOffset uint16 // from one record to the next, in units of eight bytes
	ComponentMask   uint64 // in a query, the fields of the record that count
	Data            []byte // 200 bytes; see Records
}

func (s *SA) layout(c codec) {
	s.RMPP.layout(c)
	u64(c, 12, &s.SMKey)
	u16(c, 20, &s.AttributeOffset)
	u64(c, 24, &s.ComponentMask)
}

// Segment returns the part of Data that belongs to the transfer. The segments of
// a transfer, joined in order, are its table of records.
func (s *SA) Segment() []byte {
	switch {
	case !s.RMPP.Active:
		return s.Data
	case s.RMPP.Type != RMPPData:
		return nil
	case s.RMPP.Last:
		size := max(s.RMPP.Length, saHeaderLen) - saHeaderLen
		return s.Data[:min(size, uint32(len(s.Data)))]
	}
	return s.Data
}

// Records yields each record that lies wholly within this datagram; one that
// straddles two segments is left to a Reassembler. Without RMPP, Data is the one
// record, which means nothing in a response whose status is an error.
func (s *SA) Records() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		data, stride := s.Segment(), int(s.AttributeOffset)*8
		if !s.RMPP.Active {
			yield(data)
			return
		}
		if stride == 0 || s.RMPP.Segment == 0 {
			return
		}
		for at := (stride - s.carriedOver(stride)) % stride; at+stride <= len(data); at += stride {
			if !yield(data[at : at+stride]) {
				return
			}
		}
	}
}

// DecodeFromBytes decodes the bytes after the MAD header and keeps slices of them.
func (s *SA) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	if len(data) < DataLen {
		return wire.Short(df, "mad: SA", DataLen, len(data))
	}
	s.layout(reader(data))
	s.Contents, s.Data = data[:DataLen], data[saDataAt:DataLen]
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (s *SA) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, DataLen)
	if err != nil {
		return err
	}
	s.layout(writer(d))
	return wire.Fill(d[saDataAt:], s.Data, "mad: SA data")
}

// LayerType implements gopacket.Layer.
func (*SA) LayerType() gopacket.LayerType { return LayerTypeSA }

// LayerContents implements gopacket.Layer.
func (s *SA) LayerContents() []byte { return s.Contents }

// LayerPayload implements gopacket.Layer. It is empty, as the layer ends the packet.
func (*SA) LayerPayload() []byte { return nil }

// CanDecode implements gopacket.DecodingLayer.
func (*SA) CanDecode() gopacket.LayerClass { return LayerTypeSA }

// NextLayerType implements gopacket.DecodingLayer.
func (*SA) NextLayerType() gopacket.LayerType { return gopacket.LayerTypeZero }
