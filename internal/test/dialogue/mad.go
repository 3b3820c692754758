package dialogue

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func datagram(path Path, header *mad.MAD, body gopacket.SerializableLayer) Packet {
	qp, key := ib.QPGeneralServices, uint32(mad.QKey)
	if header.Class.IsSMP() {
		qp, key = ib.QPSubnetManagement, 0
	}
	return Packet{
		Path: path, body: []gopacket.SerializableLayer{header, body},
		BTH: bth.BTH{Opcode: bth.NewOpcode(bth.UD, bth.SendOnly), PKey: ib.DefaultPKey, DestQP: qp, DETH: bth.DETH{QKey: key, SourceQP: qp}},
	}
}

func (h *Host) query(to *Host, header mad.MAD, body gopacket.SerializableLayer) *Packet {
	h.queries++
	header.BaseVersion, header.ClassVersion, header.TransactionID = 1, max(1, header.ClassVersion), h.queries
	return h.wire.send(datagram(h.pathTo(to), &header, body))
}

// Query sends a management request with no data, under a new transaction ID.
func (h *Host) Query(to *Host, class mad.Class, method mad.Method, attribute mad.Attribute) *Packet {
	return h.query(to, mad.MAD{Class: class, Method: method, Attribute: attribute}, gopacket.Payload(zeros[:mad.DataLen]))
}

// Discover asks for the NodeInfo of whatever lies behind a directed route's ports.
func (h *Host) Discover(to *Host, ports ...byte) *Packet {
	header := mad.MAD{Class: mad.ClassSMPDirected, Method: mad.MethodGet, Attribute: mad.AttrNodeInfo, ClassSpecific: uint16(len(ports))}
	return h.query(to, header, &mad.SMP{DrSLID: ib.PermissiveLID, DrDLID: ib.PermissiveLID, InitialPath: append([]byte{0}, ports...)})
}

// AskPath asks the subnet administrator for the path to a host.
func (h *Host) AskPath(administrator, to *Host) *Packet {
	record, err := (&mad.PathRecord{SGID: h.gid(), DGID: to.gid()}).MarshalBinary()
	must(err)
	header := mad.MAD{Class: mad.ClassSA, ClassVersion: 2, Method: mad.MethodGet, Attribute: mad.AttrPathRecord}
	return h.query(administrator, header, &mad.SA{ComponentMask: mad.PathMaskSGID | mad.PathMaskDGID, Data: record})
}

// Reply answers a Get or a Set.
func (h *Host) Reply(request *Packet, status mad.Status) *Packet {
	const returning = 0x8000
	header := *request.body[0].(*mad.MAD)
	if header.Method, header.Status = mad.MethodGetResp, status; header.Class == mad.ClassSMPDirected {
		header.Status |= returning
	}
	return h.wire.send(datagram(h.pathTo(request.From), &header, request.body[1]))
}
