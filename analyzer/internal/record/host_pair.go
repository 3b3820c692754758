package record

import "github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"

// HostPair names one direction between two hosts.
type HostPair struct {
	Src, Dst packet.Addr
	Tunnel   uint32
}

// Reverse returns the opposite direction.
func (k HostPair) Reverse() HostPair { return HostPair{k.Dst, k.Src, k.Tunnel} }

// Traffic is what all the QPs and CM messages of one direction have in common.
type Traffic struct {
	// Last is the latest packet of any QP, and LastCM the latest CM message.
	Last, LastCM Moment
	// Progress is the latest response that acknowledged a request sent this way, and ProgressPort that request's UDP source port.
	Progress     Moment
	ProgressPort uint16
	// Flows counts the QPs that were sent to.
	Flows int
	// Largest is the largest packet seen, and Delivered the largest acknowledged.
	Largest, Delivered uint16
	// BadICRCAccepted is set if a packet that fails its ICRC in the capture was acknowledged, and so was good on the wire.
	BadICRCAccepted bool
}

// Seen reports whether any RDMA packet went this way.
func (r Traffic) Seen() bool { return r.Last.Seen() || r.LastCM.Seen() }
