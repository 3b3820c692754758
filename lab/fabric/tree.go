//go:build linux

package main

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	switchPorts  = 8
	leafCount    = 3
	hostsPerLeaf = 2
)

type node struct {
	name     string
	isSwitch bool
	guid     ib.GUID
	lid      ib.LID
	ends     []*end // in the order of cabling; a leaf's uplinks come first
}

// end is a port that has a cable.
type end struct {
	node *node
	port int
	peer *end
	rate string
}

// tree is a fat tree of two levels. Its first host is the tapped one.
type tree struct {
	nodes, leaves, hosts []*node
}

// newTree draws the names, GUIDs, LIDs and port numbers.
func newTree(random *rand.Rand) *tree {
	t := new(tree)
	numbers, lids, free := random.Perm(90), random.Perm(40), map[*node][]int{}
	add := func(kind string, isSwitch bool) *node {
		i := len(t.nodes)
		n := &node{
			name: fmt.Sprint(kind, 10+numbers[i]), isSwitch: isSwitch, lid: ib.LID(1 + lids[i]),
			guid: 0x0002C903<<32 | ib.GUID(random.Uint32()&0xFFFF00) | ib.GUID(i<<4),
		}
		if t.nodes, free[n] = append(t.nodes, n), []int{0}; isSwitch {
			free[n] = random.Perm(switchPorts)
		}
		return n
	}
	plug := func(n *node) *end {
		e := &end{node: n, port: 1 + free[n][len(n.ends)]}
		n.ends = append(n.ends, e)
		return e
	}
	cable := func(a, b *node) {
		x, y := plug(a), plug(b)
		x.peer, y.peer = y, x
	}
	spines := []*node{add("spine", true), add("spine", true)}
	for range leafCount {
		leaf := add("leaf", true)
		t.leaves = append(t.leaves, leaf)
		for _, spine := range spines {
			cable(leaf, spine)
		}
		for range hostsPerLeaf {
			host := add("gpu", false)
			t.hosts = append(t.hosts, host)
			cable(host, leaf)
		}
	}
	return t
}

func (t *tree) tapped() *node { return t.hosts[0] }

// far returns a host that does not share the tapped one's leaf. Neighbours in i have different leaves.
func (t *tree) far(i int) *node { return t.hosts[(1+i%2)*hostsPerLeaf+i/2] }

// farUplinks returns a far leaf's ends of its two uplinks. OpenSM finds the leaf,
// and so sends its SMPs, through the spine on the tapped leaf's lower port.
func (t *tree) farUplinks() (used, spare *end) {
	near, far := t.leaves[0].ends, t.leaves[1].ends
	if near[0].port < near[1].port {
		return far[0], far[1]
	}
	return far[1], far[0]
}

// walk returns the ports by which a directed route enters each hop, as far as it has cables.
func (n *node) walk(route []byte) (entered []*end) {
	for _, port := range route {
		i := slices.IndexFunc(n.ends, func(e *end) bool { return e.port == int(port) })
		if i < 0 {
			break
		}
		entered, n = append(entered, n.ends[i].peer), n.ends[i].peer.node
	}
	return entered
}

// portGUID follows ibsim's rule.
func (n *node) portGUID() ib.GUID {
	if n.isSwitch {
		return n.guid
	}
	return n.guid + 1
}

func (n *node) gid() ib.GID {
	gid := ib.GID{0xFE, 0x80}
	binary.BigEndian.PutUint64(gid[8:], uint64(n.portGUID()))
	return gid
}

// String names the port as ibsim's console does.
func (e *end) String() string { return fmt.Sprintf("%q[%d]", e.node.name, e.port) }

// netFile is the cabling in the form that ibsim reads.
func (t *tree) netFile() string {
	var b strings.Builder
	for _, n := range t.nodes {
		if n.isSwitch {
			fmt.Fprintf(&b, "switchguid=%v\nSwitch %d %q # \"MF0;%[3]s:MSB7800/U1\" enhanced port 0\n", n.guid, switchPorts, n.name)
		} else {
			fmt.Fprintf(&b, "caguid=%v\nCa 1 %q # \"%[2]s mlx5_0\"\n", n.guid, n.name)
		}
		for _, e := range n.ends {
			fmt.Fprintf(&b, "[%d] %v # lid 0 %s\n", e.port, e.peer, cmp.Or(e.rate, e.peer.rate, "4xEDR"))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// lidFile is OpenSM's guid2lid, which makes it assign the LIDs that were drawn.
func (t *tree) lidFile() string {
	var b strings.Builder
	for _, n := range t.nodes {
		fmt.Fprintf(&b, "%v 0x%04x 0x%04[2]x\n\n", n.portGUID(), uint16(n.lid))
	}
	return b.String()
}
