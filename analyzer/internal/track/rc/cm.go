package rc

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// cmMessages are decoded into again and again.
type cmMessages struct {
	// transaction is that of the message in hand. All from a REQ to its RTU or REJ share one.
	transaction uint64

	req     cm.REQ
	mra     cm.MRA
	rej     cm.REJ
	rep     cm.REP
	rtu     cm.RTU
	dreq    cm.DREQ
	drep    cm.DREP
	sidrReq cm.SIDRREQ
	sidrRep cm.SIDRREP
}

// A short snap length cuts CM messages. These are the bytes, after the MAD header,
// that a message needs to be followed at all, to name its QP, and for its parameters to count.
const (
	commIDsEnd, reasonEnd  = 8, 12
	reqQPEnd, reqParamsEnd = 36, 96
	repQPEnd, repParamsEnd = 20, 28
	dreqQPEnd              = 11
)

// AddCM follows a CM message, of which have bytes were captured and the rest is zeros.
// It reports whether they were enough to say what the message means.
func (t *Tracker) AddCM(p *packet.Packet, at record.Moment, header *mad.MAD, have int) (enough bool) {
	t.makeRoom()
	t.pairOf(record.HostPair{Src: p.Src, Dst: p.Dst, Tunnel: p.Tunnel}).LastCM = at
	m := &t.cm
	m.transaction, enough = header.TransactionID, true
	decode := func(message cm.Message, need int) bool {
		if enough = have >= need; !enough && have >= commIDsEnd {
			clear(header.Payload[commIDsEnd:]) // half a number would be a wrong one
		}
		return have >= commIDsEnd && message.DecodeFromBytes(header.Payload, gopacket.NilDecodeFeedback) == nil
	}
	switch a := header.Attribute; {
	case a == cm.AttrREQ && decode(&m.req, reqQPEnd):
		t.onREQ(p, at, &m.req, have >= reqParamsEnd)
	case a == cm.AttrMRA && decode(&m.mra, commIDsEnd):
		t.onMRA(p, at, &m.mra)
	case a == cm.AttrREJ && decode(&m.rej, reasonEnd):
		t.onREJ(p, at, &m.rej)
	case a == cm.AttrREP && decode(&m.rep, repQPEnd):
		t.onREP(p, at, &m.rep, have >= repParamsEnd)
	case a == cm.AttrRTU && decode(&m.rtu, commIDsEnd):
		t.onRTU(p, at, &m.rtu)
	case a == cm.AttrDREQ && decode(&m.dreq, dreqQPEnd):
		t.onDREQ(p, at, &m.dreq)
	case a == cm.AttrDREP && decode(&m.drep, commIDsEnd):
		t.onDREP(p, at, &m.drep)
	case a == cm.AttrSIDRREQ && decode(&m.sidrReq, commIDsEnd):
		t.onSIDRRequest(p, at, &m.sidrReq)
	case a == cm.AttrSIDRREP && decode(&m.sidrRep, commIDsEnd):
		t.onSIDRReply(p, at, &m.sidrRep)
	}
	return enough
}

// step records a message and reports whether it is the first of its kind.
func (t *Tracker) step(u *setup, s record.Step, from record.Role, at record.Moment) bool {
	first := u.Add(s, at)
	if t.Replay && !u.Datagram {
		t.Sighting = record.Sighting{Origin: u.Origin | record.Origin(from), Event: s.Event(at, from, !first)}
	}
	return first
}

// requested returns the handshake that a REQ or SIDR request belongs to, and whether it is new.
func (t *Tracker) requested(p *packet.Packet, at record.Moment, id uint32, datagram bool) (*setup, bool) {
	u, r := t.findSetupOfSender(p, id)
	if u == nil || r != record.Client || u.transaction != t.cm.transaction && (u.Saw(record.REQ) || u.closed && at.Since(u.Began()) > mirrorShuffle) {
		u = t.setups.begin(p, at, record.Client)
		u.Datagram = datagram
		t.register(u, record.Client, id)
	}
	u.transaction = t.cm.transaction
	first := t.step(u, record.REQ, record.Client, at)
	u.BadICRC = p.CRC == packet.CRCBad && (first || u.BadICRC)
	t.Stalled = t.Stalled || !first
	return u, first
}

func (t *Tracker) onREQ(p *packet.Packet, at record.Moment, m *cm.REQ, whole bool) {
	u, first := t.requested(p, at, m.LocalCommID, false)
	if !first {
		return
	}
	u.qps[record.Client] = m.LocalQPN
	u.Offer = record.Offer{
		PSN: m.StartingPSN, VendorID: m.VendorID, PKey: m.PKey, MTU: m.MTU,
		ACKTimeout: m.Primary.ACKTimeout, CMTimeout: m.RemoteCMTimeout,
		Retries: m.RetryCount, RNRRetries: m.RNRRetryCount, CMRetries: m.MaxCMRetries,
		ResponderResources: m.ResponderResources, InitiatorDepth: m.InitiatorDepth,
		TrafficClass: m.Primary.TrafficClass, HopLimit: m.Primary.HopLimit, SL: m.Primary.SL,
		FlowControl: m.FlowControl, SRQ: m.SRQ, Known: whole,
	}
	switch {
	case m.IsXRC():
		u.transport = bth.XRC
	case m.Transport == cm.TransportUC:
		u.transport = bth.UC
	}
	ip, private, hasIP := m.IPHeader()
	if !hasIP {
		private = m.PrivateData
	}
	u.name(m.ServiceID, ip, private)
	if u.Saw(record.REP) {
		t.attach(u, at, true)
	}
	if p.Fabric == packet.InfiniBand && whole {
		var client, server packet.Addr
		if hasIP {
			client, server = packet.AddrOfIP(ip.Src), packet.AddrOfIP(ip.Dst)
		}
		u.SetAliases(record.Client, [2]packet.Addr{packet.AddrOfGID(m.Primary.LocalGID), client})
		u.SetAliases(record.Server, [2]packet.Addr{packet.AddrOfGID(m.Primary.RemoteGID), server})
	}
}

// name records which service a request is for.
func (u *setup) name(service cm.ServiceID, ip cm.IPHeader, private []byte) {
	if u.Service = service; service.IsRDMACM() {
		u.ports = [2]uint16{ip.SrcPort, service.Port()}
	}
	u.service = ulp.Identify(uint64(service), u.ports[record.Server], private)
	u.SetPrivate(ulp.Request, private)
}

// answered returns the handshake that a server's message belongs to. It begins one if the REQ was missed.
func (t *Tracker) answered(p *packet.Packet, at record.Moment, clientID uint32) (*setup, record.Role) {
	u, sender := t.findSetup(p, clientID)
	if u == nil {
		u, sender = t.setups.begin(p, at, record.Server), record.Server
		u.transaction = t.cm.transaction
		t.register(u, record.Client, clientID)
	}
	return u, sender
}

func (t *Tracker) onMRA(p *packet.Packet, at record.Moment, m *cm.MRA) {
	u, sender := t.findSetup(p, m.RemoteCommID)
	if m.Subject == cm.SubjectREQ {
		u, sender = t.answered(p, at, m.RemoteCommID)
	}
	if u != nil && m.Subject != cm.SubjectOther && t.step(u, record.MRA, sender, at) {
		u.Delayer = sender
	}
}

func (t *Tracker) onREJ(p *packet.Packet, at record.Moment, m *cm.REJ) {
	u, sender := t.findSetup(p, m.RemoteCommID)
	if u == nil && m.Subject == cm.SubjectREQ && m.RemoteCommID != 0 {
		u, sender = t.answered(p, at, m.RemoteCommID)
	} else if u == nil {
		// A client that gave up knows no other ID than its own.
		if u, sender = t.findSetupOfSender(p, m.LocalCommID); u == nil {
			u, sender = t.setups.begin(p, at, record.Client), record.Client
			t.register(u, record.Client, m.LocalCommID)
		}
	}
	if u.Saw(record.DREQ) {
		return
	}
	if t.step(u, record.REJ, sender, at) {
		u.Rejecter, u.Reason = sender, m.Reason
		u.SetPrivate(ulp.Reject, m.PrivateData)
		t.close(u)
	}
}

func (t *Tracker) onREP(p *packet.Packet, at record.Moment, m *cm.REP, whole bool) {
	u, sender := t.answered(p, at, m.RemoteCommID)
	if sender != record.Server || !t.step(u, record.REP, record.Server, at) {
		return
	}
	t.register(u, record.Server, m.LocalCommID)
	if u.qps[record.Server] = m.LocalQPN; u.transport == bth.XRC || m.LocalQPN == 0 {
		u.qps[record.Server] = ib.QPN(m.LocalEECN)
	}
	u.Accept = record.Accept{
		PSN: m.StartingPSN, VendorID: m.VendorID, ACKDelay: m.TargetACKDelay, RNRRetries: m.RNRRetryCount,
		ResponderResources: m.ResponderResources, InitiatorDepth: m.InitiatorDepth,
		FlowControl: m.FlowControl, SRQ: m.SRQ, Known: whole,
	}
	u.SetPrivate(ulp.Reply, m.PrivateData)
	t.attach(u, at, true)
}

func (t *Tracker) onRTU(p *packet.Packet, at record.Moment, m *cm.RTU) {
	if u, sender := t.findSetupOfSender(p, m.LocalCommID); u != nil && sender == record.Client && t.step(u, record.RTU, record.Client, at) {
		t.register(u, record.Server, m.RemoteCommID)
		t.attach(u, at, true)
	}
}

func (t *Tracker) onDREQ(p *packet.Packet, at record.Moment, m *cm.DREQ) {
	u, sender := t.findSetup(p, m.RemoteCommID)
	if u == nil {
		u, sender = t.findSetupOfSender(p, m.LocalCommID)
	}
	if u == nil {
		// The capture began after the handshake, or cut it.
		if sender = record.Client; t.spokeSecond(flowKey{p.Src, p.Dst, p.Tunnel, m.RemoteQPN}) {
			sender = record.Server
		}
		u = t.setups.begin(p, at, sender)
	}
	if u.Saw(record.DREQ) && sender != u.Closer {
		t.crossDREQ(u, sender, at)
		return
	}
	if t.step(u, record.DREQ, sender, at) {
		u.Closer = sender
		t.register(u, sender, m.LocalCommID)
		t.register(u, sender.Peer(), m.RemoteCommID)
		if u.qps[sender.Peer()] == 0 {
			u.qps[sender.Peer()] = m.RemoteQPN
		}
		t.attach(u, at, false)
	}
}

// crossDREQ handles both sides disconnecting at once, when each DREQ is as good as a response to the other.
func (t *Tracker) crossDREQ(u *setup, sender record.Role, at record.Moment) {
	u.Crossed++
	u.AddFrame(at.Frame)
	if t.Replay {
		t.Sighting = record.Sighting{Origin: u.Origin | record.Origin(sender), Event: record.DREQ.Event(at, sender, false)}
	}
}

// spokeSecond reports whether the flow's peer sent a request before the flow did.
func (t *Tracker) spokeSecond(key flowKey) bool {
	f := t.flows.find(key)
	return f != nil && f.spokeSecond()
}

func (t *Tracker) onDREP(p *packet.Packet, at record.Moment, m *cm.DREP) {
	u, sender := t.findSetup(p, m.RemoteCommID)
	if u == nil {
		return
	}
	if !u.Saw(record.DREQ) && !u.Saw(record.DREP) {
		u.Closer = sender.Peer()
	}
	t.step(u, record.DREP, sender, at)
	t.close(u)
}

func (t *Tracker) onSIDRRequest(p *packet.Packet, at record.Moment, m *cm.SIDRREQ) {
	if u, first := t.requested(p, at, m.RequestID, true); first {
		ip, private, hasIP := m.IPHeader()
		if !hasIP {
			private = m.PrivateData
		}
		u.name(m.ServiceID, ip, private)
	}
}

func (t *Tracker) onSIDRReply(p *packet.Packet, at record.Moment, m *cm.SIDRREP) {
	u, sender := t.findSetup(p, m.RequestID)
	if u == nil || !u.Datagram || u.closed {
		return
	}
	if u.Status = m.Status; m.Status == cm.SIDRSuccess {
		t.step(u, record.REP, sender, at)
	} else {
		t.step(u, record.REJ, sender, at)
		u.Rejecter = sender
		u.SetPrivate(ulp.Reject, m.PrivateData)
	}
	t.close(u)
}
