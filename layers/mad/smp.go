package mad

import (
	"errors"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// smpBlockLen is the size of an SMP's data and of each of its paths.
const smpBlockLen = 64

// SMP is what follows the MAD header in subnet management (IBTA 14.2.1). Only
// MKey and Data have a meaning unless the class is ClassSMPDirected.
type SMP struct {
	Contents []byte

	MKey           uint64
	DrSLID, DrDLID ib.LID
	Data           []byte // 64 bytes: the attribute
	// The paths have 64 bytes, of which 1 to the hop count are port numbers; see MAD.Route.
	InitialPath, ReturnPath []byte
}

func (s *SMP) layout(c codec) {
	u64(c, 0, &s.MKey)
	u16(c, 8, &s.DrSLID)
	u16(c, 10, &s.DrDLID)
}

func smpBlocks(d []byte) (data, initialPath, returnPath []byte) {
	return d[40:][:smpBlockLen], d[104:][:smpBlockLen], d[168:][:smpBlockLen]
}

// DecodeFromBytes decodes the bytes after the MAD header and keeps slices of them.
func (s *SMP) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	if len(data) < DataLen {
		return wire.Short(df, "mad: SMP", DataLen, len(data))
	}
	s.layout(reader(data))
	s.Contents = data[:DataLen]
	s.Data, s.InitialPath, s.ReturnPath = smpBlocks(data)
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (s *SMP) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, DataLen)
	if err != nil {
		return err
	}
	s.layout(writer(d))
	data, initialPath, returnPath := smpBlocks(d)
	return errors.Join(
		wire.Fill(data, s.Data, "mad: SMP data"),
		wire.Fill(initialPath, s.InitialPath, "mad: SMP initial path"),
		wire.Fill(returnPath, s.ReturnPath, "mad: SMP return path"),
	)
}

// LayerType implements gopacket.Layer.
func (*SMP) LayerType() gopacket.LayerType { return LayerTypeSMP }

// LayerContents implements gopacket.Layer.
func (s *SMP) LayerContents() []byte { return s.Contents }

// LayerPayload implements gopacket.Layer. It is empty, as the layer ends the packet.
func (*SMP) LayerPayload() []byte { return nil }

// CanDecode implements gopacket.DecodingLayer.
func (*SMP) CanDecode() gopacket.LayerClass { return LayerTypeSMP }

// NextLayerType implements gopacket.DecodingLayer.
func (*SMP) NextLayerType() gopacket.LayerType { return gopacket.LayerTypeZero }
