package cm

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// base is what all messages share as layers: they end the packet.
type base struct{ contents []byte }

func (*base) sealed() {}

// LayerContents implements gopacket.Layer.
func (b *base) LayerContents() []byte { return b.contents }

// LayerPayload implements gopacket.Layer.
func (*base) LayerPayload() []byte { return nil }

// NextLayerType implements gopacket.DecodingLayer.
func (*base) NextLayerType() gopacket.LayerType { return gopacket.LayerTypeZero }

// LayerType implements gopacket.Layer.
func (*REQ) LayerType() gopacket.LayerType { return LayerTypeREQ }

// CanDecode implements gopacket.DecodingLayer.
func (*REQ) CanDecode() gopacket.LayerClass { return LayerTypeREQ }

// Attribute implements Message.
func (*REQ) Attribute() mad.Attribute { return AttrREQ }

// LayerType implements gopacket.Layer.
func (*MRA) LayerType() gopacket.LayerType { return LayerTypeMRA }

// CanDecode implements gopacket.DecodingLayer.
func (*MRA) CanDecode() gopacket.LayerClass { return LayerTypeMRA }

// Attribute implements Message.
func (*MRA) Attribute() mad.Attribute { return AttrMRA }

// LayerType implements gopacket.Layer.
func (*REJ) LayerType() gopacket.LayerType { return LayerTypeREJ }

// CanDecode implements gopacket.DecodingLayer.
func (*REJ) CanDecode() gopacket.LayerClass { return LayerTypeREJ }

// Attribute implements Message.
func (*REJ) Attribute() mad.Attribute { return AttrREJ }

// LayerType implements gopacket.Layer.
func (*REP) LayerType() gopacket.LayerType { return LayerTypeREP }

// CanDecode implements gopacket.DecodingLayer.
func (*REP) CanDecode() gopacket.LayerClass { return LayerTypeREP }

// Attribute implements Message.
func (*REP) Attribute() mad.Attribute { return AttrREP }

// LayerType implements gopacket.Layer.
func (*RTU) LayerType() gopacket.LayerType { return LayerTypeRTU }

// CanDecode implements gopacket.DecodingLayer.
func (*RTU) CanDecode() gopacket.LayerClass { return LayerTypeRTU }

// Attribute implements Message.
func (*RTU) Attribute() mad.Attribute { return AttrRTU }

// LayerType implements gopacket.Layer.
func (*DREQ) LayerType() gopacket.LayerType { return LayerTypeDREQ }

// CanDecode implements gopacket.DecodingLayer.
func (*DREQ) CanDecode() gopacket.LayerClass { return LayerTypeDREQ }

// Attribute implements Message.
func (*DREQ) Attribute() mad.Attribute { return AttrDREQ }

// LayerType implements gopacket.Layer.
func (*DREP) LayerType() gopacket.LayerType { return LayerTypeDREP }

// CanDecode implements gopacket.DecodingLayer.
func (*DREP) CanDecode() gopacket.LayerClass { return LayerTypeDREP }

// Attribute implements Message.
func (*DREP) Attribute() mad.Attribute { return AttrDREP }

// LayerType implements gopacket.Layer.
func (*SIDRREQ) LayerType() gopacket.LayerType { return LayerTypeSIDRREQ }

// CanDecode implements gopacket.DecodingLayer.
func (*SIDRREQ) CanDecode() gopacket.LayerClass { return LayerTypeSIDRREQ }

// Attribute implements Message.
func (*SIDRREQ) Attribute() mad.Attribute { return AttrSIDRREQ }

// LayerType implements gopacket.Layer.
func (*SIDRREP) LayerType() gopacket.LayerType { return LayerTypeSIDRREP }

// CanDecode implements gopacket.DecodingLayer.
func (*SIDRREP) CanDecode() gopacket.LayerClass { return LayerTypeSIDRREP }

// Attribute implements Message.
func (*SIDRREP) Attribute() mad.Attribute { return AttrSIDRREP }

// LayerType implements gopacket.Layer.
func (*LAP) LayerType() gopacket.LayerType { return LayerTypeLAP }

// CanDecode implements gopacket.DecodingLayer.
func (*LAP) CanDecode() gopacket.LayerClass { return LayerTypeLAP }

// Attribute implements Message.
func (*LAP) Attribute() mad.Attribute { return AttrLAP }

// LayerType implements gopacket.Layer.
func (*APR) LayerType() gopacket.LayerType { return LayerTypeAPR }

// CanDecode implements gopacket.DecodingLayer.
func (*APR) CanDecode() gopacket.LayerClass { return LayerTypeAPR }

// Attribute implements Message.
func (*APR) Attribute() mad.Attribute { return AttrAPR }
