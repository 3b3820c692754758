// Package cm has a gopacket layer for each message of InfiniBand's connection
// manager (IBTA volume 1, chapter 12), and the addressing that the RDMA-CM adds.
//
// A message is decoded from the bytes after the MAD header, without allocating;
// its slices point into those bytes. Private data has a fixed size on the wire,
// so it comes back filled with zeros. "Local" and "remote" are as the message's
// sender sees them.
package cm

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Len is the size in bytes of every message.
const Len = mad.DataLen

// ClassVersion is the class version in the MAD header of every message.
const ClassVersion = 2

// The attribute in the MAD header says which message follows.
const (
	AttrREQ mad.Attribute = 0x10 + iota
	AttrMRA
	AttrREJ
	AttrREP
	AttrRTU
	AttrDREQ
	AttrDREP
	AttrSIDRREQ
	AttrSIDRREP
	AttrLAP
	AttrAPR
)

// The layer types of the messages.
const (
	LayerTypeREQ     = wire.REQ
	LayerTypeMRA     = wire.MRA
	LayerTypeREJ     = wire.REJ
	LayerTypeREP     = wire.REP
	LayerTypeRTU     = wire.RTU
	LayerTypeDREQ    = wire.DREQ
	LayerTypeDREP    = wire.DREP
	LayerTypeSIDRREQ = wire.SIDRREQ
	LayerTypeSIDRREP = wire.SIDRREP
	LayerTypeLAP     = wire.LAP
	LayerTypeAPR     = wire.APR
)

// Message is a pointer to one of this package's eleven message types.
type Message interface {
	gopacket.Layer
	gopacket.DecodingLayer
	gopacket.SerializableLayer
	// Attribute returns the value that announces the message in a MAD header.
	Attribute() mad.Attribute
	sealed()
}

// New returns an empty message of the type that an attribute announces, or nil if there is none.
func New(a mad.Attribute) Message {
	switch a {
	case AttrREQ:
		return new(REQ)
	case AttrMRA:
		return new(MRA)
	case AttrREJ:
		return new(REJ)
	case AttrREP:
		return new(REP)
	case AttrRTU:
		return new(RTU)
	case AttrDREQ:
		return new(DREQ)
	case AttrDREP:
		return new(DREP)
	case AttrSIDRREQ:
		return new(SIDRREQ)
	case AttrSIDRREP:
		return new(SIDRREP)
	case AttrLAP:
		return new(LAP)
	case AttrAPR:
		return new(APR)
	}
	return nil
}

// Header returns the MAD header that carries a message.
func Header(m Message, transactionID uint64) *mad.MAD {
	return &mad.MAD{
		BaseVersion: 1, Class: mad.ClassCM, ClassVersion: ClassVersion, Method: mad.MethodSend,
		TransactionID: transactionID, Attribute: m.Attribute(),
	}
}
