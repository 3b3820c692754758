package iwarp

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// attempt is a TCP connection whose first data has not been seen, so that it may yet prove to be iWARP.
type attempt struct {
	key streamKey // from the client
	record.Opening
	isn     [2]uint32
	refusal record.Event
	packets [2]uint64
	last    [2]record.Moment
	origin  record.Origin
}

// failed reports whether TCP never connected, and tried often enough to show it.
func (a *attempt) failed() bool {
	return !a.Confirmed.Seen() && (a.refusal.Seen() || a.SYN.Count > 1 && a.SYNACK.Count == 0 || a.SYNACK.Count > 1)
}

// addAttempt follows a packet of no known stream.
func (t *Tracker) addAttempt(a *attempt, hash uint64, p *packet.Packet, at record.Moment) {
	flags := p.TCP.Flags
	if a != nil && isSYN(p) && p.TCP.Seq != a.isn[record.Client] {
		t.supersede(a, hash)
		a = nil
	}
	if a == nil {
		if flags&(packet.SYN|packet.RST) != packet.SYN && !refusesSYN(p) {
			return
		}
		a = t.newAttempt(hash, p, at)
	}
	from := a.key.sender(p)
	if p.PayloadLen > 0 && flags&(packet.SYN|packet.RST) == 0 {
		if len(p.Payload) > 0 && p.TCP.Seq == a.isn[from]+1 || flags&packet.FIN != 0 || a.packets[from] > maxAttemptPackets {
			t.forget(a, hash) // other TCP
			return
		}
	}
	e := controlEvent(p, at, from)
	if e.Kind == record.EventAck && a.SYNACK.Count > 0 {
		e.Sequence = p.TCP.Ack - a.isn[from.Peer()]
	}
	if t.isStreamCopy(p, at) {
		e.Marks |= record.MarkDuplicate
	} else {
		a.note(p, &e)
	}
	t.sightStream(a.origin, &e)
	if flags&(packet.FIN|packet.RST) != 0 && a.Confirmed.Seen() {
		t.forget(a, hash)
	}
}

// refusesSYN reports whether a packet is the reset that answers a SYN: the only one with an acknowledgement and no position.
func refusesSYN(p *packet.Packet) bool {
	return p.TCP.Flags&(packet.RST|packet.ACK) == packet.RST|packet.ACK && p.TCP.Seq == 0
}

func isSYN(p *packet.Packet) bool {
	return p.TCP.Flags&(packet.SYN|packet.ACK|packet.RST) == packet.SYN
}

func (a *attempt) note(p *packet.Packet, e *record.Event) {
	a.packets[e.From]++
	a.last[e.From] = e.Moment
	switch flags := p.TCP.Flags; {
	case flags&packet.RST != 0:
		// A reset from the client is a scan, or a caller that gave up.
		if e.From == record.Server && a.SYNACK.Count == 0 && !a.refusal.Seen() {
			a.refusal, a.isn[record.Client] = *e, p.TCP.Ack-1
		}
	case flags&packet.SYN != 0:
		a.isn[e.From] = p.TCP.Seq
		if flags&packet.ACK != 0 {
			a.isn[record.Client] = p.TCP.Ack - 1
		}
		countSYN(&a.Opening, e)
	default:
		// Whichever side goes on, the capture may have missed the packet between.
		a.Confirmed.KeepFirst(e.Moment)
	}
}

// countSYN counts a SYN or SYN-ACK.
func countSYN(o *record.Opening, e *record.Event) {
	copies := &o.SYN
	if e.From == record.Server {
		copies = &o.SYNACK
	}
	if copies.Count > 0 {
		e.Marks |= record.MarkResent
	}
	copies.First.KeepFirst(e.Moment)
	copies.Last = e.Moment
	copies.Count++
}

func (t *Tracker) newAttempt(hash uint64, p *packet.Packet, at record.Moment) *attempt {
	if len(t.attempts) >= maxAttempts {
		t.evictAttempts()
	}
	if t.attempts == nil {
		t.attempts = map[uint64]*attempt{}
	}
	a := t.spare
	if t.spare = nil; a == nil {
		a = new(attempt)
	}
	*a = attempt{key: streamKeyOf(p), origin: record.OriginOf(at.Frame, record.FlowSlot, record.Client)}
	if p.TCP.Flags&packet.ACK != 0 {
		a.key = a.key.reverse()
	}
	t.attempts[hash] = a
	return a
}

func (t *Tracker) forget(a *attempt, hash uint64) {
	delete(t.attempts, hash)
	t.spare = a
}

// supersede makes way for a new SYN between the same ports. A failed attempt is
// kept where no packet finds it, since MPA may yet appear on its port.
func (t *Tracker) supersede(a *attempt, hash uint64) {
	delete(t.attempts, hash)
	if a.failed() {
		t.attempts[ledger.Mix(hash, uint64(a.origin))] = a
	}
}

// evictAttempts drops the older half. Those that failed on an RDMA port become connections.
func (t *Tracker) evictAttempts() {
	hashes := slices.SortedFunc(maps.Keys(t.attempts), func(a, b uint64) int {
		return cmp.Compare(t.attempts[a].origin, t.attempts[b].origin)
	})
	for _, hash := range hashes[:len(hashes)/2] {
		if a := t.attempts[hash]; t.counts(a) {
			t.Counts.IWARP += a.packets[record.Client] + a.packets[record.Server]
			t.Keep(a.connection())
		}
		delete(t.attempts, hash)
	}
}

// counts reports whether an attempt is a connection of ours.
func (t *Tracker) counts(a *attempt) bool {
	return a.failed() && t.isRDMAPort(a.key.ports[record.Server])
}

func (a *attempt) connection() *record.Connection {
	c := a.key.connection(a.origin)
	c.Stream = &record.Stream{Opening: a.Opening, Close: a.refusal, Reset: a.refusal}
	c.Cover(a.SYN.First)
	c.Cover(a.SYNACK.First)
	for _, r := range record.Roles {
		c.Sides[r].Packets, c.Sides[r].Last = a.packets[r], a.last[r]
		c.Cover(a.last[r])
	}
	return c
}
