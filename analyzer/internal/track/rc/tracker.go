// Package rc follows the connected transports (RC, XRC and UC) and the CM handshakes that set them up.
//
// A flow is every packet from one address to one QP of another. It carries that
// sender's requests, and its responses to the requests of the flow it is paired with.
package rc

import (
	"cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/slab"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/collective"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ethernet"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Tracker follows one vantage point.
type Tracker struct {
	*ledger.Ledger
	ethernet *ethernet.Tracker

	flows    flowTable
	ahead    lookahead
	spare    []*flow
	fresh    slab.Slab[flow]
	pairs    map[record.HostPair]*hostPair
	lastPair *hostPair
	setups   setups
	records  records
	cm       cmMessages
	hosts    collective.Tracker

	// These budgets are shared by all flows; see limits.go.
	windowSlots, scanCredit int
	restarts                map[record.Ref]bool

	evictedOpen, evictedPairs uint64
	// unpaired is the time in which responses went unmatched for want of scanCredit.
	unpaired record.Hole
}

// New returns a tracker that has seen nothing yet. It asks eth about pauses.
func New(l *ledger.Ledger, eth *ethernet.Tracker) *Tracker {
	t := &Tracker{
		Ledger: l, ethernet: eth, pairs: map[record.HostPair]*hostPair{}, restarts: map[record.Ref]bool{},
		windowSlots: SharedWindowSlots, scanCredit: cmp.Or(l.ScanCredit, initialScanCredit),
	}
	t.flows.table, t.setups.byID = newTable[flow](), newTable[setup]()
	limit := l.MaxConnections
	t.fresh.Limit, t.setups.handshakes.Limit, t.records.connections.Limit, t.records.requests.Limit = limit, limit, limit, limit
	return t
}

// Add takes in a request or a response.
func (t *Tracker) Add(p *packet.Packet, at record.Moment) {
	t.makeRoom()
	var s record.Sample
	sample(&s, p, at)
	f := t.flowOf(p, at)
	response := s.Operation().IsResponse()
	before := f.standing(response)
	switch {
	case t.mirrored(f, p, &s, response):
		t.Counts.Duplicates.Add(1, at)
		s.Marks |= record.MarkDuplicate
	case response:
		f = t.addResponse(f, p, &s)
	default:
		f = t.addRequest(f, p, &s)
	}
	t.followHosts(f, &s, before)
	t.sight(f, &s)
}

// AddCNP counts a congestion notification, which names the QP that must slow down.
func (t *Tracker) AddCNP(p *packet.Packet, at record.Moment) {
	t.makeRoom()
	f := t.flows.find(keyOf(p))
	if f == nil { // the first ACK is yet to come
		f = t.newFlow(keyOf(p), record.OriginOf(at.Frame, record.FlowSlot, record.Client))
	}
	var s record.Sample
	sample(&s, p, at)
	// Real CNPs in a row may be identical, so they count as copies only in a capture that has others.
	if t.Recent.IsCopy(p, at, record.Moment{}) && t.Counts.Duplicates.Count > 0 {
		s.Marks |= record.MarkDuplicate
	} else if f.feedbackOf().CNPs.Add(1, at); f.peer != nil && f.peer.meter != nil {
		f.peer.meter.Notified(at.Time)
	}
	t.sight(f, &s)
}

func (t *Tracker) sight(f *flow, s *record.Sample) {
	f.final = s.Frame
	if t.Replay {
		t.Sighting = record.Sighting{Origin: f.origin, Event: s.Event(record.Client)}
		t.Sighting.NameCommand(t.Commands.TakeName())
	} else if f.trail != nil && s.Marks&record.MarkDuplicate == 0 {
		f.trail.add(s)
	}
}

// sample fills in a zero Sample. Field by field is three times faster here than a composite literal.
func sample(s *record.Sample, p *packet.Packet, at record.Moment) {
	s.Moment, s.Address, s.PSN, s.Payload, s.Length, s.Key = at, p.Address, p.PSN, p.PayloadLen, p.Length|p.MSN, p.Key
	s.Size, s.Opcode, s.Syndrome, s.AckReq = uint16(min(p.Size, 0xFFFF)), p.Opcode, p.Syndrome, p.Has(packet.AckRequested)
	if p.CRC == packet.CRCBad {
		s.Marks |= record.MarkBadICRC
	}
	if p.Congested() {
		s.Marks |= record.MarkCongested
	}
}
