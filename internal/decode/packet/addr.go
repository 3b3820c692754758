package packet

import (
	"encoding/binary"
	"net"
	"net/netip"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Addr is an IP address, a GID or a LID, as two words that compare and hash
// quickly. IPv4 is held as ::ffff:a.b.c.d, so a RoCE v1 GID equals its IP address.
type Addr struct{ Hi, Lo uint64 }

const (
	// LIDs live under 100::/64, the discard prefix, which no host has.
	lidPrefix  = 0x0100 << 48
	ipv4Prefix = 0xffff << 32
)

// AddrOfIP converts an IP address. The invalid address gives the zero Addr.
func AddrOfIP(ip netip.Addr) Addr {
	b := ip.As16()
	return addrOf16(b[:])
}

// AddrOfGID converts a GID.
func AddrOfGID(gid ib.GID) Addr { return addrOf16(gid[:]) }

// AddrOfLID converts a LID.
func AddrOfLID(lid ib.LID) Addr { return Addr{Hi: lidPrefix, Lo: uint64(lid)} }

func addrOf4(b []byte) Addr { return Addr{Lo: ipv4Prefix | uint64(be.Uint32(b))} }

func addrOf16(b []byte) Addr { return Addr{Hi: be.Uint64(b), Lo: be.Uint64(b[8:])} }

var be = binary.BigEndian

// IP returns the address with IPv4 unmapped, or the invalid address for a LID.
func (a Addr) IP() netip.Addr {
	if _, isLID := a.LID(); isLID {
		return netip.Addr{}
	}
	var b [16]byte
	be.PutUint64(b[:], a.Hi)
	be.PutUint64(b[8:], a.Lo)
	return netip.AddrFrom16(b).Unmap()
}

// LID returns the LID, if the address is one.
func (a Addr) LID() (ib.LID, bool) {
	if a.Hi != lidPrefix || a.Lo > 0xffff {
		return 0, false
	}
	return ib.LID(a.Lo), true
}

// IsZero reports whether a is no address at all.
func (a Addr) IsZero() bool { return a == Addr{} }

// Less orders addresses numerically.
func (a Addr) Less(b Addr) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// String returns text such as "192.0.2.1", "fe80::1" or "LID 7".
func (a Addr) String() string {
	if lid, ok := a.LID(); ok {
		return "LID " + strconv.Itoa(int(lid))
	}
	return a.IP().String()
}

// String returns text such as "02:00:00:00:00:01".
func (m MAC) String() string { return net.HardwareAddr(m[:]).String() }

// String returns the fabric's usual name.
func (f Fabric) String() string {
	switch f {
	case InfiniBand:
		return "InfiniBand"
	case RoCEv1:
		return "RoCE v1"
	case RoCEv2:
		return "RoCE v2"
	}
	return "no fabric"
}
