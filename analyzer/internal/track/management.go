package track

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Exchange is a management request and its response.
type Exchange struct {
	Question
	Request  Copies
	Response Moment
	Status   mad.Status
	// Empty is set if a table query succeeded and found no record.
	Empty bool
	// Settled is set if the same question later got a good answer.
	Settled bool
}

// Question is what a management request asks, and of whom.
type Question struct {
	From, To packet.Addr
	// Path is a directed route's port numbers, a byte a hop.
	Path      string
	Class     mad.Class
	Method    mad.Method
	Attribute mad.Attribute
	Modifier  uint32
	// DGID and DLID are the destination that a PathRecord query names; either may be zero.
	DGID ib.GID
	DLID ib.LID
}

// Failed reports whether the response was an error, or an empty table of paths.
func (e *Exchange) Failed() bool { return e.Status != 0 || e.Empty }

// transaction matches a response to its request. Directed routes have no usable address.
type transaction struct {
	requester packet.Addr
	id        uint64
	class     mad.Class
}

type management struct {
	open   map[transaction]*Exchange
	failed []Exchange
	recent []Exchange
	// answered holds, for questions that have failed or been repeated, the latest good answer.
	answered map[Question]Moment

	header mad.MAD
	smp    mad.SMP
	sa     mad.SA
	cm     cmMessages
	padded [mad.Len]byte
}

func (t *Tracker) addMAD(p *packet.Packet, at Moment) {
	m := &t.management
	data := p.Payload
	if len(data) < mad.HeaderLen {
		return
	}
	if len(data) < mad.Len {
		clear(m.padded[copy(m.padded[:], data):])
		data = m.padded[:]
	}
	if m.header.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return
	}
	switch h := &m.header; {
	case h.Class == mad.ClassCM:
		if h.Method == mad.MethodSend {
			t.addCM(p, at, h, len(p.Payload)-mad.HeaderLen)
		}
	case h.Method == mad.MethodSend:
	case h.Class == mad.ClassSA && !m.startsTransfer():
	case h.Method.IsResponse() || h.Method == mad.MethodTrapRepress:
		t.onMADResponse(p, at)
	default:
		t.onMADRequest(p, at)
	}
}

// startsTransfer decodes the SA header, and tells a message from the later segments and acknowledgements of one.
func (m *management) startsTransfer() bool {
	if m.sa.DecodeFromBytes(m.header.Payload, gopacket.NilDecodeFeedback) != nil {
		return false
	}
	rmpp := &m.sa.RMPP
	return !rmpp.Active || rmpp.Type == mad.RMPPData && rmpp.First
}

func (m *management) transaction(requester packet.Addr) transaction {
	if m.header.Class == mad.ClassSMPDirected {
		requester = packet.Addr{}
	}
	return transaction{requester, m.header.TransactionID, m.header.Class}
}

func (t *Tracker) onMADRequest(p *packet.Packet, at Moment) {
	m := &t.management
	key, question := m.transaction(p.Src), m.question(p)
	e := m.open[key]
	if e == nil || e.Question != question {
		if len(m.open) >= maxOpenMADs {
			t.evictOpenMADs()
		} else if m.open == nil {
			m.open = map[transaction]*Exchange{}
		}
		e = &Exchange{Question: question, Request: Copies{First: at}}
		m.open[key] = e
	}
	if e.Request.Last, e.Request.Count = at, e.Request.Count+1; e.Request.Count == 2 {
		m.watch(question)
	}
}

func (m *management) question(p *packet.Packet) Question {
	h := &m.header
	q := Question{From: p.Src, To: p.Dst, Class: h.Class, Method: h.Method, Attribute: h.Attribute, Modifier: h.Modifier}
	var path mad.PathRecord
	switch {
	case h.Class == mad.ClassSMPDirected && m.smp.DecodeFromBytes(h.Payload, gopacket.NilDecodeFeedback) == nil:
		_, hops, _ := h.Route()
		q.Path = string(m.smp.InitialPath[1:min(int(hops)+1, len(m.smp.InitialPath))])
	case h.Class == mad.ClassSA && h.Attribute == mad.AttrPathRecord && path.UnmarshalBinary(m.sa.Data) == nil:
		q.DGID, q.DLID = path.DGID, path.DLID
	}
	return q
}

// watch starts looking out for a good answer to a question.
func (m *management) watch(q Question) {
	if m.answered == nil {
		m.answered = map[Question]Moment{}
	}
	if _, watched := m.answered[q]; !watched && len(m.answered) < maxOpenMADs {
		m.answered[q] = Moment{}
	}
}

func (t *Tracker) onMADResponse(p *packet.Packet, at Moment) {
	const saHeaderLen = 20 // all that an empty table's length counts
	m := &t.management
	key := m.transaction(p.Dst)
	e := m.open[key]
	if e == nil {
		return
	}
	delete(m.open, key)
	e.Response, e.Status = at, m.header.Result()
	e.Empty = e.Class == mad.ClassSA && e.Attribute == mad.AttrPathRecord && m.sa.RMPP.Active && m.sa.RMPP.Length == saHeaderLen
	if _, watched := m.answered[e.Question]; watched && !e.Failed() {
		m.answered[e.Question] = at
	}
	switch {
	case !e.Failed():
		if len(m.recent) == 2*recentMADs {
			m.recent = slices.Delete(m.recent, 0, recentMADs)
		}
		m.recent = append(m.recent, *e)
	case len(m.failed) < maxFailedMADs:
		m.watch(e.Question)
		m.failed = append(m.failed, *e)
	default:
		t.evicted[FailedMADs]++
	}
}

// evictOpenMADs forgets the oldest requests, those sent only once first.
func (t *Tracker) evictOpenMADs() {
	open := t.management.open
	keys := slices.SortedFunc(maps.Keys(open), func(a, b transaction) int {
		x, y := &open[a].Request, &open[b].Request
		return cmp.Or(compareBool(x.Count > 1, y.Count > 1), cmp.Compare(x.First.Frame, y.First.Frame))
	})
	for _, key := range keys[:len(keys)/evictionShare] {
		delete(open, key)
		t.evicted[OpenMADs]++
	}
}

func (m *management) exchanges() []Exchange {
	all := slices.Concat(m.failed, m.recent[max(0, len(m.recent)-recentMADs):])
	for _, e := range m.open {
		all = append(all, *e)
	}
	for i := range all {
		good := m.answered[all[i].Question]
		all[i].Settled = good.Seen() && all[i].Request.Last.before(good)
	}
	slices.SortFunc(all, func(a, b Exchange) int {
		return cmp.Or(cmp.Compare(a.Request.First.Time, b.Request.First.Time), cmp.Compare(a.Request.First.Frame, b.Request.First.Frame))
	})
	return all
}
