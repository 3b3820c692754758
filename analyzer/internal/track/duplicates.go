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

// duplicateFilter remembers recent packets by hash, to tell a mirror's second
// copy from a resend. A collision only lets a copy pass as a resend.
type duplicateFilter struct {
	recent [1 << 12]struct {
		hash, place uint64
		Moment
	}
	// twin is the original of the latest copy, or nil if the two were seen in different places.
	twin *Moment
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
	return d.repeats(hash, p, at, provoked)
}

// repeats is isCopy for a packet whose identity has been hashed.
func (d *duplicateFilter) repeats(hash uint64, p *packet.Packet, at Moment, provoked Ref) bool {
	const direction = packet.Incoming | packet.Outgoing
	place := uint64(binary.LittleEndian.Uint32(p.SrcMAC[2:]))<<32 | uint64(p.VLAN)<<20 | uint64(p.HopLimit)<<12 | uint64(p.Flags&direction) ^ uint64(p.Interface)<<56
	seen := &d.recent[hash%uint64(len(d.recent))]
	if seen.hash == hash && seen.Frame > provoked {
		if lag := at.Since(seen.Moment).Abs(); lag <= mirrorLag || lag <= hopLag && seen.place != place {
			if d.twin = nil; seen.place == place {
				d.twin = &seen.Moment
			}
			return true
		}
	}
	seen.hash, seen.place, seen.Moment = hash, place, at
	return false
}

// mix hashes two words by folding their product.
func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^0x9E3779B97F4A7C15, b^0xD6E8FEB86659FD93)
	return hi ^ lo
}
