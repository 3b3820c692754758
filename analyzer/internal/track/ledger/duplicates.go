package ledger

import (
	"encoding/binary"
	"math/bits"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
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

// maxCopies is more than any mirror makes.
const maxCopies = 100

// Duplicates remembers the latest packets, to tell a mirror's second copy
// from a retransmission. It must forget none early: each miss would be a false alarm.
type Duplicates struct {
	// recent is a ring, indexed by a packet's position in the count.
	recent  [recentPackets]Original
	count   uint16
	buckets [4 * recentPackets]bucket
	// unindexed counts the latest packets that are in no chain yet.
	unindexed uint64
	// Twin is the original of the latest copy, or nil if the two were seen in different places.
	Twin *Original
}

// bucket is the head of a chain of recent packets.
type bucket struct {
	latest uint16 // a position
	// signs has a bit for each hash in the chain. It spares nearly all packets
	// the walk, and the processor a branch that it cannot predict.
	signs uint16
}

// Original is a recent packet.
type Original struct {
	record.Moment
	hash  uint64
	place uint32
	// Copies counts those of it so far, in the same place.
	Copies uint8
	// before is the position of the packet before this one in its bucket.
	before uint16
}

// find returns the latest packet with that hash in the chain that starts at a position, or nil.
func (d *Duplicates) find(hash uint64, at uint16) *Original {
	for age := uint16(0); d.count-at >= age && d.count-at < recentPackets; {
		seen := &d.recent[at%recentPackets]
		if seen.hash == hash {
			return seen
		}
		age, at = d.count-at+1, seen.before
	}
	return nil
}

// IsCopy reports whether p only repeats a recent frame. A packet is no copy of
// one from before provoked, the latest frame that gave its sender cause to send again.
func (d *Duplicates) IsCopy(p *packet.Packet, at, provoked record.Moment) bool {
	return d.Repeats(IdentityOf(p), p, at, provoked)
}

// Repeats is IsCopy for a packet whose identity has been hashed.
func (d *Duplicates) Repeats(hash uint64, p *packet.Packet, at, provoked record.Moment) bool {
	d.index()
	if b, sign := d.bucketOf(hash, d.count); b.signs&sign != 0 {
		if seen := d.find(hash, b.latest); seen != nil && provoked.Before(seen.Moment) {
			samePlace := seen.place == placeOf(p)
			if lag := at.Since(seen.Moment).Abs(); lag <= mirrorLag || lag <= hopLag && !samePlace {
				if d.Twin = nil; samePlace {
					d.Twin, seen.Copies = seen, min(seen.Copies+1, maxCopies)
				}
				return true
			}
		}
	}
	d.Remember(hash, p, at)
	return false
}

// Remember takes in a packet that is no copy.
func (d *Duplicates) Remember(hash uint64, p *packet.Packet, at record.Moment) {
	d.count++
	d.unindexed++
	entry := &d.recent[d.count%recentPackets]
	entry.Moment, entry.hash, entry.place, entry.Copies = at, hash, placeOf(p), 0
}

// index chains the packets that have been remembered since the last search. Healthy traffic needs none.
func (d *Duplicates) index() {
	for age := min(d.unindexed, recentPackets); age > 0; age-- {
		position := d.count - uint16(age-1)
		entry := &d.recent[position%recentPackets]
		b, sign := d.bucketOf(entry.hash, position)
		entry.before, b.latest, b.signs = b.latest, position, b.signs|sign
	}
	d.unindexed = 0
}

// bucketOf returns a hash's bucket and sign. It empties a bucket whose whole chain is too old at that position.
func (d *Duplicates) bucketOf(hash uint64, position uint16) (_ *bucket, sign uint16) {
	b := &d.buckets[hash%uint64(len(d.buckets))]
	b.signs &= uint16((int32(position-b.latest) - recentPackets) >> 31)
	return b, 1 << (hash >> 60)
}

// IdentityOf hashes what a packet has in common with its copies.
func IdentityOf(p *packet.Packet) uint64 {
	if p.CRC == packet.CRCGood { // then the ICRC is a hash of all the rest
		return Mix(uint64(p.ICRC)<<32|uint64(p.Tunnel), uint64(p.DestQP)<<32|uint64(p.PSN))
	}
	hash := Mix(
		Mix(p.Src.Lo^p.Dst.Hi, p.Dst.Lo^p.Src.Hi)^uint64(p.ICRC)^uint64(p.PayloadLen)<<32^uint64(p.IPID)<<48,
		Mix(uint64(p.DestQP)<<40|uint64(p.PSN)<<16|uint64(p.Opcode)<<8|uint64(p.Syndrome), uint64(p.MSN|p.Length)<<32|uint64(p.Tunnel^uint32(p.SrcQP))),
	)
	if head := p.Payload; len(head) >= 24 { // what tells one cut MAD from the next
		hash = Mix(hash^binary.LittleEndian.Uint64(head[8:]), binary.LittleEndian.Uint64(head[16:]))
	}
	return hash
}

// placeOf hashes what tells one point of the path from another.
func placeOf(p *packet.Packet) uint32 {
	const direction = packet.Incoming | packet.Outgoing | packet.Stamped
	tags := uint32(p.VLAN)<<20 | uint32(p.HopLimit)<<12 | uint32(p.Flags&direction)<<4 | uint32(p.Interface)
	return binary.LittleEndian.Uint32(p.SrcMAC[2:]) + tags*0x9E3779B1
}

// Mix hashes two words by folding their product.
func Mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^0x9E3779B97F4A7C15, b^0xD6E8FEB86659FD93)
	return hi ^ lo
}
