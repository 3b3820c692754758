package synth

import "encoding/binary"

const (
	ethernetLen = 14
	ipv4Len     = 20
	udpLen      = 8

	protocolTCP = 6
	protocolUDP = 17
)

var be = binary.BigEndian

// route is one direction between two hosts.
type route struct {
	src, dst         [4]byte
	srcPort, dstPort uint16
	tos              uint8
	fromClient       bool
}

// hostPair picks the nth of hosts × hosts pairs of documentation addresses.
func hostPair(n, hosts int) (client, server [4]byte) {
	return [4]byte{192, 0, 2, byte(1 + n%hosts)}, [4]byte{198, 51, 100, byte(1 + n/hosts%hosts)}
}

// startIP begins a frame whose IP payload will have the given length.
func (t *tap) startIP(r *route, protocol byte, length int) []byte {
	const etherTypeIPv4, versionAndLength, dontFragment = 0x0800, 0x45, 0x40
	ttl := byte(64)
	if t.arriving(r) {
		ttl-- // a router lies between the hosts
	}
	f := append(append(t.frame[:0], 2, 0), r.dst[:]...)
	f = append(append(f, 2, 0), r.src[:]...)
	f = be.AppendUint16(f, etherTypeIPv4)
	f = be.AppendUint16(append(f, versionAndLength, r.tos), uint16(ipv4Len+length))
	f = append(f, 0, 0, dontFragment, 0, ttl, protocol, 0, 0)
	f = append(append(f, r.src[:]...), r.dst[:]...)
	be.PutUint16(f[ethernetLen+10:], checksum(0, f[ethernetLen:]))
	return be.AppendUint16(be.AppendUint16(f, r.srcPort), r.dstPort)
}

// datagram builds a UDP frame without a checksum. It is valid until the next frame.
func (t *tap) datagram(r *route, payload []byte) []byte {
	f := t.startIP(r, protocolUDP, udpLen+len(payload))
	f = append(be.AppendUint16(f, uint16(udpLen+len(payload))), 0, 0)
	f = append(f, payload...)
	t.frame = f
	return f
}

// checksum is the Internet checksum (RFC 1071) of b, on top of a partial sum.
func checksum(sum uint64, b []byte) uint16 {
	for ; len(b) >= 4; b = b[4:] {
		sum += uint64(be.Uint32(b))
	}
	var rest [4]byte
	copy(rest[:], b)
	sum += uint64(be.Uint32(rest[:]))
	for sum > 0xFFFF {
		sum = sum>>16 + sum&0xFFFF
	}
	return ^uint16(sum)
}
