package bth

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// Syndrome is the first byte of an AETH: an ACK, an RNR NAK or a NAK, with a five-bit detail.
type Syndrome uint8

// The NAKs. The PSN of NAKSequence is the one expected next; the others carry the offender's.
const (
	NAKSequence        Syndrome = 0x60
	NAKInvalidRequest  Syndrome = 0x61
	NAKRemoteAccess    Syndrome = 0x62
	NAKRemoteOperation Syndrome = 0x63
	NAKInvalidRD       Syndrome = 0x64
)

// ACKNoCredits is an ACK that says nothing about receive buffers.
const ACKNoCredits Syndrome = 0x1F

const (
	detailMask Syndrome = 0x1F
	kindACK    Syndrome = 0x00
	kindRNR    Syndrome = 0x20
	kindNAK    Syndrome = 0x60
)

var creditCounts = [ACKNoCredits]uint16{
	0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192,
	256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768,
}

var nakNames = map[Syndrome]string{
	NAKSequence:        "NAK sequence error",
	NAKInvalidRequest:  "NAK invalid request",
	NAKRemoteAccess:    "NAK remote access error",
	NAKRemoteOperation: "NAK remote operation error",
	NAKInvalidRD:       "NAK invalid RD request",
}

// NewRNR returns the RNR NAK that asks for the given wait.
func NewRNR(t ib.RNRTimer) Syndrome { return kindRNR | Syndrome(t)&detailMask }

// IsACK reports whether the responder accepted the packet.
func (s Syndrome) IsACK() bool { return s&^detailMask == kindACK }

// IsRNR reports whether the responder had no receive buffer.
func (s Syndrome) IsRNR() bool { return s&^detailMask == kindRNR }

// IsNAK reports whether s is a NAK other than an RNR NAK.
func (s Syndrome) IsNAK() bool { return s&^detailMask == kindNAK }

// Credits returns how many receive buffers an ACK advertises, if it advertises any number.
func (s Syndrome) Credits() (n int, given bool) {
	if s >= ACKNoCredits {
		return 0, false
	}
	return int(creditCounts[s]), true
}

// RNRTimer returns the wait that an RNR NAK asks for. It means nothing unless IsRNR.
func (s Syndrome) RNRTimer() ib.RNRTimer { return ib.RNRTimer(s & detailMask) }

// String says in words what the syndrome means.
func (s Syndrome) String() string {
	switch {
	case s.IsACK():
		return "ACK"
	case s.IsRNR():
		return "RNR NAK"
	case s.IsNAK():
		return wire.Name(nakNames, s, "NAK 0x%02x")
	}
	return fmt.Sprintf("reserved syndrome 0x%02x", uint8(s))
}
