package cm

import (
	"fmt"
	"net/netip"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// ServiceID names what a client wants to reach. The RDMA-CM builds it from a port space and a port.
type ServiceID uint64

// NewServiceID returns the RDMA-CM's service ID for a port.
func NewServiceID(space PortSpace, port uint16) ServiceID {
	return ServiceID(space)<<16 | ServiceID(port)
}

// IsRDMACM reports whether the ID lies in one of the RDMA-CM's port spaces.
func (s ServiceID) IsRDMACM() bool {
	switch s >> 16 {
	case ServiceID(PortSpaceTCP), ServiceID(PortSpaceUDP), ServiceID(PortSpaceIB), ServiceID(PortSpaceIPoIB):
		return true
	}
	return false
}

// PortSpace returns the port space, or 0 unless IsRDMACM.
func (s ServiceID) PortSpace() PortSpace {
	if !s.IsRDMACM() {
		return 0
	}
	return PortSpace(s >> 16)
}

// Port returns the server's port, or 0 unless IsRDMACM.
func (s ServiceID) Port() uint16 {
	if !s.IsRDMACM() {
		return 0
	}
	return uint16(s)
}

// String returns "TCP port 4420", or the number if the ID is not the RDMA-CM's.
func (s ServiceID) String() string {
	if !s.IsRDMACM() {
		return fmt.Sprintf("0x%016x", uint64(s))
	}
	return fmt.Sprintf("%v port %d", s.PortSpace(), s.Port())
}

// PortSpace is one of the RDMA-CM's sets of ports. They are separate from the host's TCP and UDP ports.
type PortSpace uint16

// The port spaces.
const (
	PortSpaceIPoIB PortSpace = 0x0002
	PortSpaceTCP   PortSpace = 0x0106
	PortSpaceUDP   PortSpace = 0x0111
	PortSpaceIB    PortSpace = 0x013F
)

var portSpaceNames = map[PortSpace]string{
	PortSpaceIPoIB: "IPoIB", PortSpaceTCP: "TCP", PortSpaceUDP: "UDP", PortSpaceIB: "IB",
}

// String returns the name, or the number of a value that has none.
func (p PortSpace) String() string { return wire.Name(portSpaceNames, p, "port space 0x%04x") }

// IPHeaderLen is the size of an IPHeader in bytes.
const IPHeaderLen = 36

// IPHeader is what the RDMA-CM puts first in the private data of a REQ or
// SIDRREQ (IBTA annex A11). The destination port is in the service ID.
type IPHeader struct {
	SrcPort  uint16
	Src, Dst netip.Addr
}

// ParseIPHeader decodes the start of private data. It reports false unless that
// is a header of version 0 for IPv4 or IPv6.
func ParseIPHeader(d []byte) (IPHeader, bool) {
	if len(d) < IPHeaderLen || d[0] != 0 {
		return IPHeader{}, false
	}
	h := IPHeader{SrcPort: wire.U16(d, 2)}
	switch wire.Bits(d[1], 7, 4) {
	case 4:
		h.Src, h.Dst = netip.AddrFrom4([4]byte(d[16:])), netip.AddrFrom4([4]byte(d[32:]))
	case 6:
		h.Src, h.Dst = netip.AddrFrom16([16]byte(d[4:])), netip.AddrFrom16([16]byte(d[20:]))
	default:
		return IPHeader{}, false
	}
	return h, true
}

// Append appends the header's bytes to b. It is for IPv4 if both addresses are.
func (h IPHeader) Append(b []byte) []byte {
	version, src, dst := byte(6), h.Src.As16(), h.Dst.As16()
	if h.Src.Is4() && h.Dst.Is4() {
		version = 4
		clear(src[:12]) // zeros, not the ::ffff: of a GID
		clear(dst[:12])
	}
	b = append(b, 0, version<<4, byte(h.SrcPort>>8), byte(h.SrcPort))
	return append(append(b, src[:]...), dst[:]...)
}

func splitPrivateData(s ServiceID, private []byte) (IPHeader, []byte, bool) {
	if h, ok := ParseIPHeader(private); ok && s.IsRDMACM() {
		return h, private[IPHeaderLen:], true
	}
	return IPHeader{}, private, false
}
