// Package grh is the gopacket layer for the global route header, which follows
// the LRH on InfiniBand and the Ethernet header on RoCE v1 (IBTA volume 1, chapter 8).
package grh

import (
	"errors"
	"fmt"
	"math"

	"github.com/google/gopacket"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// LayerType is the type of GRH.
const LayerType = wire.GRH

// Len is the size of a GRH in bytes.
const Len = 40

// The values of Version and NextHeader in every valid RDMA packet.
const (
	Version = 6
	NextBTH = 0x1B
)

const flowLabelMask = 1<<20 - 1

// GRH is a global route header.
type GRH struct {
	Contents []byte
	Payload  []byte // up to the end of the ICRC, or of the capture

	Version       uint8
	TrafficClass  uint8
	FlowLabel     uint32
	PayloadLength uint16 // in bytes, from the BTH to the end of the ICRC
	NextHeader    uint8
	HopLimit      uint8
	SGID, DGID    ib.GID
}

// LayerType implements gopacket.Layer.
func (g *GRH) LayerType() gopacket.LayerType { return LayerType }

// LayerContents implements gopacket.Layer.
func (g *GRH) LayerContents() []byte { return g.Contents }

// LayerPayload implements gopacket.Layer.
func (g *GRH) LayerPayload() []byte { return g.Payload }

// CanDecode implements gopacket.DecodingLayer.
func (g *GRH) CanDecode() gopacket.LayerClass { return LayerType }

// NextLayerType implements gopacket.DecodingLayer.
func (g *GRH) NextLayerType() gopacket.LayerType {
	if g.NextHeader == NextBTH {
		return wire.BTH
	}
	return gopacket.LayerTypePayload
}

// DecodeFromBytes decodes data and keeps slices of it. A payload shorter than
// PayloadLength is flagged as truncated, but is no error.
func (g *GRH) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	if len(data) < Len {
		return wire.Short(df, "grh: GRH", Len, len(data))
	}
	word := wire.U32(data, 0)
	g.Version, g.TrafficClass, g.FlowLabel = uint8(word>>28), uint8(word>>20), word&flowLabelMask
	g.PayloadLength, g.NextHeader, g.HopLimit = wire.U16(data, 4), data[6], data[7]
	g.SGID, g.DGID = ib.GID(data[8:]), ib.GID(data[24:])
	end := Len + int(g.PayloadLength)
	if end > len(data) && df != nil {
		df.SetTruncated()
	}
	g.Contents, g.Payload = data[:Len], data[Len:min(end, len(data))]
	return nil
}

// SerializeTo puts the header before the buffer's contents. FixLengths sets
// PayloadLength. ComputeChecksums corrects the ICRC in the buffer if a BTH follows.
func (g *GRH) SerializeTo(buf gopacket.SerializeBuffer, opts gopacket.SerializeOptions) error {
	if opts.FixLengths {
		size := len(buf.Bytes())
		if size > math.MaxUint16 {
			return fmt.Errorf("grh: the payload length cannot express %d bytes", size)
		}
		g.PayloadLength = uint16(size)
	}
	d, err := buf.PrependBytes(Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, uint32(g.Version)<<28|uint32(g.TrafficClass)<<20|g.FlowLabel&flowLabelMask)
	wire.Put16(d, 4, g.PayloadLength)
	d[6], d[7] = g.NextHeader, g.HopLimit
	copy(d[8:], g.SGID[:])
	copy(d[24:], g.DGID[:])
	if opts.ComputeChecksums && g.NextHeader == NextBTH && !new(bth.Checksummer).Seal(bth.FromGRH, buf.Bytes()) {
		return errors.New("grh: the next header is a BTH, but none follows")
	}
	return nil
}
