package track

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// attempt is a TCP connection whose first data has not been seen, so that it may yet prove to be iWARP.
type attempt struct {
	key streamKey // from the client
	Opening
	isn     [2]uint32
	refusal Event
	packets [2]uint64
	last    [2]record.Moment
	origin  Origin
}

// failed reports whether TCP never connected, and tried often enough to show it.
func (a *attempt) failed() bool {
	return !a.Confirmed.Seen() && (a.refusal.Seen() || a.SYN.Count > 1 && a.SYNACK.Count == 0 || a.SYNACK.Count > 1)
}

// addAttempt follows a packet of no known stream.
func (ss *streams) addAttempt(t *Tracker, a *attempt, hash uint64, p *packet.Packet, at record.Moment) {
	flags := p.TCP.Flags
	if a != nil && isSYN(p) && p.TCP.Seq != a.isn[Client] {
		ss.supersede(a, hash)
		a = nil
	}
	if a == nil {
		if flags&(packet.SYN|packet.RST) != packet.SYN {
			return
		}
		a = ss.newAttempt(t, hash, p, at)
	}
	from := a.key.sender(p)
	if p.PayloadLen > 0 && flags&(packet.SYN|packet.RST) == 0 {
		if len(p.Payload) > 0 && p.TCP.Seq == a.isn[from]+1 || flags&packet.FIN != 0 || a.packets[from] > maxAttemptPackets {
			ss.forget(a, hash) // other TCP
			return
		}
	}
	e := controlEvent(p, at, from)
	if e.Kind == EventAck && a.SYNACK.Count > 0 {
		e.Sequence = p.TCP.Ack - a.isn[from.Peer()]
	}
	if t.isStreamCopy(p, at) {
		e.Marks |= MarkDuplicate
	} else {
		a.note(p, &e)
	}
	t.sightStream(a.origin, &e)
	if flags&(packet.FIN|packet.RST) != 0 && a.Confirmed.Seen() {
		ss.forget(a, hash)
	}
}

func isSYN(p *packet.Packet) bool {
	return p.TCP.Flags&(packet.SYN|packet.ACK|packet.RST) == packet.SYN
}

func (a *attempt) note(p *packet.Packet, e *Event) {
	a.packets[e.From]++
	a.last[e.From] = e.Moment
	switch flags := p.TCP.Flags; {
	case flags&packet.RST != 0:
		// A reset from the client is a scan, or a caller that gave up.
		if e.From == Server && a.SYNACK.Count == 0 && !a.refusal.Seen() {
			a.refusal = *e
		}
	case flags&packet.SYN != 0:
		a.isn[e.From] = p.TCP.Seq
		if flags&packet.ACK != 0 {
			a.isn[Client] = p.TCP.Ack - 1
		}
		a.Opening.note(e)
	default:
		// Whichever side goes on, the capture may have missed the packet between.
		a.Confirmed.KeepFirst(e.Moment)
	}
}

// note counts a SYN or SYN-ACK.
func (o *Opening) note(e *Event) {
	copies := &o.SYN
	if e.From == Server {
		copies = &o.SYNACK
	}
	if copies.Count > 0 {
		e.Marks |= MarkResent
	}
	copies.First.KeepFirst(e.Moment)
	copies.Last = e.Moment
	copies.Count++
}

func (ss *streams) newAttempt(t *Tracker, hash uint64, p *packet.Packet, at record.Moment) *attempt {
	if len(ss.attempts) >= maxAttempts {
		ss.evictAttempts(t)
	}
	if ss.attempts == nil {
		ss.attempts = map[uint64]*attempt{}
	}
	a := ss.spare
	if ss.spare = nil; a == nil {
		a = new(attempt)
	}
	*a = attempt{key: streamKeyOf(p), origin: originOf(at.Frame, flowSlot, Client)}
	if p.TCP.Flags&packet.ACK != 0 {
		a.key = a.key.reverse()
	}
	ss.attempts[hash] = a
	return a
}

func (ss *streams) forget(a *attempt, hash uint64) {
	delete(ss.attempts, hash)
	ss.spare = a
}

// supersede makes way for a new SYN between the same ports. A failed attempt is
// kept where no packet finds it, since MPA may yet appear on its port.
func (ss *streams) supersede(a *attempt, hash uint64) {
	delete(ss.attempts, hash)
	if a.failed() {
		ss.attempts[mix(hash, uint64(a.origin))] = a
	}
}

// evictAttempts drops the older half. Those that failed on an RDMA port become connections.
func (ss *streams) evictAttempts(t *Tracker) {
	hashes := slices.SortedFunc(maps.Keys(ss.attempts), func(a, b uint64) int {
		return cmp.Compare(ss.attempts[a].origin, ss.attempts[b].origin)
	})
	for _, hash := range hashes[:len(hashes)/2] {
		if a := ss.attempts[hash]; ss.counts(t, a) {
			t.census.IWARP += a.packets[Client] + a.packets[Server]
			t.keep(a.connection())
		}
		delete(ss.attempts, hash)
	}
}

// counts reports whether an attempt is a connection of ours.
func (ss *streams) counts(t *Tracker, a *attempt) bool {
	return a.failed() && ss.isRDMAPort(t, a.key.ports[Server])
}

func (a *attempt) connection() *Connection {
	c := a.key.connection(a.origin)
	c.Stream = &Stream{Opening: a.Opening, Close: a.refusal, Reset: a.refusal}
	c.cover(a.SYN.First)
	c.cover(a.SYNACK.First)
	for _, r := range Roles {
		c.Sides[r].Packets, c.Sides[r].Last = a.packets[r], a.last[r]
		c.Stream.Sides[r].Trouble = noStreamTrouble
		c.cover(a.last[r])
	}
	return c
}
