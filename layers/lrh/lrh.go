// Package lrh is the gopacket layer for InfiniBand's local route header and the
// variant CRC that ends its packet (IBTA volume 1, chapter 7).
package lrh

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/google/gopacket"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// LayerType is the type of LRH.
const LayerType = wire.LRH

// Sizes in bytes.
const (
	Len     = 8
	VCRCLen = 2
)

const maxWords = 1<<11 - 1

// ErrPacketLength is returned for a packet that claims to be shorter than its LRH.
var ErrPacketLength = errors.New("lrh: the packet length is less than the header's own")

// NextHeader says what follows an LRH.
type NextHeader uint8

// The next headers.
const (
	NextRaw NextHeader = iota
	NextRawIPv6
	NextBTH
	NextGRH
)

var nextNames = map[NextHeader]string{NextRaw: "raw", NextRawIPv6: "raw IPv6", NextBTH: "BTH", NextGRH: "GRH"}

// String returns the name, or the number of a value that has none.
func (n NextHeader) String() string { return wire.Name(nextNames, n, "next header %d") }

// LRH is a local route header.
type LRH struct {
	Contents []byte
	Payload  []byte // up to the end of the ICRC, or of the capture

	VL           uint8 // virtual lane
	Version      uint8
	SL           uint8 // service level
	NextHeader   NextHeader
	DLID, SLID   ib.LID
	PacketLength uint16 // in four-byte words, from the LRH to the end of the ICRC

	VCRC   uint16 // little-endian on the wire
	NoVCRC bool   // the capture ends before the VCRC does
}

// LayerType implements gopacket.Layer.
func (l *LRH) LayerType() gopacket.LayerType { return LayerType }

// LayerContents implements gopacket.Layer.
func (l *LRH) LayerContents() []byte { return l.Contents }

// LayerPayload implements gopacket.Layer.
func (l *LRH) LayerPayload() []byte { return l.Payload }

// CanDecode implements gopacket.DecodingLayer.
func (l *LRH) CanDecode() gopacket.LayerClass { return LayerType }

// NextLayerType implements gopacket.DecodingLayer.
func (l *LRH) NextLayerType() gopacket.LayerType {
	switch l.NextHeader {
	case NextBTH:
		return wire.BTH
	case NextGRH:
		return wire.GRH
	}
	return gopacket.LayerTypePayload
}

// PacketBytes returns PacketLength in bytes.
func (l *LRH) PacketBytes() int { return int(l.PacketLength) * 4 }

// DecodeFromBytes decodes data and keeps slices of it. A packet shorter than
// PacketBytes is flagged as truncated, but is no error.
func (l *LRH) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	if len(data) < Len {
		return wire.Short(df, "lrh: LRH", Len, len(data))
	}
	l.VL, l.Version = wire.Bits(data[0], 7, 4), wire.Bits(data[0], 3, 0)
	l.SL, l.NextHeader = wire.Bits(data[1], 7, 4), NextHeader(wire.Bits(data[1], 1, 0))
	l.DLID, l.SLID = ib.LID(wire.U16(data, 2)), ib.LID(wire.U16(data, 6))
	l.PacketLength = wire.U16(data, 4) & maxWords
	end := l.PacketBytes()
	if end < Len {
		return ErrPacketLength
	}
	if end > len(data) && df != nil {
		df.SetTruncated()
	}
	l.Contents, l.Payload = data[:Len], data[Len:min(end, len(data))]
	l.VCRC, l.NoVCRC = 0, len(data) < end+VCRCLen
	if !l.NoVCRC {
		l.VCRC = binary.LittleEndian.Uint16(data[end:])
	}
	return nil
}

// SerializeTo puts the header before the buffer's contents and, unless NoVCRC
// is set, the VCRC after them. FixLengths sets PacketLength. ComputeChecksums
// sets VCRC, and first corrects the ICRC in the buffer if a BTH follows directly.
func (l *LRH) SerializeTo(buf gopacket.SerializeBuffer, opts gopacket.SerializeOptions) error {
	if opts.FixLengths {
		size := Len + len(buf.Bytes())
		if size%4 != 0 || size/4 > maxWords {
			return fmt.Errorf("lrh: the packet length cannot express %d bytes", size)
		}
		l.PacketLength = uint16(size / 4)
	}
	d, err := buf.PrependBytes(Len)
	if err != nil {
		return err
	}
	d[0] = wire.Pack(l.VL, 7, 4) | wire.Pack(l.Version, 3, 0)
	d[1] = wire.Pack(l.SL, 7, 4) | wire.Pack(l.NextHeader, 1, 0)
	wire.Put16(d, 2, uint16(l.DLID))
	wire.Put16(d, 4, l.PacketLength&maxWords)
	wire.Put16(d, 6, uint16(l.SLID))
	if opts.ComputeChecksums {
		if l.NextHeader == NextBTH && !new(bth.Checksummer).Seal(bth.FromLRH, buf.Bytes()) {
			return errors.New("lrh: the next header is a BTH, but none follows")
		}
		l.VCRC = VCRC(buf.Bytes())
	}
	if l.NoVCRC {
		return nil
	}
	trailer, err := buf.AppendBytes(VCRCLen)
	if err != nil {
		return err
	}
	binary.LittleEndian.PutUint16(trailer, l.VCRC)
	return nil
}
