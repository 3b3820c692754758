package record

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// MaxHops is the length of the longest directed route.
const MaxHops = 63

// Route is a directed route's port numbers, a byte a hop.
type Route string

// String writes the route as smpquery takes it.
func (r Route) String() string {
	text := []byte("0")
	for _, port := range []byte(r) {
		text = strconv.AppendUint(append(text, ','), uint64(port), 10)
	}
	return string(text)
}

// Label ends the making of a topology: it gives the nodes their routes and labels. byGUID, unless nil, has the user's names for them.
func (t *Topology) Label(byGUID func(string) string) {
	t.route()
	sharers := make(map[string]int, len(t.Nodes))
	for _, n := range t.Nodes {
		if n.Called = names.OfNode(n.SafeName()); byGUID != nil && n.GUID != 0 {
			n.Called = cmp.Or(words.Safe(byGUID(n.GUID.String())), n.Called)
		}
		n.Label = cmp.Or(n.Called, t.identity(n))
		sharers[n.Label]++
	}
	taken := make(map[string]bool, len(t.Nodes))
	for i, n := range t.Nodes {
		if sharers[n.Label] > 1 && n.Called != "" {
			n.Label += " [" + t.identity(n) + "]"
		}
		for taken[n.Label] {
			n.Label += " #" + strconv.Itoa(i)
		}
		taken[n.Label] = true
	}
}

func (t *Topology) route() {
	if t.Local == nil {
		return
	}
	for queue := []*Node{t.Local}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if n != t.Local && !n.MayForward() || len(n.Route) == MaxHops {
			continue
		}
		for _, p := range n.Ports {
			if far := p.Peer(); far != nil && far.Node != t.Local && far.Node.Route == "" {
				far.Node.Route = n.Route + Route([]byte{p.Number})
				queue = append(queue, far.Node)
			}
		}
	}
}

// identity is what tells a node from others, apart from its name.
func (t *Topology) identity(n *Node) string {
	switch {
	case n.GUID != 0:
		return n.GUID.String()
	case n == t.Local:
		return "the capturing host"
	case n.LID() != 0:
		return "LID " + n.LID().String()
	case n.Route != "":
		return "the node at " + n.Route.String()
	}
	return "an unknown node"
}

// SafeName returns the node's name as it may be printed, or "".
func (n *Node) SafeName() string { return words.Safe(strings.TrimSpace(n.Name)) }

// LID returns that of the first port that has one, or 0.
func (n *Node) LID() ib.LID {
	for _, p := range n.Ports {
		if p.LID != 0 {
			return p.LID
		}
	}
	return 0
}

// String returns the label with a LID, as in "gpu243 (LID 7)".
func (n *Node) String() string { return n.WithLID(n.LID()) }

// WithLID is String for one of several LIDs.
func (n *Node) WithLID(lid ib.LID) string {
	if lid == 0 || n.Label == "LID "+lid.String() {
		return n.Label
	}
	return fmt.Sprintf("%s (LID %v)", n.Label, lid)
}

// String returns the node's label with the port, as in "pod-leaf58 port 2". A node that has no name gives its LID too.
func (p *Port) String() string {
	switch {
	case p.Number == 0:
		return p.Node.String()
	case p.Node.Called == "":
		return fmt.Sprintf("%s port %d", p.Node.WithLID(p.Addressed().LID), p.Number)
	}
	return fmt.Sprintf("%s port %d", p.Node.Label, p.Number)
}

// String names both ends, as in "leaf1 port 11 and spine2 port 5".
func (l *Link) String() string { return fmt.Sprintf("%v and %v", l.Ends[0], l.Ends[1]) }

// NameOfGUID names the node that has a port's GUID.
func (t *Topology) NameOfGUID(guid ib.GUID) string {
	if p := t.GUIDs[guid]; p != nil {
		return p.Node.WithLID(p.LID)
	}
	return guid.String()
}
