package evidence

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Site is what a Subnet case is about. One of its fields is set.
type Site struct {
	// Port is an end of a cable: a switch's, if the other is not.
	Port *record.Port
	// Twins are two cables that lead to one port of one node.
	Twins *Twins
	// BadKeys are one node's traps about M_Keys, none of them for a request of the capture.
	BadKeys  []*record.Notice
	Handover *Handover
}

// fabric is what is worked out once of a vantage point's subnet.
type fabric struct {
	*record.Topology
	// traps are by their issuer, in order, and service has the SA's reports that a port has left or come.
	traps   map[*record.Node][]*record.Notice
	service map[*record.Port][]*record.Notice
	// outages is filled on demand.
	outages map[*record.Port][]Outage
	// badKeys are the traps about M_Keys, in order.
	badKeys []*record.Notice
	losses  map[*record.Port]*Loss
	// whole is set if nothing shows that the capture missed a MAD.
	whole bool
	// silent has the directed routes at whose end a request went unanswered.
	silent map[record.Route]bool
}

func (j *Job) fabric(s *record.Snapshot) *fabric {
	if f := j.fabrics[s]; f != nil {
		return f
	}
	t := &s.Topology
	f := &fabric{
		Topology: t, traps: map[*record.Node][]*record.Notice{}, service: map[*record.Port][]*record.Notice{}, outages: map[*record.Port][]Outage{},
		losses: findLosses(&s.Subnet), whole: seesEveryMAD(s), silent: map[record.Route]bool{},
	}
	for i := range t.Traps {
		if n := &t.Traps[i]; n.Generic && n.Issuer != nil {
			if f.traps[n.Issuer.Node] = append(f.traps[n.Issuer.Node], n); n.Trap == mad.TrapBadMKey {
				f.badKeys = append(f.badKeys, n)
			}
		}
	}
	for i := range t.Reports {
		if n := &t.Reports[i]; n.Generic && (n.Trap == mad.TrapGIDOutOfService || n.Trap == mad.TrapGIDInService) {
			p := t.PortOfGID(n.Event.GID)
			f.service[p] = append(f.service[p], n)
		}
	}
	if j.fabrics == nil {
		j.fabrics = map[*record.Snapshot]*fabric{}
	}
	j.fabrics[s] = f
	return f
}

func (c *Case) fabric() *fabric { return c.job.fabric(c.At) }

// Topology is the subnet as the case's capture showed it.
func (c *Case) Topology() *record.Topology { return &c.At.Topology }

// Traps returns those of some kinds that a node sent.
func (c *Case) Traps(n *record.Node, kinds ...mad.Trap) []*record.Notice {
	return slices.DeleteFunc(slices.Clone(c.fabric().traps[n]), func(t *record.Notice) bool { return !slices.Contains(kinds, t.Trap) })
}

// SeesEveryMAD is whether the capture can be taken to hold all the management datagrams of its port.
func (c *Case) SeesEveryMAD() Fact { return Proven(c.fabric().whole, Missed) }

// subnetCases returns, of a whole capture's case, what there is to explain about its subnet and the management of it.
func (c *Case) subnetCases(halted func(record.HostPair) bool) []*Case {
	if len(c.At.Exchanges)+len(c.At.Topology.Nodes) == 0 {
		return nil
	}
	cases, explained := c.managementCases(halted), map[*record.Node]bool{}
	for _, m := range cases {
		if trap := m.BadKeyTrap(); trap != nil {
			explained[trap.Issuer.Node] = true
		}
	}
	for _, trap := range c.fabric().badKeys {
		if n := trap.Issuer.Node; !explained[n] {
			explained[n] = true
			pair := record.HostPair{Src: addressOfLID(trap.Event.LID), Dst: AddressOf(trap.Issuer)}
			cases = append(cases, c.at(&Site{BadKeys: c.Traps(n, mad.TrapBadMKey)}, pair, trap.At).ended(Recovered))
		}
	}
	for _, h := range handovers(c.Topology()) {
		cases = append(cases, c.at(&Site{Handover: h}, pairOf(h.From, h.To), h.At))
	}
	twins := findTwins(c.Topology())
	for _, t := range twins {
		cases = append(cases, c.at(&Site{Twins: t}, pairOf(t.Place(0), t.Place(1)), t.Links[1].Identified.First).ended(Failed))
	}
	if len(twins) > 0 && twins[0].Port.Node.Type == mad.NodeSwitch {
		return cases // two switches have been taken for one, and so have their ports
	}
	return append(cases, c.cableCases()...)
}

func (c *Case) at(site *Site, pair record.HostPair, began record.Moment) *Case {
	there := c.about(Subnet, &record.Stall{Layer: record.MAD, Start: began.Time, End: began.Time})
	there.Site, there.Pair = site, pair
	return there
}

func pairOf(from, to *record.Port) record.HostPair {
	return record.HostPair{Src: AddressOf(from), Dst: AddressOf(to)}
}

func addressOfLID(lid ib.LID) packet.Addr {
	if lid == 0 || lid == ib.PermissiveLID {
		return packet.Addr{}
	}
	return packet.AddrOfLID(lid)
}

// AddressOf returns the LID by which a port is reached or, before it has one, its link-local GID. It is zero if neither is known.
func AddressOf(p *record.Port) packet.Addr {
	if p == nil {
		return packet.Addr{}
	}
	lid, guid := cmp.Or(p.LID, p.Addressed().LID), cmp.Or(p.GUID, p.Addressed().GUID)
	if lid != 0 || guid == 0 {
		return addressOfLID(lid)
	}
	return packet.AddrOfGID(gidOf(ib.GID{0xFE, 0x80}, guid))
}

// gidOf returns a port's GID in the subnet of another.
func gidOf(subnet ib.GID, guid ib.GUID) ib.GID {
	binary.BigEndian.PutUint64(subnet[8:], uint64(guid))
	return subnet
}

// nearEnd returns the end of a port's cable that people know it by: the switch's, or else the one that it was discovered from.
func nearEnd(p *record.Port) *record.Port {
	l := p.Link()
	switch {
	case l == nil || !l.Latest():
		return p
	case l.Ends[0].Node.Type != mad.NodeSwitch && l.Ends[1].Node.Type == mad.NodeSwitch:
		return l.Ends[1]
	}
	return l.Ends[0]
}

// CableEnds returns a port and, if it is known, the other end of its cable.
func CableEnds(p *record.Port) []*record.Port {
	if l := p.Link(); l != nil && l.Latest() {
		return []*record.Port{p, l.Other(p)}
	}
	return []*record.Port{p}
}
