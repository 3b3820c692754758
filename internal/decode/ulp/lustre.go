package ulp

import (
	"fmt"
	"net/netip"
)

const lustreMagic = 0x0BE91B91

// Offsets in o2iblnd's handshake. Its three limits lie together: the queue
// depth (2 bytes), the fragments (2) and the message size (4).
const (
	lustreVersion      = 4
	lustreReason       = 6
	lustreSource       = 16
	lustreDestination  = 32
	lustreLimits       = 48
	lustreRejectLimits = 16
)

// The reasons that name a value of the request.
const (
	lustreBadVersion   = 4
	lustreBadFragments = 6
	lustreBadDepth     = 7
)

var lustreReasons = []string{
	1:                  "both sides connected at once, and this attempt lost",
	2:                  "no resources",
	3:                  "fatal error, such as a wrong NID or network",
	lustreBadVersion:   "incompatible version",
	5:                  "stale connection: the peer has restarted",
	lustreBadFragments: "incompatible number of RDMA fragments",
	lustreBadDepth:     "incompatible queue depth",
	8:                  "invalid service ID",
	9:                  "the interface is not ready",
}

func isLustre(d data) bool { return d.big(0, 4) == lustreMagic || d.little(0, 4) == lustreMagic }

// lustre is a message in its sender's byte order, which the magic number shows.
type lustre data

func (l lustre) read(at, size int) uint64 {
	d := data(l)
	if d.big(0, 4) == lustreMagic {
		return d.big(at, size)
	}
	return d.little(at, size)
}

func (l lustre) reason() uint64 { return l.read(lustreReason, 1) }

func (l lustre) limits(at int) []Field {
	if l.read(at, 8) == 0 {
		return nil
	}
	return []Field{
		number("queue depth", l.read(at, 2)),
		number("fragments", l.read(at+2, 2)),
		size("largest message", l.read(at+4, 4)),
	}
}

// nid writes a network identifier the way that lctl does.
func (l lustre) nid(at int) string {
	const o2ib = 5
	if v := l.read(at, 8); v>>48 == o2ib {
		text := netip.AddrFrom4([4]byte{byte(v >> 24), byte(v >> 16), byte(v >> 8), byte(v)}).String() + "@o2ib"
		if network := uint16(v >> 32); network != 0 {
			text += fmt.Sprint(network)
		}
		return text
	}
	return fmt.Sprintf("%#x", l.read(at, 8))
}

func describeLustre(stage Stage, d data) []Field {
	if !isLustre(d) {
		return nil
	}
	l := lustre(d)
	version := Field{"version", fmt.Sprintf("%#x", l.read(lustreVersion, 2))}
	if stage == Reject {
		reason := Field{"reason", word(lustreReasons, l.reason(), "reason")}
		return append([]Field{version, reason}, l.limits(lustreRejectLimits)...)
	}
	fields := []Field{version, {"source NID", l.nid(lustreSource)}, {"destination NID", l.nid(lustreDestination)}}
	return append(fields, l.limits(lustreLimits)...)
}

func lustreRefusal(request, reject data) string {
	asked, answer := lustre(request), lustre(reject)
	text := "Lustre peer: " + word(lustreReasons, answer.reason(), "reason")
	if !isLustre(request) {
		return text
	}
	limit := 0
	switch answer.reason() {
	case lustreBadVersion:
		return fmt.Sprintf("%s (asked for %#x, it has %#x)", text, asked.read(lustreVersion, 2), answer.read(lustreVersion, 2))
	case lustreBadFragments:
		limit = 2
	case lustreBadDepth:
	default:
		return text
	}
	text += fmt.Sprintf(" (asked for %d", asked.read(lustreLimits+limit, 2))
	if offered := answer.read(lustreRejectLimits+limit, 2); offered != 0 {
		text += fmt.Sprintf(", it allows %d", offered)
	}
	return text + ")"
}
