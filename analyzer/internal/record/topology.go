package record

import (
	"encoding/binary"
	"iter"
	"net/netip"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Topology is the subnet as its management datagrams showed it. It holds what was
// ever seen: a node that left stays, behind a link that is down. Whatever the
// capture did not tell is zero, and a lookup that finds nothing returns nil.
type Topology struct {
	// Local is the node where the capture was taken, if it saw a directed route. What
	// a node asks of itself never reaches its cable, so this one often has no name.
	Local *Node
	// Nodes are in order of discovery, and Links in the order of their nodes.
	Nodes []*Node
	Links []*Link

	// These give the latest holder of each address. LIDs has every LID of a port's
	// LMC range, and GUIDs has ports' GUIDs and their aliases.
	LIDs      map[ib.LID]*Port
	GUIDs     map[ib.GUID]*Port
	NodeGUIDs map[ib.GUID]*Node
	IPs       map[netip.Addr]*Port

	// Master is the port that last answered as the subnet administrator, or that the local node told others to use.
	Master   *Port
	MasterAt Moment
	Managers []Manager
	Controls []ManagerControl
	Sweeps   []Sweep
	// Traps went to a subnet manager, and Reports came from one.
	Traps, Reports []Notice
	Groups         map[ib.GID]*MulticastGroup
	Paths          map[PathEnds]ResolvedPath
}

// Node is a switch, an adapter or a router. One whose NodeInfo was not seen has
// no GUID, and is known by its place or its LID. It may be a node that is also
// listed under another route.
type Node struct {
	GUID, SystemImageGUID ib.GUID
	Type                  mad.NodeType
	PortCount             uint8
	DeviceID              uint16
	VendorID              uint32
	// Name is the latest NodeDescription as it came, which is not safe to print.
	// FormerName is the latest that differed from it.
	Name, FormerName string
	Named            Moment
	// Called is what people call it, if that is known. Label is never empty, and no other node has it. Both are safe to print.
	Called, Label string
	// Route is the shortest from Local, if there is one.
	Route Route
	// Ports are those that were seen, in order. Port 0 holds the addresses of a switch,
	// and of a node for which the capture does not tell which port has them.
	Ports []*Port
	// Asked counts the SMPs and performance requests that were meant for the node.
	Asked MADTraffic
}

// MADTraffic counts management requests by what became of them.
type MADTraffic struct {
	// Answered holds the responses, errors included.
	Answered Copies
	// Resent are those of the answered that were sent more than once.
	Resent Counted
	// Unanswered were sent more than once and had no response.
	Unanswered Counted
	// Open were sent once and had no response: the capture may have missed it, or ended first.
	Open Counted
}

// Merge adds other's counts.
func (m *MADTraffic) Merge(other MADTraffic) {
	m.Answered = m.Answered.Joined(other.Answered)
	m.Resent, m.Unanswered, m.Open = earliest(m.Resent, other.Resent), earliest(m.Unanswered, other.Unanswered), earliest(m.Open, other.Open)
}

func earliest(a, b Counted) Counted {
	if a.Count == 0 || b.Count > 0 && b.First.Before(a.First) {
		a.First = b.First
	}
	a.Count += b.Count
	return a
}

// Joined returns the sightings of both.
func (c Copies) Joined(other Copies) Copies {
	if c.Count == 0 {
		return other
	}
	if other.Count > 0 && other.First.Before(c.First) {
		c.First = other.First
	}
	if other.Count > 0 && c.Last.Before(other.Last) {
		c.Last = other.Last
	}
	c.Count += other.Count
	return c
}

// Port returns one of the node's ports.
func (n *Node) Port(number uint8) *Port {
	if n == nil {
		return nil
	}
	if i, found := slices.BinarySearchFunc(n.Ports, number, func(p *Port, number uint8) int { return int(p.Number) - int(number) }); found {
		return n.Ports[i]
	}
	return nil
}

// PortOfGID returns the port whose GUID ends a unicast GID.
func (t *Topology) PortOfGID(gid ib.GID) *Port {
	if gid.Addr().IsMulticast() {
		return nil
	}
	return t.GUIDs[ib.GUID(binary.BigEndian.Uint64(gid[8:]))]
}

// PortOf returns the port that has a LID, an IP address or a GID.
func (t *Topology) PortOf(a packet.Addr) *Port {
	if lid, ok := a.LID(); ok {
		return t.LIDs[lid]
	}
	if p := t.IPs[a.IP()]; p != nil {
		return p
	}
	return t.PortOfGID(a.IP().As16())
}

// Exits yields the port by which a directed route from Local leaves each node, as
// far as the latest cabling is known. The path has a byte a hop.
func (t *Topology) Exits(path string) iter.Seq[*Port] {
	return func(yield func(*Port) bool) {
		for n, hop := t.Local, 0; hop < len(path); hop++ {
			exit := n.Port(path[hop])
			if exit == nil || !yield(exit) || exit.Peer() == nil {
				return
			}
			if n = exit.Peer().Node; !n.MayForward() {
				return
			}
		}
	}
}

// MayForward reports whether the node is a switch, or of a type that is not known.
func (n *Node) MayForward() bool { return n.Type == 0 || n.Type == mad.NodeSwitch }

// Follow returns the two ends of a directed route's last cable. If nothing ever
// answered from there, only the exit is known; if the route is lost earlier, neither.
func (t *Topology) Follow(path string) (exit, entry *Port) {
	hops := 0
	for exit = range t.Exits(path) {
		hops++
	}
	if hops < len(path) {
		return nil, nil
	}
	return exit, exit.Peer()
}

// Target returns the node that a request was meant for.
func (t *Topology) Target(r *MADRequest) *Node {
	var p *Port
	switch r.Routing {
	case RoutedByLID:
		p = t.PortOf(r.To)
	case RoutedOutward:
		_, p = t.Follow(r.Path)
	case RoutedInward:
		return t.Local
	case RoutedElsewhere:
	}
	if p == nil {
		return nil
	}
	return p.Node
}
