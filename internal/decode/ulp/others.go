package ulp

import (
	"fmt"
	"net/netip"
)

const (
	rpcMagic = 0xF6AB0E18
	// ipoibServicePrefix is an IPoIB-CM service ID without the UD QP number that ends it.
	ipoibServicePrefix = 0x1000000000000000 >> 24

	rdsIncompatible = "incompatible protocol version"
)

func isRPC(d data) bool { return d.big(0, 4) == rpcMagic }

// describeRPC decodes RFC 8797's private data.
func describeRPC(d data) []Field {
	if !isRPC(d) {
		return nil
	}
	return []Field{
		number("version", d.big(4, 1)),
		flag("remote invalidation", d.u8(5)&1 != 0),
		size("inline send size", (d.big(6, 1)+1)*1024),
		size("inline receive size", (d.big(7, 1)+1)*1024),
	}
}

func describeISER(stage Stage, d data) []Field {
	const noZeroBased, noInvalidate = 0x80, 0x40
	if stage == Reject || len(d) != 1 || d[0]&^(noZeroBased|noInvalidate) != 0 {
		return nil
	}
	return []Field{
		flag("zero-based addresses", d[0]&noZeroBased == 0),
		flag("send with invalidate", d[0]&noInvalidate == 0),
	}
}

// describeSMBDirect decodes the READ depths that it sends on iWARP. Older Linux
// wrote them in host order; a depth is small, so the smaller reading is right.
func describeSMBDirect(d data) []Field {
	if len(d) > 8 {
		return nil
	}
	return []Field{
		number("inbound READ depth (IRD)", min(d.big(0, 4), d.little(0, 4))),
		number("outbound READ depth (ORD)", min(d.big(4, 4), d.little(4, 4))),
	}
}

// isRDSIncompatible recognises the 32-bit 1, in either byte order, that RDS rejects with.
func isRDSIncompatible(d data) bool { return len(d) <= 4 && min(d.big(0, 4), d.little(0, 4)) == 1 }

func describeRDS(stage Stage, d data) []Field {
	const ipv4Len, ipv6Extra = 28, 24
	if stage == Reject {
		if isRDSIncompatible(d) {
			return []Field{{"reason", rdsIncompatible}}
		}
		return nil
	}
	first := d.block(0)
	source, destination, shift := netip.AddrFrom4([4]byte(first[:4])), netip.AddrFrom4([4]byte(first[4:8])), 0
	if len(d) > ipv4Len {
		source, destination, shift = netip.AddrFrom16(first), netip.AddrFrom16(d.block(16)), ipv6Extra
	}
	if d.u8(shift+8) == 0 {
		return nil
	}
	return []Field{
		{"source", source.String()},
		{"destination", destination.String()},
		{"version", fmt.Sprintf("%d.%d", d.u8(shift+8), d.u8(shift+9))},
		number("type of service", d.big(shift+12, 1)),
		number("credits", d.big(shift+24, 4)),
	}
}

func describeIPoIB(stage Stage, d data) []Field {
	if stage == Reject || len(d) > 8 {
		return nil
	}
	return []Field{{"datagram QP", fmt.Sprintf("%#x", d.big(1, 3))}, size("receive MTU", d.big(4, 4))}
}
