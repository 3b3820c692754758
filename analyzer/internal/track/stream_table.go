package track

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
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
	// maxHoles bounds the holes that are followed in one direction.
	maxHoles = 32
)

// wellKnownPorts are those of NVMe-oF, NFS, SMB Direct, rping and librdmacm's other examples.
var wellKnownPorts = []uint16{4420, 20049, 5445, 7174, 7471}

// streams finds the iWARP among all TCP. Other TCP is remembered only from its SYN to its first data.
type streams struct {
	// Both tables are by streamHash. Of two streams with one hash, the second is not followed.
	open     map[uint64]*stream
	attempts map[uint64]*attempt
	spare    *attempt
	// closed are the streams that stay open to their stragglers, oldest first.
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

func (k *streamKey) sender(p *packet.Packet) Role {
	if p.SrcPort == k.ports[Client] && p.Src == k.addrs[Client] {
		return Client
	}
	return Server
}

func (k *streamKey) holds(p *packet.Packet) bool {
	from := k.sender(p)
	return p.Src == k.addrs[from] && p.SrcPort == k.ports[from] &&
		p.Dst == k.addrs[from.Peer()] && p.DstPort == k.ports[from.Peer()] && p.Tunnel == k.tunnel
}

func (k *streamKey) connection(origin Origin) *Connection {
	c := &Connection{Tunnel: k.tunnel, Pairing: Declared, Service: ulp.Identify(0, k.ports[Server], nil)}
	for _, r := range Roles {
		c.Sides[r] = Side{Addr: k.addrs[r], Port: k.ports[r], Origin: origin | Origin(r), Requests: noRequests}
	}
	return c
}

// streamHash is the same in both directions.
func streamHash(p *packet.Packet) uint64 {
	return mix(p.Src.Lo, p.Src.Hi^uint64(p.SrcPort)) + mix(p.Dst.Lo, p.Dst.Hi^uint64(p.DstPort)) + uint64(p.Tunnel)
}

func (ss *streams) add(t *Tracker, p *packet.Packet, at record.Moment) {
	hash := streamHash(p)
	if s := ss.open[hash]; s != nil {
		switch {
		case !s.key.holds(p):
			return
		case !s.reopenedBy(p):
			s.add(t, p, at)
			return
		}
		ss.retire(t, s)
	}
	a := ss.attempts[hash]
	switch {
	case a != nil && !a.key.holds(p):
	case p.TCP.Flags&(packet.SYN|packet.RST) == 0 && iwarp.Recognize(p):
		ss.adopt(t, a, hash, p, at).add(t, p, at)
	case a != nil || p.TCP.Flags&packet.SYN != 0:
		ss.addAttempt(t, a, hash, p, at)
	}
}

// adopt makes a stream of the packet that proved one, and of the attempt that led to it, if any.
func (ss *streams) adopt(t *Tracker, a *attempt, hash uint64, p *packet.Packet, at record.Moment) *stream {
	if ss.limit = min(maxStreams, t.config.MaxConnections); len(ss.open) >= ss.limit {
		ss.evictStreams(t)
	}
	if ss.open == nil {
		ss.open, ss.mpaPorts = map[uint64]*stream{}, map[uint16]bool{}
	}
	if a == nil {
		a = &attempt{key: ss.guessRoles(t, p), origin: originOf(at.Frame, flowSlot, Client)}
	}
	delete(ss.attempts, hash)
	t.census.IWARP += a.packets[Client] + a.packets[Server]
	s := newStream(t, a, hash)
	ss.open[hash] = s
	return s
}

// guessRoles decides who the server is without a SYN: by MPA, else by the ports.
func (ss *streams) guessRoles(t *Tracker, p *packet.Packet) streamKey {
	isMPA, fromServer := iwarp.StartsHandshake(p.Payload)
	if !isMPA {
		fromServer = p.SrcPort < p.DstPort
		if src, dst := ss.isRDMAPort(t, p.SrcPort), ss.isRDMAPort(t, p.DstPort); src != dst {
			fromServer = src
		}
	}
	if fromServer {
		return streamKeyOf(p).reverse()
	}
	return streamKeyOf(p)
}

func (ss *streams) isRDMAPort(t *Tracker, port uint16) bool {
	return slices.Contains(wellKnownPorts, port) || slices.Contains(t.config.IWARPPorts, port) || ss.mpaPorts[port]
}

// linger is told of a stream that has closed, and retires the one that closed longest ago.
func (ss *streams) linger(t *Tracker, s *stream) {
	if ss.closed = append(ss.closed, s); len(ss.closed) > lingering {
		ss.retire(t, ss.closed[0])
		ss.closed[0] = nil
		ss.closed = ss.closed[1:]
	}
}

func (ss *streams) retire(t *Tracker, s *stream) {
	if ss.open[s.hash] != s {
		return
	}
	delete(ss.open, s.hash)
	s.reader.Flush(s)
	t.keep(s.connection())
	s.release(t)
}

// evictStreams retires the quarter that has been silent longest.
func (ss *streams) evictStreams(t *Tracker) {
	all := slices.SortedFunc(maps.Values(ss.open), func(a, b *stream) int { return cmp.Compare(a.event.Frame, b.event.Frame) })
	for _, s := range all[:(len(all)+3)/4] {
		if !s.lingers {
			ss.evicted++
			s.evicted = true
		}
		ss.retire(t, s)
	}
}

// appendOpen adds the records of the open streams, and of the failed attempts that count.
func (ss *streams) appendOpen(t *Tracker, all []*Connection) []*Connection {
	for _, s := range ss.open {
		all = append(all, s.connection())
	}
	for _, a := range ss.attempts {
		if ss.counts(t, a) {
			all = append(all, a.connection())
		}
	}
	return all
}

// countAttempts adds the packets of those attempts to the censuses of a snapshot.
func (ss *streams) countAttempts(t *Tracker, files []Census) {
	for _, a := range ss.attempts {
		capture := record.Ref(a.origin >> 2).Capture()
		if i := slices.IndexFunc(files, func(c Census) bool { return c.Capture == capture }); i >= 0 && ss.counts(t, a) {
			files[i].IWARP += a.packets[Client] + a.packets[Server]
		}
	}
}

func (ss *streams) evictions() (found []record.Eviction) {
	if ss.evicted > 0 {
		found = append(found, record.Eviction{Table: "open iWARP streams", Limit: ss.limit, Count: ss.evicted})
	}
	if ss.pool.Overflows > 0 {
		found = append(found, record.Eviction{Table: "TCP bytes behind a hole", Limit: iwarp.MaxHeld, Count: ss.pool.Overflows})
	}
	return found
}

// isStreamCopy reports whether a TCP packet only repeats a recent frame.
func (t *Tracker) isStreamCopy(p *packet.Packet, at record.Moment) bool {
	if p.IPID == 0 && p.PayloadLen == 0 && p.TCP.Flags == packet.ACK {
		return false // without an IP ID, duplicate acknowledgements are alike
	}
	hash := mix(streamHash(p)^uint64(p.TCP.Seq)<<32^uint64(p.TCP.Ack),
		uint64(p.IPID)<<48|uint64(p.TCP.Window)<<32|uint64(p.TCP.Flags)<<24^uint64(p.PayloadLen))
	return t.duplicates.repeats(hash, p, at, 0)
}

func (t *Tracker) sightStream(origin Origin, e *Event) {
	if t.config.Replay {
		t.sighting = Sighting{origin | Origin(e.From), *e}
	}
}
