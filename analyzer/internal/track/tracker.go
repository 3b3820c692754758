// Package track records what happened on the wire at one vantage point: flows,
// handshakes and episodes. It holds no prose and passes no judgement; the check
// package does both, from a Snapshot.
//
// A flow is every packet from one address to one QP of another. It carries that
// sender's requests, and its answers to the requests of the flow it is paired
// with. All logic runs on packet time.
package track

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/slab"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ethernet"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/subnet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Config adjusts a Tracker.
type Config struct {
	// IWARPPorts are TCP ports, beyond the well-known ones, on which a SYN counts as RDMA.
	IWARPPorts []uint16
	// MaxConnections bounds the finished connections that are kept, and likewise the open ones.
	MaxConnections int
	// Trails keeps the latest packets of connections, for input that cannot be read twice.
	Trails bool
	// Replay marks a second reading, which yields a Sighting for each packet.
	// Restarts is then the first reading's Snapshot.Restarts.
	Replay   bool
	Restarts map[record.Ref]bool
}

// Tracker follows the packets of one vantage point. One goroutine owns it.
type Tracker struct {
	config Config
	now    int64
	// census counts the file that is being read; censuses has it and those before.
	census   *Census
	censuses []*Census

	flows flowTable
	// expected is probably the flow of the packet in hand; see AddAll.
	expected   *flow
	spare      []*flow
	fresh      slab.Slab[flow]
	routes     map[record.HostPair]*route
	lastRoute  *route
	setups     setups
	finished   archive
	duplicates duplicateFilter
	subnet     subnet.Tracker
	ethernet   ethernet.Tracker
	streams    streams

	// These budgets are shared by all flows; see limits.go.
	windowSlots, trails, scanCredit int
	restarts                        map[record.Ref]bool
	evicted                         [tables]uint64
	troubled                        bool // some episode has begun

	sighting Sighting

	header mad.MAD
	padded [mad.Len]byte
	cm     cmMessages
}

// New returns a tracker whose frames belong to capture 0 until StartCapture says otherwise.
func New(config Config) *Tracker {
	if config.MaxConnections <= 0 {
		config.MaxConnections = DefaultMaxConnections
	}
	t := &Tracker{
		config: config, routes: map[record.HostPair]*route{}, restarts: map[record.Ref]bool{},
		windowSlots: sharedWindowSlots, trails: maxTrails, scanCredit: initialScanCredit,
	}
	t.flows.table, t.setups.byID = newTable[flow](), newTable[setup]()
	limit := config.MaxConnections
	t.fresh.Limit, t.setups.handshakes.Limit = limit, limit
	t.finished.records.connections.Limit, t.finished.records.requests.Limit = limit, limit
	t.StartCapture(0)
	return t
}

// StartCapture says which capture the following frames are from. Rotated parts
// of one capture go to one tracker, in order.
func (t *Tracker) StartCapture(index int) {
	if t.census == nil || t.census.Packets > 0 {
		t.census = new(Census)
		t.censuses = append(t.censuses, t.census)
	}
	t.census.Capture = index
}

// Advance lets time pass without a packet.
func (t *Tracker) Advance(now int64) { t.now = max(t.now, now) }

// Sighting returns what became of the latest packet. It needs Config.Replay.
func (t *Tracker) Sighting() *Sighting { return &t.sighting }

// Add takes in the next packet, whose payload is only borrowed.
func (t *Tracker) Add(p *packet.Packet) {
	at := record.Moment{Frame: record.NewRef(t.census.Capture, p.Frame), Time: p.Time}
	t.now = max(t.now, p.Time)
	t.census.count(p, at)
	t.sighting.Origin = 0
	if len(t.finished.connections) > t.config.MaxConnections {
		t.evictFinished()
	}
	switch p.Kind {
	case packet.KindRDMA:
		t.addRDMA(p, at)
	case packet.KindTCP:
		t.ethernet.AddTCP(p, at, t.troubled)
		t.streams.add(t, p, at)
	case packet.KindICMP:
		t.ethernet.AddICMP(p, at)
	case packet.KindNeighbor:
		t.ethernet.AddNeighbor(p, at)
	case packet.KindPause:
		t.ethernet.AddPause(p, at)
	}
}

func (t *Tracker) addRDMA(p *packet.Packet, at record.Moment) {
	if t.flows.count >= 2*t.config.MaxConnections || t.setups.byID.count >= 2*t.config.MaxConnections {
		t.evictOpen()
	}
	switch transport := p.Opcode.Transport(); {
	case p.Opcode.IsCNP():
		t.addCNP(p, at)
	case !p.Opcode.Known() || transport == bth.RD:
		// Vendors' transports reuse the RD opcodes, and no RC rule holds for either.
		t.census.Unjudged.Add(1, at)
	case transport != bth.UD:
		t.addConnected(p, at)
	case t.duplicates.isCopy(p, at, 0):
		t.census.Duplicates.Add(1, at)
	case p.DestQP == ib.QPSubnetManagement || p.DestQP == ib.QPGeneralServices:
		t.addMAD(p, at)
	}
}

func (t *Tracker) addConnected(p *packet.Packet, at record.Moment) {
	var s Sample
	s.set(p, at)
	f := t.flowOf(p, at)
	answer := s.Operation().IsResponse()
	switch {
	case t.mirrored(f, p, &s, answer):
		t.census.Duplicates.Add(1, at)
		s.Marks |= MarkDuplicate
	case answer:
		f = t.addAnswer(f, p, &s)
	default:
		f = t.addRequest(f, p, &s)
	}
	t.sight(f, &s)
}

// addCNP counts a congestion notification, which names the QP that must slow down.
func (t *Tracker) addCNP(p *packet.Packet, at record.Moment) {
	f := t.flows.find(keyOf(p))
	if f == nil { // the first ACK is yet to come
		f = t.newFlow(keyOf(p), originOf(at.Frame, flowSlot, Client))
	}
	var s Sample
	s.set(p, at)
	// Real CNPs in a row may be identical, so they count as copies only in a capture that has others.
	if t.duplicates.isCopy(p, at, 0) && t.census.Duplicates.Count > 0 {
		s.Marks |= MarkDuplicate
	} else {
		f.hears().CNPs.Add(1, at)
	}
	t.sight(f, &s)
}

func (t *Tracker) sight(f *flow, s *Sample) {
	f.final = s.Frame
	if t.config.Replay {
		t.sighting = Sighting{f.origin, s.event(Client)}
	} else if f.trail != nil && s.Marks&MarkDuplicate == 0 {
		f.trail.add(s)
	}
}

// addMAD hands a management datagram to the tracker of its class.
func (t *Tracker) addMAD(p *packet.Packet, at record.Moment) {
	data := p.Payload
	if len(data) < mad.HeaderLen {
		return
	}
	if len(data) < mad.Len {
		clear(t.padded[copy(t.padded[:], data):])
		data = t.padded[:]
	}
	switch h := &t.header; {
	case h.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil:
	case h.Class != mad.ClassCM:
		t.subnet.Add(p, at, h)
	case h.Method == mad.MethodSend:
		t.addCM(p, at, h, len(p.Payload)-mad.HeaderLen)
	}
}
