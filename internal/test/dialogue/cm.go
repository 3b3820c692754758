package dialogue

import (
	"math/bits"

	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// sendCM uses one transaction ID for all of a connection's messages.
func (q *QP) sendCM(m cm.Message) *Packet {
	p := datagram(q.Path, cm.Header(m, uint64(min(q.commID, q.Peer.commID))), m)
	return q.wire.send(p)
}

func edited[M any](m *M, edits []func(*M)) *M {
	for _, edit := range edits {
		edit(m)
	}
	return m
}

func (q *QP) ipHeader() []byte {
	return cm.IPHeader{SrcPort: q.Port, Src: q.From.IP, Dst: q.To.IP}.Append(nil)
}

// REQ asks for a connection, with the values of Linux's RDMA-CM unless they are edited.
func (q *QP) REQ(edits ...func(*cm.REQ)) *Packet {
	return q.sendCM(edited(&cm.REQ{
		LocalCommID: q.commID, ServiceID: cm.NewServiceID(cm.PortSpaceTCP, q.Peer.Port), LocalCAGUID: ib.GUID(q.From.LID),
		LocalQPN: q.Number, StartingPSN: q.Peer.PSN, ResponderResources: 16, InitiatorDepth: 16,
		RemoteCMTimeout: 20, LocalCMTimeout: 20, MaxCMRetries: 15, RetryCount: 7, RNRRetryCount: 7,
		PKey: q.PKey, MTU: ib.MTU(bits.Len(uint(q.MTU)) - 8), PrivateData: q.ipHeader(),
		Primary: cm.Path{
			LocalLID: q.From.LID, RemoteLID: q.To.LID, LocalGID: q.From.gid(), RemoteGID: q.To.gid(),
			TrafficClass: q.TrafficClass, HopLimit: q.HopLimit, ACKTimeout: 14,
		},
	}, edits))
}

// REP accepts a connection.
func (q *QP) REP(edits ...func(*cm.REP)) *Packet {
	return q.sendCM(edited(&cm.REP{
		LocalCommID: q.commID, RemoteCommID: q.Peer.commID, LocalQPN: q.Number, StartingPSN: q.Peer.PSN,
		ResponderResources: 16, InitiatorDepth: 16, RNRRetryCount: 7, LocalCAGUID: ib.GUID(q.From.LID),
	}, edits))
}

// RTU confirms a connection.
func (q *QP) RTU() *Packet {
	return q.sendCM(&cm.RTU{LocalCommID: q.commID, RemoteCommID: q.Peer.commID})
}

// MRA asks the client for patience.
func (q *QP) MRA() *Packet {
	return q.sendCM(&cm.MRA{LocalCommID: q.commID, RemoteCommID: q.Peer.commID, ServiceTimeout: 24})
}

// REJ refuses a REQ.
func (q *QP) REJ(reason cm.RejectReason, edits ...func(*cm.REJ)) *Packet {
	return q.sendCM(edited(&cm.REJ{LocalCommID: q.commID, RemoteCommID: q.Peer.commID, Reason: reason}, edits))
}

// GiveUp withdraws a REQ that has had no REP.
func (q *QP) GiveUp() *Packet {
	return q.sendCM(&cm.REJ{LocalCommID: q.commID, Subject: cm.SubjectOther, Reason: cm.RejectTimeout})
}

// DREQ asks to disconnect.
func (q *QP) DREQ() *Packet {
	return q.sendCM(&cm.DREQ{LocalCommID: q.commID, RemoteCommID: q.Peer.commID, RemoteQPN: q.Peer.Number})
}

// DREP agrees to disconnect.
func (q *QP) DREP() *Packet {
	return q.sendCM(&cm.DREP{LocalCommID: q.commID, RemoteCommID: q.Peer.commID})
}

// Lookup asks for a datagram service, with a SIDR_REQ.
func (q *QP) Lookup() *Packet {
	service := cm.NewServiceID(cm.PortSpaceUDP, q.Peer.Port)
	return q.sendCM(&cm.SIDRREQ{RequestID: q.commID, PKey: q.PKey, ServiceID: service, PrivateData: q.ipHeader()})
}

// LookupReply answers with a SIDR_REP.
func (q *QP) LookupReply(status cm.SIDRStatus) *Packet {
	return q.sendCM(&cm.SIDRREP{RequestID: q.Peer.commID, Status: status, QPN: q.Number})
}

// Connect plays a whole handshake with q as the client, and returns the REQ.
func (q *QP) Connect(edits ...func(*cm.REQ)) *Packet {
	req := q.REQ(edits...)
	q.Peer.REP()
	q.RTU()
	return req
}

// Disconnect plays a whole teardown, and returns the DREQ.
func (q *QP) Disconnect() *Packet {
	dreq := q.DREQ()
	q.Peer.DREP()
	return dreq
}
