package mad

import "github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"

// RMPP is the header of the protocol that spreads one transfer over several
// datagrams (IBTA 13.6). It means nothing unless Active.
type RMPP struct {
	Version             uint8
	Type                RMPPType
	ResponseTime        uint8
	Active, First, Last bool
	Status              RMPPStatus
	Segment             uint32 // counted from 1
	// Length is, in the first data segment, the size of the whole transfer; in the
	// last, that segment's own; and in an ACK, the last segment of the new window.
	// Sizes include the SA header that each segment repeats.
	Length uint32
}

func (r *RMPP) layout(c codec) {
	u8(c, 0, &r.Version)
	u8(c, 1, &r.Type)
	bits(c, 2, 7, 3, &r.ResponseTime)
	flag(c, 2, 2, &r.Last)
	flag(c, 2, 1, &r.First)
	flag(c, 2, 0, &r.Active)
	u8(c, 3, &r.Status)
	u32(c, 4, &r.Segment)
	u32(c, 8, &r.Length)
}

// RMPPType is the kind of an RMPP packet.
type RMPPType uint8

// The kinds of RMPP packet.
const (
	RMPPData RMPPType = iota + 1
	RMPPACK
	RMPPStop
	RMPPAbort
)

var rmppTypeNames = map[RMPPType]string{
	RMPPData:  "data",
	RMPPACK:   "ACK",
	RMPPStop:  "stop",
	RMPPAbort: "abort",
}

// String returns the name, or the number of a value that has none.
func (t RMPPType) String() string { return wire.Name(rmppTypeNames, t, "RMPP type %d") }

// RMPPStatus says why a transfer was stopped or aborted.
type RMPPStatus uint8

var rmppStatusNames = map[RMPPStatus]string{
	0: "normal", 1: "no resources", 118: "took too long", 119: "inconsistent length", 120: "inconsistent segment number",
	121: "invalid type", 122: "window too small", 123: "segment number too big", 124: "invalid status",
	125: "unsupported version", 126: "too many retries", 127: "unspecified",
}

// String returns the name, or the number of a value that has none.
func (s RMPPStatus) String() string { return wire.Name(rmppStatusNames, s, "RMPP status %d") }
