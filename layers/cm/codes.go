package cm

import "github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"

// Transport is the service that a REQ asks for.
type Transport uint8

// The transports. For TransportExtended, see REQ.IsXRC.
const (
	TransportRC Transport = iota
	TransportUC
	TransportRD
	TransportExtended
)

var transportNames = map[Transport]string{
	TransportRC:       "RC",
	TransportUC:       "UC",
	TransportRD:       "RD",
	TransportExtended: "extended",
}

// String returns the name, or the number of a value that has none.
func (t Transport) String() string { return wire.Name(transportNames, t, "transport %d") }

// Subject says which message an MRA or a REJ answers.
type Subject uint8

// The subjects. In an MRA, SubjectOther is a LAP.
const (
	SubjectREQ Subject = iota
	SubjectREP
	SubjectOther
)

var subjectNames = map[Subject]string{
	SubjectREQ:   "REQ",
	SubjectREP:   "REP",
	SubjectOther: "other",
}

// String returns the name, or the number of a value that has none.
func (s Subject) String() string { return wire.Name(subjectNames, s, "subject %d") }

// Failover is a server's answer to the alternate path of a REQ.
type Failover uint8

// The answers.
const (
	FailoverAccepted Failover = iota
	FailoverUnsupported
	FailoverRejected
)

var failoverNames = map[Failover]string{
	FailoverAccepted:    "accepted",
	FailoverUnsupported: "not supported",
	FailoverRejected:    "rejected",
}

// String returns the name, or the number of a value that has none.
func (f Failover) String() string { return wire.Name(failoverNames, f, "failover code %d") }

// SIDRStatus is the outcome of a SIDRREQ.
type SIDRStatus uint8

// The outcomes.
const (
	SIDRSuccess SIDRStatus = iota
	SIDRUnsupported
	SIDRRejected
	SIDRNoQP
	SIDRRedirect
	SIDRBadVersion
)

var sidrStatusNames = map[SIDRStatus]string{
	SIDRSuccess:     "success",
	SIDRUnsupported: "service not offered",
	SIDRRejected:    "rejected",
	SIDRNoQP:        "no QP available",
	SIDRRedirect:    "redirect",
	SIDRBadVersion:  "unsupported class version",
}

// String returns the name, or the number of a value that has none.
func (s SIDRStatus) String() string { return wire.Name(sidrStatusNames, s, "unknown status %d") }

// APRStatus is the outcome of a LAP.
type APRStatus uint8

// The outcomes.
const (
	APRSuccess APRStatus = iota
	APRInvalidCommID
	APRUnsupported
	APRRejected
	APRRedirect
	APRIsCurrent
	APRInvalidQPN
	APRInvalidLID
	APRInvalidGID
	APRInvalidFlowLabel
	APRInvalidTrafficClass
	APRInvalidHopLimit
	APRInvalidRate
	APRInvalidSL
)

var aprStatusNames = map[APRStatus]string{
	APRSuccess:             "success",
	APRInvalidCommID:       "invalid communication ID",
	APRUnsupported:         "alternate paths not supported",
	APRRejected:            "rejected",
	APRRedirect:            "redirect",
	APRIsCurrent:           "path already in use",
	APRInvalidQPN:          "invalid QPN",
	APRInvalidLID:          "invalid LID",
	APRInvalidGID:          "invalid GID",
	APRInvalidFlowLabel:    "invalid flow label",
	APRInvalidTrafficClass: "invalid traffic class",
	APRInvalidHopLimit:     "invalid hop limit",
	APRInvalidRate:         "invalid packet rate",
	APRInvalidSL:           "invalid SL",
}

// String returns the name, or the number of a value that has none.
func (s APRStatus) String() string { return wire.Name(aprStatusNames, s, "unknown status %d") }
