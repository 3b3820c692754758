package synthetic

import (
	"encoding"
	"time"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

const (
	managementLane = 15
	// returning is the direction bit of a directed route, which shares the status field.
	returning mad.Status = 0x8000
	// A subnet manager's usual patience.
	smpAttempts = 4
	smpTimeout  = 200 * time.Millisecond
)

// epoch dates the captures that no recording dates.
var epoch = time.Unix(1_700_000_000, 0)

func datagram(t time.Time, route lrh.LRH, transport bth.BTH, header mad.MAD, body gopacket.SerializableLayer) frame {
	route.NextHeader = lrh.NextBTH
	transport.Opcode, transport.PKey, transport.PSN = bth.NewOpcode(bth.UD, bth.SendOnly), ib.DefaultPKey, ib.PSN(header.TransactionID)
	header.BaseVersion = 1
	return newFrame(t, nil, &route, &transport, &header, body)
}

// attribute returns the bytes of a value whose encoding cannot fail.
func attribute(value encoding.BinaryMarshaler) []byte {
	data, _ := value.MarshalBinary()
	return data
}

// nodeInfoExchange is a query along a directed route and its answer, or, if node is nil, its resends.
func nodeInfoExchange(id uint64, ports []byte, node *mad.NodeInfo) []frame {
	start := epoch.Add(time.Duration(id-1) * time.Millisecond)
	smp := func(after time.Duration, method mad.Method, status mad.Status, data []byte) frame {
		const firstHop = 1 << 8
		return datagram(start.Add(after), lrh.LRH{VL: managementLane, SLID: ib.PermissiveLID, DLID: ib.PermissiveLID}, bth.BTH{},
			mad.MAD{
				Class: mad.ClassSMPDirected, ClassVersion: 1, Method: method, Status: status,
				ClassSpecific: firstHop | uint16(len(ports)), TransactionID: id, Attribute: mad.AttrNodeInfo,
			},
			&mad.SMP{DrSLID: ib.PermissiveLID, DrDLID: ib.PermissiveLID, Data: data, InitialPath: append([]byte{0}, ports...)})
	}
	if node != nil {
		return []frame{smp(0, mad.MethodGet, 0, nil), smp(100*time.Microsecond, mad.MethodGetResp, returning, attribute(node))}
	}
	var frames []frame
	for n := range time.Duration(smpAttempts) {
		frames = append(frames, smp(n*smpTimeout, mad.MethodGet, 0, nil))
	}
	return frames
}

func node(guid ib.GUID, kind mad.NodeType, ports uint8) *mad.NodeInfo {
	return &mad.NodeInfo{BaseVersion: 1, ClassVersion: 1, Type: kind, NumPorts: ports, SystemImageGUID: guid, NodeGUID: guid, PortGUID: guid}
}

// sweep is a subnet manager finding a switch and an adapter, and then asking a last port.
func sweep(last *mad.NodeInfo) func([]packet) []frame {
	return func([]packet) []frame {
		frames := nodeInfoExchange(1, []byte{1}, node(1, mad.NodeSwitch, 8))
		frames = append(frames, nodeInfoExchange(2, []byte{1, 2}, node(2, mad.NodeAdapter, 1))...)
		return append(frames, nodeInfoExchange(3, []byte{1, 3}, last)...)
	}
}

// noPathRecord is the subnet administrator knowing no path to a GID, so that no REQ is ever sent.
func noPathRecord([]packet) []frame {
	const host, administrator, unknown ib.LID = 1, 3, 9
	query := &mad.SA{
		ComponentMask: mad.PathMaskDGID | mad.PathMaskSGID,
		Data:          attribute(&mad.PathRecord{DGID: gidOf(unknown), SGID: gidOf(host)}),
	}
	transport := bth.BTH{DestQP: ib.QPGeneralServices, DETH: bth.DETH{QKey: mad.QKey, SourceQP: ib.QPGeneralServices}}
	request := mad.MAD{Class: mad.ClassSA, ClassVersion: 2, Method: mad.MethodGet, TransactionID: 7, Attribute: mad.AttrPathRecord}
	response := request
	response.Method, response.Status = mad.MethodGetResp, mad.StatusSANoRecords
	return []frame{
		datagram(epoch, lrh.LRH{SLID: host, DLID: administrator}, transport, request, query),
		datagram(epoch.Add(time.Millisecond), lrh.LRH{SLID: administrator, DLID: host}, transport, response, query),
	}
}
