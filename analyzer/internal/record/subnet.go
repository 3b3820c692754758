package record

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Exchange is a management request and its response.
type Exchange struct {
	MADRequest
	Request  Copies
	Response Moment
	Status   mad.Status
	// Empty is set if a table query succeeded and found no record.
	Empty bool
	// Settled is set if the same question later got a good answer.
	Settled bool
	// Member is what a request about a multicast group gave, and Mask the fields of it that count.
	Member mad.MCMemberRecord
	Mask   uint64
}

// MADRequest is what a management request asks, and of whom.
type MADRequest struct {
	From, To packet.Addr
	// Path is a directed route's port numbers, a byte a hop.
	Path      string
	Routing   Routing
	Class     mad.Class
	Method    mad.Method
	Attribute mad.Attribute
	Modifier  uint32
	// DGID and DLID are the destination that a PathRecord query names; either may be zero.
	DGID ib.GID
	DLID ib.LID
	// MGID is the group that an MCMemberRecord names.
	MGID ib.GID
}

// Routing says how a request finds its target.
type Routing uint8

// The routings. All but the first are directed routes.
const (
	RoutedByLID     Routing = iota
	RoutedOutward           // from the node where the capture was taken
	RoutedInward            // to that node; the path starts at the requester
	RoutedElsewhere         // between other nodes, in part by LID, or cut by the capture
)

// Failed reports whether the response was an error, or an empty table of paths.
func (e *Exchange) Failed() bool { return e.Status != 0 || e.Empty }

// Subnet is what management datagrams showed.
type Subnet struct {
	// Exchanges are requests in order: the open, the failed and the latest others.
	Exchanges []Exchange
	// Requests counts them all, listed or not.
	Requests uint64
	// Unmatched counts the responses whose requests the capture missed.
	Unmatched uint64
	// Resent has the first copies of the outward requests that were answered only after being sent again.
	Resent   map[Route]Copies
	Topology Topology
	// Datagrams are the flows of UD packets that are no MADs, in the order that they began.
	Datagrams []DatagramFlow
}

// Managed reports whether there was subnet management to learn from, beyond the addresses that the CM and ARP give.
func (s *Subnet) Managed() bool {
	return len(s.Topology.Nodes) > 0 && (s.Requests > 0 || len(s.Topology.NodeGUIDs) > 0)
}

// DatagramEnds are the two QPs of a flow of datagrams.
type DatagramEnds struct {
	From, To     packet.Addr
	FromQP, ToQP ib.QPN
}

// DatagramFlow counts packets, and their payload.
type DatagramFlow struct {
	DatagramEnds
	Packets Copies
	Bytes   uint64
}
