package ib

import (
	"fmt"
	"net/netip"
	"strconv"
)

// QPN is a queue pair number of 24 bits.
type QPN uint32

// Queue pairs with a fixed purpose.
const (
	QPSubnetManagement QPN = 0
	QPGeneralServices  QPN = 1
	QPMulticast        QPN = 0xFFFFFF
)

// String returns the number in hex, as in "0x11".
func (q QPN) String() string { return fmt.Sprintf("%#x", uint32(q)) }

// LID is the address of a port within an InfiniBand subnet.
type LID uint16

// PermissiveLID is accepted by every port. RoCE, which has no LIDs, puts it in CM messages.
const PermissiveLID LID = 0xFFFF

// IsMulticast reports whether l names a multicast group.
func (l LID) IsMulticast() bool { return l >= 0xC000 && l != PermissiveLID }

// String gives the LID in decimal, as ibstat does.
func (l LID) String() string { return strconv.Itoa(int(l)) }

// GID is the global address of a port. On RoCE v2 it holds the port's IP address.
type GID [16]byte

// Addr returns the GID as an IP address; one of the form ::ffff:a.b.c.d becomes IPv4.
func (g GID) Addr() netip.Addr { return netip.AddrFrom16(g).Unmap() }

// String returns the GID as an IP address.
func (g GID) String() string { return g.Addr().String() }

// GUID identifies an adapter, a port or a switch.
type GUID uint64

// String gives the GUID as ibstat does.
func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// PKey is a partition key: 15 bits that name the partition, below one that
// grants full membership.
type PKey uint16

// DefaultPKey is full membership of the default partition.
const DefaultPKey PKey = 0xFFFF

const fullMember PKey = 0x8000

// Partition returns the key without its membership bit. Partition 0 is invalid.
func (k PKey) Partition() uint16 { return uint16(k &^ fullMember) }

// IsFullMember reports whether the key's holder may also talk to limited members.
func (k PKey) IsFullMember() bool { return k&fullMember != 0 }

// Matches reports whether the holders of two keys may talk: the keys name the
// same valid partition, and at least one is a full member.
func (k PKey) Matches(other PKey) bool {
	return k.Partition() != 0 && k.Partition() == other.Partition() && (k | other).IsFullMember()
}

// String returns four hex digits, as in "0xffff".
func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }
