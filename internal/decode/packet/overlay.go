package packet

import "fmt"

// Overlay is a virtual network: what [Packet.Tunnel] holds. The zero value is none.
//
// MPLS labels, SRv6 segments and the ends of an IP tunnel make no overlay, since
// they differ between the two directions of a connection.
type Overlay uint32

// OverlayKind is the encapsulation of an overlay.
type OverlayKind uint8

// The kinds of overlay.
const (
	NoOverlay  OverlayKind = iota
	VXLAN                  // on UDP port 4789
	LinuxVXLAN             // on UDP port 8472, Linux's default
	Geneve
	NVGRE
)

const overlayIDBits = 24

// Overlay returns the innermost overlay that the packet is in.
func (p *Packet) Overlay() Overlay { return Overlay(p.Tunnel) }

// Kind returns the encapsulation.
func (o Overlay) Kind() OverlayKind { return OverlayKind(o >> overlayIDBits) }

// ID returns the VNI, or NVGRE's VSID.
func (o Overlay) ID() uint32 { return uint32(o) & (1<<overlayIDBits - 1) }

// Filter returns the Wireshark display filter for the overlay's packets, or "" for none.
func (o Overlay) Filter() string {
	switch id := o.ID(); o.Kind() {
	case VXLAN:
		return fmt.Sprint("vxlan.vni == ", id)
	case LinuxVXLAN: // Wireshark takes this port for OTV's, so the bytes stand in for a field
		return fmt.Sprintf("udp.dstport == %d && udp.payload[4:3] == %02x:%02x:%02x", portLinuxVXLAN, byte(id>>16), byte(id>>8), byte(id))
	case Geneve:
		return fmt.Sprint("geneve.vni == ", id)
	case NVGRE: // the key's last byte varies from flow to flow
		return fmt.Sprintf("gre.key in {%#x..%#x}", id<<8, id<<8|0xff)
	}
	return ""
}

const (
	portVXLAN      = 4789
	portGeneve     = 6081
	portLinuxVXLAN = 8472

	vxlanSize   = 8
	vxlanHasVNI = 0x08

	geneveSize    = 8
	geneveOptions = 0x3f // their length in words; the bits above are the version
)

// overlay decodes the contents of the overlay whose identifier is the first three bytes of id.
func (d *Decoder) overlay(kind OverlayKind, id []byte, etherType uint16, b []byte, p *Packet) {
	p.Tunnel = uint32(kind)<<overlayIDBits | be.Uint32(id)>>8
	d.carried(etherType, b, p)
}

// vxlan decodes RFC 7348, and reports false if b is something else.
func (d *Decoder) vxlan(kind OverlayKind, b []byte, p *Packet) bool {
	if len(b) < vxlanSize || b[0]&vxlanHasVNI == 0 {
		return false
	}
	d.mark(LayerVXLAN, b[:vxlanSize])
	d.overlay(kind, b[4:], etherBridged, b[vxlanSize:], p)
	return true
}

// geneve decodes RFC 8926, and reports false if b is something else.
func (d *Decoder) geneve(b []byte, p *Packet) bool {
	if len(b) < geneveSize || b[0]&^geneveOptions != 0 {
		return false
	}
	size := geneveSize + 4*int(b[0])
	if len(b) < size {
		return false
	}
	d.mark(LayerGeneve, b[:size])
	d.overlay(Geneve, b[4:], be.Uint16(b[2:]), b[size:], p)
	return true
}
