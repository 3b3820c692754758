package track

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

// A short snap length cuts CM messages. These are the bytes, after the MAD
// header, that a message needs to be followed at all, and for its parameters to count.
const (
	commIDsEnd, refusalEnd    = 8, 12
	reqQPEnd, reqParamsEnd    = 36, 96
	repQPEnd, repParamsEnd    = 20, 28
	sidrServiceEnd, dreqQPEnd = 16, 11
)

// addCM follows a CM message, of which have bytes were captured and the rest is zeros.
func (t *Tracker) addCM(p *packet.Packet, at record.Moment, header *mad.MAD, have int) {
	m := &t.cm
	decode := func(message cm.Message, need int) bool {
		if have < need {
			t.census.CutCM.Add(1, at)
			return false
		}
		return message.DecodeFromBytes(header.Payload, gopacket.NilDecodeFeedback) == nil
	}
	t.routeOf(record.HostPair{Src: p.Src, Dst: p.Dst, Tunnel: p.Tunnel}).LastCM = at
	switch a := header.Attribute; {
	case a == cm.AttrREQ && decode(&m.req, reqQPEnd):
		t.onREQ(p, at, header.TransactionID, &m.req, have >= reqParamsEnd)
	case a == cm.AttrMRA && decode(&m.mra, commIDsEnd):
		t.onMRA(p, at, &m.mra)
	case a == cm.AttrREJ && decode(&m.rej, refusalEnd):
		t.onREJ(p, at, &m.rej)
	case a == cm.AttrREP && decode(&m.rep, repQPEnd):
		t.onREP(p, at, &m.rep, have >= repParamsEnd)
	case a == cm.AttrRTU && decode(&m.rtu, commIDsEnd):
		t.onRTU(p, at, &m.rtu)
	case a == cm.AttrDREQ && decode(&m.dreq, dreqQPEnd):
		t.onDREQ(p, at, &m.dreq)
	case a == cm.AttrDREP && decode(&m.drep, commIDsEnd):
		t.onDREP(p, at, &m.drep)
	case a == cm.AttrSIDRREQ && decode(&m.sidrReq, sidrServiceEnd):
		t.onSIDRRequest(p, at, header.TransactionID, &m.sidrReq)
	case a == cm.AttrSIDRREP && decode(&m.sidrRep, commIDsEnd):
		t.onSIDRReply(p, at, &m.sidrRep)
	}
}

// step records a message and reports whether it is the first of its kind.
func (t *Tracker) step(u *setup, s Step, from Role, at record.Moment) bool {
	first := u.record(s, at)
	if t.config.Replay && !u.Datagram {
		t.sighting = Sighting{u.origin | Origin(from), s.event(at, from, !first)}
	}
	return first
}

// requested returns the handshake that a REQ or SIDR request belongs to, and whether it is new.
func (t *Tracker) requested(p *packet.Packet, at record.Moment, id uint32, transaction uint64, datagram bool) (*setup, bool) {
	u, r := t.findSetupOfSender(p, id)
	if u == nil || r != Client || u.Saw(REQ) && u.transaction != transaction || !u.Saw(REQ) && u.closed {
		u = t.setups.begin(p, at, Client)
		u.Datagram = datagram
		t.register(u, Client, id)
	}
	u.transaction = transaction
	first := t.step(u, REQ, Client, at)
	u.BadICRC = p.CRC == packet.CRCBad && (first || u.BadICRC)
	t.troubled = t.troubled || !first
	return u, first
}

func (t *Tracker) onREQ(p *packet.Packet, at record.Moment, transaction uint64, m *cm.REQ, whole bool) {
	u, first := t.requested(p, at, m.LocalCommID, transaction, false)
	if !first {
		return
	}
	u.qps[Client] = m.LocalQPN
	u.Offer = Offer{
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
	u.commands = ulp.NewCommands(u.service)
	if p.Fabric == packet.InfiniBand && whole {
		aliases := &u.facts().aliases
		aliases[Client][0], aliases[Server][0] = packet.AddrOfGID(m.Primary.LocalGID), packet.AddrOfGID(m.Primary.RemoteGID)
		if hasIP {
			aliases[Client][1], aliases[Server][1] = packet.AddrOfIP(ip.Src), packet.AddrOfIP(ip.Dst)
		}
	}
}

// name records which service a request is for.
func (u *setup) name(service cm.ServiceID, ip cm.IPHeader, private []byte) {
	if u.Service = service; service.IsRDMACM() {
		u.ports = [2]uint16{ip.SrcPort, service.Port()}
	}
	u.service = ulp.Identify(uint64(service), u.ports[Server], private)
	u.keepPrivate(ulp.Request, private)
}

// answered returns the handshake that a server's message belongs to. It begins one if the REQ was missed.
func (t *Tracker) answered(p *packet.Packet, at record.Moment, clientID uint32) (*setup, Role) {
	u, sender := t.findSetup(p, clientID)
	if u == nil {
		u, sender = t.setups.begin(p, at, Server), Server
		t.register(u, Client, clientID)
	}
	return u, sender
}

func (t *Tracker) onMRA(p *packet.Packet, at record.Moment, m *cm.MRA) {
	if u, sender := t.findSetup(p, m.RemoteCommID); u != nil && m.Subject != cm.SubjectOther && t.step(u, MRA, sender, at) {
		u.Delayer = sender
	}
}

func (t *Tracker) onREJ(p *packet.Packet, at record.Moment, m *cm.REJ) {
	u, sender := t.findSetup(p, m.RemoteCommID)
	if u == nil && m.Subject == cm.SubjectREQ && m.RemoteCommID != 0 {
		u, sender = t.answered(p, at, m.RemoteCommID)
	} else if u == nil {
		u, sender = t.findSetupOfSender(p, m.LocalCommID) // a client that gave up knows no other ID
	}
	if u == nil || u.Saw(DREQ) {
		return
	}
	if t.step(u, REJ, sender, at) {
		u.Rejecter, u.Reason = sender, m.Reason
		u.keepPrivate(ulp.Reject, m.PrivateData)
		t.close(u)
	}
}

func (t *Tracker) onREP(p *packet.Packet, at record.Moment, m *cm.REP, whole bool) {
	u, sender := t.answered(p, at, m.RemoteCommID)
	if sender != Server || !t.step(u, REP, Server, at) {
		return
	}
	t.register(u, Server, m.LocalCommID)
	if u.qps[Server] = m.LocalQPN; u.transport == bth.XRC || m.LocalQPN == 0 {
		u.qps[Server] = ib.QPN(m.LocalEECN)
	}
	u.Accept = Accept{
		PSN: m.StartingPSN, VendorID: m.VendorID, ACKDelay: m.TargetACKDelay, RNRRetries: m.RNRRetryCount,
		ResponderResources: m.ResponderResources, InitiatorDepth: m.InitiatorDepth,
		FlowControl: m.FlowControl, SRQ: m.SRQ, Known: whole,
	}
	u.keepPrivate(ulp.Reply, m.PrivateData)
	t.attach(u, at, true)
}

func (t *Tracker) onRTU(p *packet.Packet, at record.Moment, m *cm.RTU) {
	if u, sender := t.findSetupOfSender(p, m.LocalCommID); u != nil && sender == Client && t.step(u, RTU, Client, at) {
		t.register(u, Server, m.RemoteCommID)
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
		if sender = Client; t.spokeSecond(flowKey{p.Src, p.Dst, p.Tunnel, m.RemoteQPN}) {
			sender = Server
		}
		u = t.setups.begin(p, at, sender)
	}
	if u.Saw(DREQ) && sender != u.Closer {
		t.crossDREQ(u, sender, at)
		return
	}
	if t.step(u, DREQ, sender, at) {
		u.Closer = sender
		t.register(u, sender, m.LocalCommID)
		t.register(u, sender.Peer(), m.RemoteCommID)
		if u.qps[sender.Peer()] == 0 {
			u.qps[sender.Peer()] = m.RemoteQPN
		}
		t.attach(u, at, false)
	}
}

// crossDREQ handles both sides disconnecting at once, when each DREQ is as good as an answer to the other.
func (t *Tracker) crossDREQ(u *setup, sender Role, at record.Moment) {
	u.Crossed++
	u.noteFrame(at.Frame)
	if t.config.Replay {
		t.sighting = Sighting{u.origin | Origin(sender), DREQ.event(at, sender, false)}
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
	if !u.Saw(DREQ) && !u.Saw(DREP) {
		u.Closer = sender.Peer()
	}
	t.step(u, DREP, sender, at)
	t.close(u)
}

func (t *Tracker) onSIDRRequest(p *packet.Packet, at record.Moment, transaction uint64, m *cm.SIDRREQ) {
	if u, first := t.requested(p, at, m.RequestID, transaction, true); first {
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
		t.step(u, REP, sender, at)
	} else {
		t.step(u, REJ, sender, at)
		u.Rejecter = sender
		u.keepPrivate(ulp.Reject, m.PrivateData)
	}
	t.close(u)
}
