package track

import (
	"encoding/binary"
	"math/bits"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
)

const (
	// mirrorLag is the longest that an exact copy may trail its original. Mirrors
	// copy within microseconds, and working ACK timeouts are far longer.
	mirrorLag = 50 * time.Microsecond
	// hopLag applies to a copy from another point of the path, which shows in its
	// MACs, VLAN, hop limit or interface. It may have queued in between.
	hopLag = 10 * time.Millisecond
)

// recentPackets is how many packets may come between a copy and its original.
const recentPackets = 1 << 12

// duplicateFilter remembers the latest packets, to tell a mirror's second copy
// from a resend. It must forget none early: each miss would be a false alarm.
type duplicateFilter struct {
	// recent is a ring, indexed by a packet's position in the count.
	recent [recentPackets]sighted
	count  uint32
	// latest holds, for each bucket of hashes, the position of the last packet in it.
	latest [4 * recentPackets]uint32
	// twin is the original of the latest copy, or nil if the two were seen in different places.
	twin *Moment
}

type sighted struct {
	Moment
	hash  uint64
	place uint32
	// before is the position of the packet before this one in its bucket.
	before uint32
}

// find returns the latest packet with that hash, or nil.
func (d *duplicateFilter) find(hash uint64) *sighted {
	age := uint32(0)
	for at := d.latest[hash%uint64(len(d.latest))]; d.count-at >= age && d.count-at < recentPackets; {
		seen := &d.recent[at%recentPackets]
		if seen.hash == hash {
			return seen
		}
		age, at = d.count-at+1, seen.before
	}
	return nil
}

// isCopy reports whether p only repeats a recent frame. A packet is no copy of
// one from before provoked, the latest frame that gave its sender cause to send again.
func (d *duplicateFilter) isCopy(p *packet.Packet, at Moment, provoked Ref) bool {
	if p.CRC == packet.CRCGood { // then the ICRC is a hash of all the rest
		return d.repeats(mix(uint64(p.ICRC)<<32|uint64(p.Tunnel), uint64(p.DestQP)<<32|uint64(p.PSN)), p, at, provoked)
	}
	hash := mix(
		mix(p.Src.Lo^p.Dst.Hi, p.Dst.Lo^p.Src.Hi)^uint64(p.ICRC)^uint64(p.PayloadLen)<<32^uint64(p.IPID)<<48,
		mix(uint64(p.DestQP)<<40|uint64(p.PSN)<<16|uint64(p.Opcode)<<8|uint64(p.Syndrome), uint64(p.MSN|p.Length)<<32|uint64(p.Tunnel^uint32(p.SrcQP))),
	)
	if head := p.Payload; len(head) >= 24 { // what tells one cut MAD from the next
		hash = mix(hash^binary.LittleEndian.Uint64(head[8:]), binary.LittleEndian.Uint64(head[16:]))
	}
	return d.repeats(hash, p, at, provoked)
}

// repeats is isCopy for a packet whose identity has been hashed.
func (d *duplicateFilter) repeats(hash uint64, p *packet.Packet, at Moment, provoked Ref) bool {
	const direction = packet.Incoming | packet.Outgoing
	tags := uint32(p.VLAN)<<20 | uint32(p.HopLimit)<<12 | uint32(p.Flags&direction)<<4 | uint32(p.Interface)
	place := binary.LittleEndian.Uint32(p.SrcMAC[2:]) + tags*0x9E3779B1
	if seen := d.find(hash); seen != nil && seen.Frame > provoked {
		if lag := at.Since(seen.Moment).Abs(); lag <= mirrorLag || lag <= hopLag && seen.place != place {
			if d.twin = nil; seen.place == place {
				d.twin = &seen.Moment
			}
			return true
		}
	}
	d.count++
	bucket, entry := &d.latest[hash%uint64(len(d.latest))], &d.recent[d.count%recentPackets]
	entry.Moment, entry.hash, entry.place, entry.before = at, hash, place, *bucket
	*bucket = d.count
	return false
}

// mix hashes two words by folding their product.
func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^0x9E3779B97F4A7C15, b^0xD6E8FEB86659FD93)
	return hi ^ lo
}
