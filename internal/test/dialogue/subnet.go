package dialogue

import (
	"encoding"
	"slices"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Route is the ports by which a directed route leaves and enters at each hop, in turn.
type Route []byte

// Then returns a route that is one hop longer.
func (r Route) Then(exit, entry byte) Route { return append(slices.Clip(r), exit, entry) }

func marshal(attribute encoding.BinaryMarshaler) []byte {
	data, err := attribute.MarshalBinary()
	must(err)
	return data
}

// Direct sends an SMP along a directed route. value is nil in a Get.
func (h *Host) Direct(r Route, attribute mad.Attribute, modifier uint32, value encoding.BinaryMarshaler) *Packet {
	const firstHop = 1 << 8
	smp := &mad.SMP{DrSLID: ib.PermissiveLID, DrDLID: ib.PermissiveLID, InitialPath: []byte{0}, ReturnPath: []byte{0}}
	for hop := range slices.Chunk(r, 2) {
		smp.InitialPath, smp.ReturnPath = append(smp.InitialPath, hop[0]), append(smp.ReturnPath, hop[1])
	}
	header := mad.MAD{Class: mad.ClassSMPDirected, Method: mad.MethodGet, Attribute: attribute, Modifier: modifier, ClassSpecific: firstHop | uint16(len(r)/2)}
	if value != nil {
		header.Method, smp.Data = mad.MethodSet, marshal(value)
	}
	return h.query(h.wire.Host(int(ib.PermissiveLID)), header, smp)
}

// Answer replies to an SMP or an SA request with a value.
func (w *Wire) Answer(request *Packet, value encoding.BinaryMarshaler) *Packet {
	asked := *request
	switch body := request.body[1].(type) {
	case *mad.SMP:
		smp := *body
		smp.Data = marshal(value)
		asked.body = []gopacket.SerializableLayer{request.body[0], &smp}
	case *mad.SA:
		asked.body = []gopacket.SerializableLayer{request.body[0], &mad.SA{ComponentMask: body.ComponentMask, Data: marshal(value)}}
	}
	return request.To.Reply(&asked, 0)
}

// Trap sends a generic notice to a subnet manager.
func (h *Host) Trap(manager *Host, trap mad.Trap, details ...byte) *Packet {
	notice := &mad.Notice{Generic: true, Trap: trap, IssuerLID: h.LID}
	copy(notice.Details[:], details)
	return h.query(manager, mad.MAD{Class: mad.ClassSMP, Method: mad.MethodTrap, Attribute: mad.AttrNotice}, &mad.SMP{Data: marshal(notice)})
}

// Notify tells a subscriber that a host has come into service, or gone out of it.
func (h *Host) Notify(subscriber *Host, trap mad.Trap, about *Host) *Packet {
	const gidAt = 6
	notice, gid := &mad.Notice{Generic: true, Trap: trap, IssuerLID: h.LID}, about.gid()
	copy(notice.Details[gidAt:], gid[:])
	header := mad.MAD{Class: mad.ClassSA, ClassVersion: 2, Method: mad.MethodReport, Attribute: mad.AttrNotice}
	return h.query(subscriber, header, &mad.SA{Data: marshal(notice)})
}

// ReadCounters asks a node for a port's counters, and returns its answer.
func (h *Host) ReadCounters(node *Host, counters mad.PortCounters) *Packet {
	return node.Reply(h.query(node, mad.MAD{Class: mad.ClassPerformance, Method: mad.MethodGet, Attribute: mad.AttrPortCounters}, &counters), 0)
}

// Join asks the subnet administrator for membership of a multicast group.
func (h *Host) Join(administrator *Host, member mad.MCMemberRecord, mask uint64) *Packet {
	member.PortGID = h.gid()
	header := mad.MAD{Class: mad.ClassSA, ClassVersion: 2, Method: mad.MethodSet, Attribute: mad.AttrMCMemberRecord}
	return h.query(administrator, header, &mad.SA{ComponentMask: mask, Data: marshal(&member)})
}
