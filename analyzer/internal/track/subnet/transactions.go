// Package subnet follows the management datagrams of an InfiniBand subnet.
package subnet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// transaction matches a response to its request. Directed routes have no usable address.
type transaction struct {
	requester packet.Addr
	id        uint64
	class     mad.Class
}

const (
	// MaxOpen is far above what a subnet manager keeps in flight.
	MaxOpen = 1 << 14
	// MaxFailed bounds the failed exchanges that are kept for the report.
	MaxFailed = 1 << 12
	// MaxRecent bounds the others.
	MaxRecent = 1 << 8
	// evictionShare is the part of a full table that goes at once, which spreads the cost of choosing.
	evictionShare = 8
)

// Tracker matches management requests to their responses, and rebuilds the subnet
// from them. The zero value is ready for use.
type Tracker struct {
	open   map[transaction]*record.Exchange
	failed []record.Exchange
	recent []record.Exchange
	// answered holds, for requests that have failed or been repeated, the latest good response.
	answered map[record.MADRequest]record.Moment

	early earlyResponses
	first record.Moment
	// resent has, by their routes, the outward requests that were answered only after being sent again.
	resent map[record.Route]record.Copies

	requests, evictedOpen, evictedFailed uint64

	survey    survey
	datagrams datagrams

	// These are of the MAD in hand.
	header *mad.MAD
	smp    mad.SMP
	sa     mad.SA
}

// Add takes in a MAD of any class but the CM's. What the capture cut off reads as zeros.
func (m *Tracker) Add(p *packet.Packet, at record.Moment, h *mad.MAD) {
	m.header = h
	m.first.KeepFirst(at)
	first := h.Class != mad.ClassSA || m.startsTransfer()
	if h.Class.IsSMP() && m.smp.DecodeFromBytes(h.Payload, gopacket.NilDecodeFeedback) != nil {
		return
	}
	if h.Method.IsResponse() && intact(p) {
		m.survey.addResponse(m.message(p, at))
	}
	switch {
	case h.Method == mad.MethodSend || !first:
	case h.Method.IsResponse() || h.Method == mad.MethodTrapRepress:
		m.onResponse(p, at)
	default:
		m.onRequest(p, at)
	}
}

// Snapshot adds what has been seen to s.
func (m *Tracker) Snapshot(s *record.Subnet) []record.Eviction {
	s.Exchanges, s.Requests, s.Topology = m.exchanges(), m.requests, m.survey.snapshot()
	s.Unmatched, s.Resent = m.early.unmatched, maps.Clone(m.resent)
	s.Topology.Master, s.Topology.MasterAt = s.Topology.LIDs[m.survey.masterLID], m.survey.masterAt
	s.Datagrams = slices.Clone(m.datagrams.flows)
	for _, e := range m.open {
		tally(&s.Topology, e, s.Topology.Target(&e.MADRequest))
	}
	return append([]record.Eviction{
		{Table: "open MADs", Limit: MaxOpen, Count: m.evictedOpen},
		{Table: "failed MADs", Limit: MaxFailed, Count: m.evictedFailed},
		{Table: "datagram flows", Limit: maxFlows, Count: m.datagrams.refused},
	}, m.survey.evictions()...)
}

// intact reports whether all of the MAD's fields can be believed.
func intact(p *packet.Packet) bool {
	return p.Fabric == packet.InfiniBand && len(p.Payload) >= mad.Len && p.CRC != packet.CRCBad
}

func (m *Tracker) message(p *packet.Packet, at record.Moment) message {
	from, _ := p.Src.LID()
	to, _ := p.Dst.LID()
	return message{m.header, &m.smp, &m.sa, from, to, at}
}

// startsTransfer decodes the SA header, and tells a message from the later segments and acknowledgements of one.
func (m *Tracker) startsTransfer() bool {
	if m.sa.DecodeFromBytes(m.header.Payload, gopacket.NilDecodeFeedback) != nil {
		return false
	}
	rmpp := &m.sa.RMPP
	return !rmpp.Active || rmpp.Type == mad.RMPPData && rmpp.First
}

func (m *Tracker) transaction(requester packet.Addr) transaction {
	if m.header.Class == mad.ClassSMPDirected {
		requester = packet.Addr{}
	}
	return transaction{requester, m.header.TransactionID, m.header.Class}
}

func (m *Tracker) onRequest(p *packet.Packet, at record.Moment) {
	key, question := m.transaction(p.Src), m.question(p)
	e := m.open[key]
	if e == nil || e.MADRequest != question {
		if len(m.open) >= MaxOpen {
			m.evictOpen()
		} else if m.open == nil {
			m.open = map[transaction]*record.Exchange{}
		}
		e = &record.Exchange{MADRequest: question, Request: record.Copies{First: at}}
		if question.Class == mad.ClassSA && question.Attribute == mad.AttrMCMemberRecord && e.Member.UnmarshalBinary(m.sa.Data) == nil {
			e.Mask = m.sa.ComponentMask
		}
		m.open[key] = e
		m.requests++
	}
	if e.Request.Last, e.Request.Count = at, e.Request.Count+1; e.Request.Count == 2 {
		m.watch(question)
	}
	if intact(p) {
		m.survey.addRequest(m.message(p, at), e)
	}
	if r, early := m.early.take(key, e.Attribute, at); early {
		m.finish(key, e, r)
	}
}

func (m *Tracker) question(p *packet.Packet) record.MADRequest {
	h := m.header
	q := record.MADRequest{From: p.Src, To: p.Dst, Class: h.Class, Method: h.Method, Attribute: h.Attribute, Modifier: h.Modifier}
	var (
		path   mad.PathRecord
		member mad.MCMemberRecord
	)
	switch {
	case h.Class == mad.ClassSMPDirected:
		if q.Routing = record.RoutedElsewhere; intact(p) {
			q.Routing = routing(h, &m.smp)
		}
		_, hops, _ := h.Route()
		q.Path = string(m.smp.InitialPath[1:min(int(hops)+1, len(m.smp.InitialPath))])
	case h.Class == mad.ClassSA && h.Attribute == mad.AttrPathRecord && path.UnmarshalBinary(m.sa.Data) == nil:
		q.DGID, q.DLID = path.DGID, path.DLID
	case h.Class == mad.ClassSA && h.Attribute == mad.AttrMCMemberRecord && member.UnmarshalBinary(m.sa.Data) == nil:
		q.MGID = member.MGID
	}
	return q
}

// watch starts looking out for a good answer to a question.
func (m *Tracker) watch(q record.MADRequest) {
	if m.answered == nil {
		m.answered = map[record.MADRequest]record.Moment{}
	}
	if _, watched := m.answered[q]; !watched && len(m.answered) < MaxOpen {
		m.answered[q] = record.Moment{}
	}
}

func (m *Tracker) onResponse(p *packet.Packet, at record.Moment) {
	const saHeaderLen = 20 // all that an empty table's length counts
	h, key := m.header, m.transaction(p.Dst)
	r := response{at: at, attribute: h.Attribute, status: h.Result()}
	r.noRecords = h.Class == mad.ClassSA && m.sa.RMPP.Active && m.sa.RMPP.Length == saHeaderLen
	if e := m.open[key]; e != nil {
		m.finish(key, e, r)
	} else {
		m.early.add(key, r, m.requests >= inFlight || at.Since(m.first) > maxSkew)
	}
}

func (m *Tracker) finish(key transaction, e *record.Exchange, r response) {
	delete(m.open, key)
	e.Response, e.Status, e.Empty = r.at, r.status, r.noRecords && e.Attribute == mad.AttrPathRecord
	if m.survey.close(e); e.Request.Count > 1 {
		m.early.keep(key, response{taken: true})
		if route := record.Route(e.Path); e.Routing == record.RoutedOutward {
			putWithin(&m.survey.budget, resentRoutes, &m.resent, route, m.resent[route].Joined(once(e.Request.First)))
		}
	}
	if _, watched := m.answered[e.MADRequest]; watched && !e.Failed() {
		m.answered[e.MADRequest] = r.at
	}
	switch {
	case !e.Failed():
		if len(m.recent) == 2*MaxRecent {
			m.recent = slices.Delete(m.recent, 0, MaxRecent)
		}
		m.recent = append(m.recent, *e)
	case len(m.failed) < MaxFailed:
		m.watch(e.MADRequest)
		m.failed = append(m.failed, *e)
	default:
		m.evictedFailed++
	}
}

// evictOpen forgets the oldest requests, those sent only once first.
func (m *Tracker) evictOpen() {
	open := m.open
	keys := slices.SortedFunc(maps.Keys(open), func(a, b transaction) int {
		x, y := &open[a].Request, &open[b].Request
		return cmp.Or(cmp.Compare(min(x.Count, 2), min(y.Count, 2)), cmp.Compare(x.First.Frame, y.First.Frame))
	})
	for _, key := range keys[:len(keys)/evictionShare] {
		m.survey.close(open[key])
		delete(open, key)
		m.evictedOpen++
	}
}

func (m *Tracker) exchanges() []record.Exchange {
	all := slices.Concat(m.failed, m.recent[max(0, len(m.recent)-MaxRecent):])
	for _, e := range m.open {
		all = append(all, *e)
	}
	for i := range all {
		good := m.answered[all[i].MADRequest]
		all[i].Settled = good.Seen() && all[i].Request.Last.Before(good)
	}
	slices.SortFunc(all, func(a, b record.Exchange) int {
		return cmp.Or(cmp.Compare(a.Request.First.Time, b.Request.First.Time), cmp.Compare(a.Request.First.Frame, b.Request.First.Frame))
	})
	return all
}
