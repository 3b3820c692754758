// Package iwarp finds the iWARP among all TCP, and follows its streams.
package iwarp

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// The limits on iWARP tracking, which docs/iwarp.md lists for users.
const (
	// maxStreams bounds the open streams, at some 3 kB each.
	maxStreams = 1 << 15
	// maxAttempts bounds the TCP handshakes that await their first data, or failed.
	maxAttempts = 1 << 13
	// maxAttemptPackets ends the wait for a stream whose first bytes were not captured.
	maxAttemptPackets = 16
	// maxFlight bounds a side's unacknowledged segments that can be cited, and
	// maxHistory the messages in which a Terminate's culprit is looked for.
	// Beyond a few of each, all streams share sharedStreamSlots.
	maxFlight         = 1 << 10
	maxHistory        = 1 << 7
	sharedStreamSlots = 1 << 17
	// maxGaps bounds the gaps that are followed in one direction.
	maxGaps = 32
)

// wellKnownPorts are those of NVMe-oF, NFS, SMB Direct, rping and librdmacm's other examples.
var wellKnownPorts = []uint16{4420, 20049, 5445, 7174, 7471}

// Tracker follows one vantage point. Other TCP is remembered only from its SYN to its first data.
type Tracker struct {
	*ledger.Ledger
	// Both tables are by streamHash. Of two streams with one hash, the second is not followed.
	open     map[uint64]*stream
	attempts map[uint64]*attempt
	spare    *attempt
	// closed are the streams that stay open to their late packets, oldest first.
	closed   []*stream
	mpaPorts map[uint16]bool

	pool    iwarp.Pool
	slots   slotBudget
	limit   int // on open streams
	evicted uint64
}

// streamKey names a TCP stream, by role.
type streamKey struct {
	addrs  [2]packet.Addr
	ports  [2]uint16
	tunnel uint32
}

// streamKeyOf takes the packet's sender for the client.
func streamKeyOf(p *packet.Packet) streamKey {
	return streamKey{[2]packet.Addr{p.Src, p.Dst}, [2]uint16{p.SrcPort, p.DstPort}, p.Tunnel}
}

func (k streamKey) reverse() streamKey {
	return streamKey{[2]packet.Addr{k.addrs[1], k.addrs[0]}, [2]uint16{k.ports[1], k.ports[0]}, k.tunnel}
}

func (k *streamKey) sender(p *packet.Packet) record.Role {
	if p.SrcPort == k.ports[record.Client] && p.Src == k.addrs[record.Client] {
		return record.Client
	}
	return record.Server
}

func (k *streamKey) holds(p *packet.Packet) bool {
	from := k.sender(p)
	return p.Src == k.addrs[from] && p.SrcPort == k.ports[from] &&
		p.Dst == k.addrs[from.Peer()] && p.DstPort == k.ports[from.Peer()] && p.Tunnel == k.tunnel
}

func (k *streamKey) connection(origin record.Origin) *record.Connection {
	c := &record.Connection{Tunnel: k.tunnel, Pairing: record.Declared, Service: ulp.Identify(0, k.ports[record.Server], nil)}
	for _, r := range record.Roles {
		c.Sides[r] = record.Side{Addr: k.addrs[r], Port: k.ports[r], Origin: origin | record.Origin(r), Requests: record.NoRequests}
	}
	return c
}

// streamHash is the same in both directions.
func streamHash(p *packet.Packet) uint64 {
	return ledger.Mix(p.Src.Lo, p.Src.Hi^uint64(p.SrcPort)) + ledger.Mix(p.Dst.Lo, p.Dst.Hi^uint64(p.DstPort)) + uint64(p.Tunnel)
}

// Add takes in a TCP packet.
func (t *Tracker) Add(p *packet.Packet, at record.Moment) {
	hash := streamHash(p)
	if s := t.open[hash]; s != nil {
		switch {
		case !s.key.holds(p):
			return
		case !s.reopenedBy(p):
			s.add(t, p, at)
			return
		}
		t.retire(s)
	}
	a := t.attempts[hash]
	switch {
	case a != nil && !a.key.holds(p):
	case p.TCP.Flags&(packet.SYN|packet.RST) == 0 && iwarp.Recognize(p):
		t.adopt(a, hash, p, at).add(t, p, at)
	case a != nil || p.TCP.Flags&packet.SYN != 0 || refusesSYN(p):
		t.addAttempt(a, hash, p, at)
	}
}

// adopt makes a stream of the packet that proved one, and of the attempt that led to it, if any.
func (t *Tracker) adopt(a *attempt, hash uint64, p *packet.Packet, at record.Moment) *stream {
	if t.limit = min(maxStreams, t.MaxConnections); len(t.open) >= t.limit {
		t.evictStreams()
	}
	if t.open == nil {
		t.open, t.mpaPorts = map[uint64]*stream{}, map[uint16]bool{}
	}
	if a == nil {
		a = &attempt{key: t.guessRoles(p), origin: record.OriginOf(at.Frame, record.FlowSlot, record.Client)}
	}
	delete(t.attempts, hash)
	t.Counts.IWARP += a.packets[record.Client] + a.packets[record.Server]
	s := newStream(t, a, hash)
	t.open[hash] = s
	return s
}

// guessRoles decides who the server is without a SYN: by MPA, else by the ports.
func (t *Tracker) guessRoles(p *packet.Packet) streamKey {
	isMPA, fromServer := iwarp.StartsHandshake(p.Payload)
	if !isMPA {
		fromServer = p.SrcPort < p.DstPort
		if src, dst := t.isRDMAPort(p.SrcPort), t.isRDMAPort(p.DstPort); src != dst {
			fromServer = src
		}
	}
	if fromServer {
		return streamKeyOf(p).reverse()
	}
	return streamKeyOf(p)
}

func (t *Tracker) isRDMAPort(port uint16) bool {
	return slices.Contains(wellKnownPorts, port) || slices.Contains(t.IWARPPorts, port) || t.mpaPorts[port]
}

// timeWait is told of a stream that has closed, and retires the one that closed longest ago.
func (t *Tracker) timeWait(s *stream) {
	if t.closed = append(t.closed, s); len(t.closed) > ledger.TimeWait {
		t.retire(t.closed[0])
		t.closed[0] = nil
		t.closed = t.closed[1:]
	}
}

func (t *Tracker) retire(s *stream) {
	if t.open[s.hash] != s {
		return
	}
	delete(t.open, s.hash)
	s.reader.Flush(s)
	t.Keep(s.connection())
	s.release(t)
}

// evictStreams retires the quarter that has been silent longest.
func (t *Tracker) evictStreams() {
	all := slices.SortedFunc(maps.Values(t.open), func(a, b *stream) int { return cmp.Compare(a.event.Frame, b.event.Frame) })
	for _, s := range all[:(len(all)+3)/4] {
		if !s.closing {
			t.evicted++
			s.evicted = true
		}
		t.retire(s)
	}
}

// AppendOpen adds the records of the open streams, and of the failed attempts that count.
func (t *Tracker) AppendOpen(all []*record.Connection) []*record.Connection {
	for _, s := range t.open {
		all = append(all, s.connection())
	}
	for _, a := range t.attempts {
		if t.counts(a) {
			all = append(all, a.connection())
		}
	}
	return all
}

// CountAttempts adds the packets of those attempts to the counts of a snapshot.
func (t *Tracker) CountAttempts(files []record.CaptureCounts) {
	for _, a := range t.attempts {
		capture := record.Ref(a.origin >> 2).Capture()
		if i := slices.IndexFunc(files, func(c record.CaptureCounts) bool { return c.Capture == capture }); i >= 0 && t.counts(a) {
			files[i].IWARP += a.packets[record.Client] + a.packets[record.Server]
		}
	}
}

// Evictions counts what was given up.
func (t *Tracker) Evictions() []record.Eviction {
	return []record.Eviction{
		{Table: "open iWARP streams", Limit: t.limit, Count: t.evicted},
		{Table: "TCP bytes behind a hole", Limit: iwarp.MaxHeld, Count: t.pool.Overflows},
	}
}

// isStreamCopy reports whether a TCP packet only repeats a recent frame.
func (t *Tracker) isStreamCopy(p *packet.Packet, at record.Moment) bool {
	if p.IPID == 0 && p.PayloadLen == 0 && p.TCP.Flags == packet.ACK {
		return false // without an IP ID, duplicate acknowledgements are alike
	}
	hash := ledger.Mix(streamHash(p)^uint64(p.TCP.Seq)<<32^uint64(p.TCP.Ack),
		uint64(p.IPID)<<48|uint64(p.TCP.Window)<<32|uint64(p.TCP.Flags)<<24^uint64(p.PayloadLen))
	return t.Recent.Repeats(hash, p, at, record.Moment{})
}

func (t *Tracker) sightStream(origin record.Origin, e *record.Event) {
	if t.Replay {
		t.Sighting = record.Sighting{Origin: origin | record.Origin(e.From), Event: *e}
	}
}
