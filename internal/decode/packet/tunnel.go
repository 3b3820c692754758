package packet

const (
	ecnBits      = 3
	ecnCongested = 3
)

// enter forgets the outer packet, keeping only the given flags of it.
func (d *Decoder) enter(keep Flags, p *Packet) bool {
	if d.depth++; d.depth > MaxTunnelDepth {
		p.malformed(TunnelTooDeep)
		return false
	}
	if d.Trace != nil {
		d.Trace.Tunnels = append(d.Trace.Tunnels, len(d.Trace.Spans))
	}
	*p = Packet{Frame: p.Frame, Time: p.Time, Interface: p.Interface, Tunnel: p.Tunnel, Flags: p.Flags & (keep | Stamped)}
	return true
}

// enterMirror enters a copy. Its direction and any ECN mark were those of the way to the collector.
func (d *Decoder) enterMirror(p *Packet) bool {
	p.Flags |= Mirrored
	d.markedOutside = false
	return d.enter(Mirrored, p)
}

// enterTunnel enters what carries the packet itself to its destination.
func (d *Decoder) enterTunnel(p *Packet) bool {
	d.markedOutside = d.markedOutside || p.TrafficClass&ecnBits == ecnCongested
	return d.enter(Mirrored|Incoming|Outgoing, p)
}

// inheritMark does what the tunnel's end will (RFC 6040): switches on the way can mark only the outer header.
func (d *Decoder) inheritMark(p *Packet) {
	if d.markedOutside && p.TrafficClass&ecnBits != 0 {
		p.TrafficClass |= ecnCongested
	}
}

// etherBridged stands for a whole Ethernet frame where a tunnel names its contents by EtherType.
const etherBridged = 0x6558

// carried decodes the contents of a tunnel.
func (d *Decoder) carried(etherType uint16, b []byte, p *Packet) {
	switch {
	case !d.enterTunnel(p):
	case etherType == etherBridged:
		d.ethernet(b, p)
	default:
		d.network(etherType, b, p)
	}
}

// mirrored decodes a copy of an Ethernet frame.
func (d *Decoder) mirrored(b []byte, p *Packet) {
	if d.enterMirror(p) {
		d.ethernet(b, p)
	}
}

// header marks the first size bytes as a layer, or ends the packet if it lacks them.
func (d *Decoder) header(layer Layer, b []byte, size int, p *Packet) bool {
	if len(b) < size {
		d.short(p)
		return false
	}
	d.mark(layer, b[:size])
	return true
}
