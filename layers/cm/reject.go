package cm

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// infoLen is the room for additional information in a REJ, a SIDR_REP and an APR.
const infoLen = 72

// decodeInfo returns as much of an information field as its length announces and it can hold.
func decodeInfo(field []byte, length uint8) []byte { return field[:min(length, infoLen)] }

// REJ refuses or abandons a connection (IBTA 12.6.7).
type REJ struct {
	base
	LocalCommID  uint32 // unreliable when a REQ is rejected
	RemoteCommID uint32 // 0 from a client that gave up before any answer
	Subject      Subject
	Reason       RejectReason
	Info         []byte // the additional reject information (ARI), up to 72 bytes
	PrivateData  []byte // 148 bytes
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *REJ) DecodeFromBytes(d []byte, df gopacket.DecodeFeedback) error {
	if len(d) < Len {
		return wire.Short(df, "cm: REJ", Len, len(d))
	}
	*m = REJ{
		base:         base{d[:Len]},
		LocalCommID:  wire.U32(d, 0),
		RemoteCommID: wire.U32(d, 4),
		Subject:      Subject(wire.Bits(d[8], 7, 6)),
		Reason:       RejectReason(wire.U16(d, 10)),
		Info:         decodeInfo(d[12:], wire.Bits(d[9], 7, 1)),
		PrivateData:  d[84:Len],
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (m *REJ) SerializeTo(buf gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	d, err := wire.Prepend(buf, Len)
	if err != nil {
		return err
	}
	wire.Put32(d, 0, m.LocalCommID)
	wire.Put32(d, 4, m.RemoteCommID)
	d[8], d[9] = wire.Pack(m.Subject, 7, 6), wire.Pack(uint8(len(m.Info)), 7, 1)
	wire.Put16(d, 10, uint16(m.Reason))
	if err := wire.Fill(d[12:][:infoLen], m.Info, "cm: REJ information"); err != nil {
		return err
	}
	return wire.Fill(d[84:], m.PrivateData, "cm: REJ private data")
}

// RejectReason says why a REJ was sent. The RDMA-CM hands the number to the
// application as the status of RDMA_CM_EVENT_REJECTED.
type RejectReason uint16

// The reasons.
const (
	RejectNoQP                   RejectReason = 1
	RejectNoEEC                  RejectReason = 2
	RejectNoResources            RejectReason = 3
	RejectTimeout                RejectReason = 4
	RejectUnsupported            RejectReason = 5
	RejectInvalidCommID          RejectReason = 6
	RejectInvalidCommInstance    RejectReason = 7
	RejectInvalidServiceID       RejectReason = 8
	RejectInvalidTransport       RejectReason = 9
	RejectStaleConnection        RejectReason = 10
	RejectNoRDC                  RejectReason = 11
	RejectInvalidGID             RejectReason = 12
	RejectInvalidLID             RejectReason = 13
	RejectInvalidSL              RejectReason = 14
	RejectInvalidTrafficClass    RejectReason = 15
	RejectInvalidHopLimit        RejectReason = 16
	RejectInvalidRate            RejectReason = 17
	RejectInvalidAltGID          RejectReason = 18
	RejectInvalidAltLID          RejectReason = 19
	RejectInvalidAltSL           RejectReason = 20
	RejectInvalidAltTrafficClass RejectReason = 21
	RejectInvalidAltHopLimit     RejectReason = 22
	RejectInvalidAltRate         RejectReason = 23
	RejectPortAndCMRedirect      RejectReason = 24
	RejectPortRedirect           RejectReason = 25
	RejectInvalidMTU             RejectReason = 26
	RejectResponderResources     RejectReason = 27
	RejectConsumer               RejectReason = 28
	RejectInvalidRNRRetry        RejectReason = 29
	RejectDuplicateCommID        RejectReason = 30
	RejectInvalidClassVersion    RejectReason = 31
	RejectInvalidFlowLabel       RejectReason = 32
	RejectInvalidAltFlowLabel    RejectReason = 33
	RejectVendorOption           RejectReason = 35
)

var rejectNames = map[RejectReason]string{
	RejectNoQP:                   "no QP available",
	RejectNoEEC:                  "no EE context available",
	RejectNoResources:            "no resources available",
	RejectTimeout:                "timeout",
	RejectUnsupported:            "unsupported request",
	RejectInvalidCommID:          "invalid communication ID",
	RejectInvalidCommInstance:    "invalid communication instance",
	RejectInvalidServiceID:       "invalid service ID",
	RejectInvalidTransport:       "invalid transport type",
	RejectStaleConnection:        "stale connection",
	RejectNoRDC:                  "RDC does not exist",
	RejectInvalidGID:             "invalid GID",
	RejectInvalidLID:             "invalid LID",
	RejectInvalidSL:              "invalid SL",
	RejectInvalidTrafficClass:    "invalid traffic class",
	RejectInvalidHopLimit:        "invalid hop limit",
	RejectInvalidRate:            "invalid packet rate",
	RejectInvalidAltGID:          "invalid alternate GID",
	RejectInvalidAltLID:          "invalid alternate LID",
	RejectInvalidAltSL:           "invalid alternate SL",
	RejectInvalidAltTrafficClass: "invalid alternate traffic class",
	RejectInvalidAltHopLimit:     "invalid alternate hop limit",
	RejectInvalidAltRate:         "invalid alternate packet rate",
	RejectPortAndCMRedirect:      "port and CM redirection",
	RejectPortRedirect:           "port redirection",
	RejectInvalidMTU:             "invalid path MTU",
	RejectResponderResources:     "too few responder resources",
	RejectConsumer:               "consumer reject",
	RejectInvalidRNRRetry:        "invalid RNR retry count",
	RejectDuplicateCommID:        "duplicate local communication ID",
	RejectInvalidClassVersion:    "unsupported class version",
	RejectInvalidFlowLabel:       "invalid flow label",
	RejectInvalidAltFlowLabel:    "invalid alternate flow label",
	RejectVendorOption:           "vendor option not supported",
}

// String returns the name, or the number of a value that has none.
func (r RejectReason) String() string { return wire.Name(rejectNames, r, "unknown reason %d") }
