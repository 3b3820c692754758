// Package bth is the gopacket layer for the transport headers of InfiniBand and
// RoCE: the base transport header, its extension headers, and the invariant CRC
// that ends the packet (IBTA volume 1, chapter 9).
package bth

import (
	"encoding/binary"
	"errors"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// LayerType is the type of BTH.
const LayerType = wire.BTH

// Sizes in bytes.
const (
	BaseLen = 12
	ICRCLen = 4
)

// The errors of DecodeHeaders.
var (
	ErrBaseCut       = errors.New("bth: the capture ends inside the base header")
	ErrExtensionsCut = errors.New("bth: the capture ends inside the extension headers")
)

// BTH is a base transport header with its extension headers. Opcode.Headers
// says which of those are present; decoding zeroes the others.
type BTH struct {
	Contents []byte // the base and extension headers
	Payload  []byte // without pad and ICRC

	Opcode         Opcode
	SolicitedEvent bool
	MigReq         bool
	PadCount       uint8
	Version        uint8
	FECN, BECN     bool
	AckReq         bool
	PKey           ib.PKey
	DestQP         ib.QPN
	PSN            ib.PSN
	ICRC           uint32 // as Checksummer computes it; little-endian on the wire

	RETH         RETH
	AtomicETH    AtomicETH
	AtomicAckETH AtomicAckETH
	AETH         AETH
	DETH         DETH
	RDETH        RDETH
	XRCETH       XRCETH
	ImmDt        uint32
	IETH         IETH
	FETH         FETH
}

// LayerType implements gopacket.Layer.
func (b *BTH) LayerType() gopacket.LayerType { return LayerType }

// LayerContents implements gopacket.Layer.
func (b *BTH) LayerContents() []byte { return b.Contents }

// LayerPayload implements gopacket.Layer.
func (b *BTH) LayerPayload() []byte { return b.Payload }

// CanDecode implements gopacket.DecodingLayer.
func (b *BTH) CanDecode() gopacket.LayerClass { return LayerType }

// NextLayerType implements gopacket.DecodingLayer.
func (b *BTH) NextLayerType() gopacket.LayerType {
	if b.carriesMAD() {
		return wire.MAD
	}
	return gopacket.LayerTypePayload
}

// carriesMAD reports whether the payload is a management datagram: a UD SEND to queue pair 0 or 1.
func (b *BTH) carriesMAD() bool {
	return b.Opcode == NewOpcode(UD, SendOnly) && b.DestQP <= ib.QPGeneralServices
}

// DecodeFromBytes decodes data, which must end with the ICRC, and keeps slices
// of it. It does not verify the ICRC; see Checksummer. With an unknown opcode,
// all that follows the base header is payload. After an error b is unchanged.
//
// Under a gopacket.DecodingLayerParser that an outer layer has flagged as
// truncated there is no ICRC, and this is DecodeHeaders.
func (b *BTH) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	if parser, ok := df.(*gopacket.DecodingLayerParser); ok && parser.Truncated {
		return b.DecodeHeaders(data)
	}
	if len(data) < BaseLen+ICRCLen {
		return wire.Short(df, "bth: BTH", BaseLen+ICRCLen, len(data))
	}
	info := opcodes[data[0]]
	start, trailer := int(info.headerLen), int(wire.Bits(data[1], 5, 4))+ICRCLen
	if len(data) < start+trailer {
		return wire.Short(df, "bth: "+Opcode(data[0]).String(), start+trailer, len(data))
	}
	b.Contents, b.Payload = data[:start], data[start:len(data)-trailer]
	b.ICRC = binary.LittleEndian.Uint32(data[len(data)-ICRCLen:])
	b.decodeHeaders(data, info.headers)
	return nil
}

// DecodeHeaders decodes a packet that the capture cut short, and never
// allocates. Payload is whatever follows the headers, and ICRC is 0.
//
// After ErrExtensionsCut the base header's fields are valid and every extension
// header is zero. After ErrBaseCut b is unchanged.
func (b *BTH) DecodeHeaders(data []byte) error {
	if len(data) < BaseLen {
		return ErrBaseCut
	}
	info := opcodes[data[0]]
	b.ICRC = 0
	if len(data) < int(info.headerLen) {
		b.decodeHeaders(data, 0)
		b.Contents, b.Payload = data, nil
		return ErrExtensionsCut
	}
	b.decodeHeaders(data, info.headers)
	b.Contents, b.Payload = data[:info.headerLen], data[info.headerLen:]
	return nil
}

// decodeHeaders assigns field by field: replacing the whole struct is slower.
func (b *BTH) decodeHeaders(data []byte, h Headers) {
	d := (*[BaseLen]byte)(data)
	flags, qpWord, psnWord := d[1], wire.U32(d[:], 4), wire.U32(d[:], 8)
	b.Opcode = Opcode(d[0])
	b.SolicitedEvent, b.MigReq = wire.Bit(flags, 7), wire.Bit(flags, 6)
	b.PadCount, b.Version = wire.Bits(flags, 5, 4), wire.Bits(flags, 3, 0)
	b.PKey = ib.PKey(wire.U16(d[:], 2))
	b.FECN, b.BECN, b.DestQP = qpWord&(1<<31) != 0, qpWord&(1<<30) != 0, ib.QPN(qpWord&low24)
	b.AckReq, b.PSN = psnWord&(1<<31) != 0, ib.PSN(psnWord&low24)

	b.RETH, b.AtomicETH, b.AtomicAckETH, b.AETH, b.DETH = RETH{}, AtomicETH{}, AtomicAckETH{}, AETH{}, DETH{}
	b.RDETH, b.XRCETH, b.ImmDt, b.IETH, b.FETH = RDETH{}, XRCETH{}, 0, IETH{}, FETH{}
	switch h { // nearly all traffic is one of the first three
	case 0:
	case HasAETH:
		b.AETH = decodeAETH(data[BaseLen : BaseLen+wordLen])
	case HasRETH:
		b.RETH = decodeRETH(data[BaseLen : BaseLen+rethLen])
	default:
		b.decodeExtensions(h, data[BaseLen:])
	}
}

// SerializeTo puts the headers before the buffer's contents, and the pad and
// b.ICRC after them. FixLengths sets PadCount.
//
// The ICRC also covers the headers around this one, so it is not computed here:
// layers.Serialize does that for every fabric.
func (b *BTH) SerializeTo(buf gopacket.SerializeBuffer, opts gopacket.SerializeOptions) error {
	if opts.FixLengths {
		b.PadCount = uint8(-len(buf.Bytes()) & 3)
	}
	pad := int(b.PadCount & 3)
	trailer, err := buf.AppendBytes(pad + ICRCLen)
	if err != nil {
		return err
	}
	clear(trailer)
	binary.LittleEndian.PutUint32(trailer[pad:], b.ICRC)

	d, err := buf.PrependBytes(b.Opcode.HeaderLen())
	if err != nil {
		return err
	}
	d[0] = byte(b.Opcode)
	d[1] = wire.Flag(b.SolicitedEvent, 7) | wire.Flag(b.MigReq, 6) | wire.Pack(b.PadCount, 5, 4) | wire.Pack(b.Version, 3, 0)
	wire.Put16(d, 2, uint16(b.PKey))
	d[4] = wire.Flag(b.FECN, 7) | wire.Flag(b.BECN, 6)
	wire.Put24(d, 5, uint32(b.DestQP))
	d[8] = wire.Flag(b.AckReq, 7)
	wire.Put24(d, 9, uint32(b.PSN))
	b.appendExtensions(b.Opcode.Headers(), d[:BaseLen])
	return nil
}
