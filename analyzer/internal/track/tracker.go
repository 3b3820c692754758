// Package track records what happened at one vantage point. It hands each packet to the
// tracker of its protocol, and gathers what they have seen in a snapshot. Trackers hold
// no prose and name no cause, and all their logic runs on packet time.
package track

import (
	"hash/crc32"
	"iter"
	"slices"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ethernet"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/rc"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/sflow"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/subnet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// defaultMaxConnections is above the QP count of the largest jobs' hosts.
const defaultMaxConnections = 250_000

// Config adjusts a Tracker.
type Config = ledger.Config

// Tracker follows the packets of one vantage point. One goroutine owns it.
type Tracker struct {
	now      int64
	rc       *rc.Tracker
	iwarp    iwarp.Tracker
	subnet   subnet.Tracker
	ethernet ethernet.Tracker
	sflow    sflow.Tracker

	files []*record.CaptureCounts
	// forgotten counts, by the first frame of a connection, those evicted just before it, so that numbers stay put.
	forgotten map[record.Ref]int
	evicted   uint64
	// dropsUntil is the time up to which the sniffer has reported its drops, and cut the time of the packets cut too short.
	dropsUntil int64
	cut        record.Hole

	header mad.MAD
	padded [mad.Len]byte
	ledger ledger.Ledger
}

// New returns a tracker whose frames belong to capture 0 until StartCapture says otherwise.
func New(config Config) *Tracker {
	if config.MaxConnections <= 0 {
		config.MaxConnections = defaultMaxConnections
	}
	t := new(Tracker)
	t.ledger.Config, t.iwarp.Ledger = config, &t.ledger
	t.ledger.Meters.Captures = config.Files
	t.ledger.Commands.Forced, t.ledger.Commands.Naming = config.Service, config.Replay
	t.rc = rc.New(&t.ledger, &t.ethernet)
	t.ledger.Counts = new(record.CaptureCounts)
	t.files = append(t.files, t.ledger.Counts)
	return t
}

// StartCapture says which capture the following frames are from. The files of one
// vantage point go to one tracker, their frames in order of time.
func (t *Tracker) StartCapture(index int) {
	l := &t.ledger
	if i := slices.IndexFunc(t.files, func(c *record.CaptureCounts) bool { return c.Capture == index }); i >= 0 {
		l.Counts = t.files[i]
	} else if l.Counts.Packets > 0 {
		l.Counts = new(record.CaptureCounts)
		t.files = append(t.files, l.Counts)
	}
	l.Counts.Capture = index
}

// Advance lets time pass without a packet.
func (t *Tracker) Advance(now int64) { t.now = max(t.now, now) }

// AddDrops notes that the sniffer lost n frames since it last said how many.
func (t *Tracker) AddDrops(n uint64) {
	if n > 0 {
		t.ledger.Holes.Add(record.Hole{Kind: record.Dropped, From: t.dropsUntil, To: t.now, Counted: record.Counted{Count: n}})
	}
	t.dropsUntil = t.now
}

// Sighting returns what became of the latest packet. It needs Config.Replay.
func (t *Tracker) Sighting() *record.Sighting { return &t.ledger.Sighting }

// AddAll is Add for each packet, and faster.
func (t *Tracker) AddAll(packets []packet.Packet) {
	for range t.AddEach(packets) { //nolint:revive // The adding is all.
	}
}

// AddEach is AddAll, and yields the index of each packet once it has been added.
func (t *Tracker) AddEach(packets []packet.Packet) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range packets {
			if i%rc.Stride == 0 && i+rc.Reach <= len(packets) {
				t.rc.Prefetch((*[rc.Reach]packet.Packet)(packets[i:]))
			}
			t.rc.Expect(i % rc.Stride)
			if t.Add(&packets[i]); !yield(i) {
				return
			}
		}
	}
}

// Add takes in the next packet, whose payload is only borrowed.
func (t *Tracker) Add(p *packet.Packet) {
	l := &t.ledger
	at := record.Moment{Frame: record.NewRef(l.Counts.Capture, p.Frame), Time: p.Time}
	t.now = max(t.now, p.Time)
	l.Counts.Add(p, at)
	l.Sighting.Origin = 0
	if len(l.Finished) > l.MaxConnections {
		t.evictFinished()
	}
	switch p.Kind {
	case packet.KindRDMA:
		t.addRDMA(p, at)
	case packet.KindCut:
		t.addCut(p, at)
	case packet.KindTCP:
		t.ethernet.AddTCP(p, at, l.Stalled)
		t.iwarp.Add(p, at)
	case packet.KindICMP:
		t.ethernet.AddICMP(p, at)
	case packet.KindNeighbor:
		t.ethernet.AddNeighbor(p, at)
	case packet.KindPause:
		t.ethernet.AddPause(p, at)
	case packet.KindSFlow:
		if l.Recent.Repeats(ledger.Mix(uint64(crc32.ChecksumIEEE(p.Payload)), p.Src.Lo), p, at, record.Moment{}) {
			l.Counts.Duplicates.Add(1, at)
		} else if t.sflow.Add(p, at) {
			l.Counts.Sampled++
		}
	case packet.KindUDP, packet.KindOther:
		l.Counts.AddUnknown(p)
	}
}

func (t *Tracker) addRDMA(p *packet.Packet, at record.Moment) {
	l := &t.ledger
	switch transport := p.Opcode.Transport(); {
	case p.Opcode.IsCNP():
		t.rc.AddCNP(p, at)
	case !p.Opcode.Known() || transport == bth.RD:
		// Vendors' transports reuse the RD opcodes, and no RC rule holds for either.
		l.Counts.Unjudged.Add(1, at)
	case transport != bth.UD:
		t.rc.Add(p, at)
	case l.Recent.IsCopy(p, at, record.Moment{}):
		l.Counts.Duplicates.Add(1, at)
	case p.DestQP == ib.QPSubnetManagement || p.DestQP == ib.QPGeneralServices:
		t.addMAD(p, at)
	default:
		t.subnet.AddDatagram(p, at)
	}
}

// addCut follows a request whose BTH is whole, since its PSN and opcode say all that its sequence
// needs. A READ's length says how many PSNs it takes, and a response's AETH whether it refuses.
func (t *Tracker) addCut(p *packet.Packet, at record.Moment) {
	if op := p.Opcode.Operation(); p.DestQP > ib.QPGeneralServices && !op.IsResponse() {
		t.addRDMA(p, at)
	} else {
		t.skipCut(at)
	}
}

func (t *Tracker) skipCut(at record.Moment) {
	t.ledger.Counts.Unfollowed.Add(1, at)
	t.cut.Add(1, at)
	t.cut.Kind, t.cut.From, t.cut.To = record.Truncated, t.cut.First.Time, at.Time
}

// addMAD hands a management datagram to the tracker of its class.
func (t *Tracker) addMAD(p *packet.Packet, at record.Moment) {
	data := p.Payload
	if len(data) < mad.HeaderLen {
		if p.Has(packet.Truncated) {
			t.skipCut(at)
		}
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
		if t.subnet.AddCM(p, h); !t.rc.AddCM(p, at, h, len(p.Payload)-mad.HeaderLen) {
			t.skipCut(at)
		}
	}
}
